// What a command needs beyond the service when the engine runs in its own process.

import type { Host, JsonObject, ProviderError } from '../shared/base/index.ts';
import { Problems } from '../shared/config/manifest/problems.ts';
import { type Action, bind, type Placed, providerOf, type Runtime, resume, stacks } from '../shared/engine/index.ts';
import { Contradiction, NoDefault, type Place } from '../shared/sdk/index.ts';
import { readEnvelope } from '../shared/service/events/envelope.ts';
import type { Platform } from './platform.ts';

export { SWEEP_STACK } from '../shared/engine/index.ts';
export { CHECK_STACK } from '../shared/jobs/check/records.ts';
export { inProcess } from '../shared/service/in-process.ts';

/** The event, with what this shell's credentials and secrets stand for, as another process may do the work. */
export async function bound(runtime: Runtime, event: JsonObject, action: Action): Promise<JsonObject> {
  const stack = action.type === 'resource.apply' ? await stacks(runtime).get(action.stack) : undefined;
  const binding = await bind(runtime, action, stack?.value.cloud, (placed, failure) =>
    byName(runtime.env, placed, failure),
  );
  if (!binding) return event;
  const { data } = readEnvelope(JSON.parse(JSON.stringify(event)), new Problems());
  return { ...event, data_base64: undefined, data: { ...(data as JsonObject), binding: { ...binding } as JsonObject } };
}

/** A login that fails must not leave the choice to a worker's default, unless this shell has made no choice. */
function byName(env: Host['env'], { kind, cloud }: Placed, failure: ProviderError): Place | undefined {
  if (failure instanceof Contradiction) throw failure;
  if (cloud !== undefined || failure instanceof NoDefault || providerOf(kind) !== 'openstack') return undefined;
  if (env.OS_CLOUD) return { cloud: env.OS_CLOUD, project: '', region: env.OS_REGION_NAME ?? '' };
  // With several regions and no default, a resource's record or a reference may still say which.
  if (failure.problem.code === 'ambiguous') return undefined;
  throw failure;
}

/** Wakes what a run before `started` left unfinished. Elsewhere the caller may lack the right, and the schedule does it. */
export async function wake({ runtime, work }: Platform, name: string, started: number): Promise<void> {
  const before = (await stacks(runtime).get(name))?.value.history.findLast(({ at }) => at < started)?.phase;
  if (before !== 'working' && before !== 'failed') return;
  try {
    await resume(runtime, name);
  } catch (error) {
    if (work) throw error;
  }
}

export async function resumeAll({ runtime }: Platform): Promise<void> {
  for await (const { value } of stacks(runtime).scan()) {
    if (value.phase !== 'working' && value.due === undefined && !value.outbox) continue;
    runtime.log('info', 'Resuming', { stack: value.stack });
    await resume(runtime, value.stack);
  }
}

/** Whether outbound events of this stack are waiting for this process to send them. */
export async function hasEventsToSend(platform: Platform, name: string): Promise<boolean> {
  if (!platform.hasNotices) return false;
  return Boolean((await stacks(platform.runtime).get(name))?.value.outbox) || platform.hasNotices(name);
}

/** Only a sweep needs it, so it is loaded on demand. */
export function schedulesOnDemand(): Promise<typeof import('../shared/jobs/snapshots/on-demand.ts')> {
  return import('../shared/jobs/snapshots/on-demand.ts');
}
