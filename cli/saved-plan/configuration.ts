// Provisioners, local files, the logins of `provider` blocks and the right to read an image's source are never in a
// saved plan. Its apply takes them from the configuration again, with the variables that the plan had. Those are sealed,
// so no edit of the file can steer a command, or name another folder.

import * as z from 'zod';
import { equal, type Json, type JsonObject, refuse } from '../../shared/base/index.ts';
import { quote } from '../../shared/config/manifest/problems.ts';
import type { Inputs } from '../../shared/config/terraform/inputs.ts';
import { loginsOf } from '../../shared/providers/logins.ts';
import type { Flags, Invocation } from '../command.ts';
import { loadConfiguration, stackToDestroy } from '../configuration.ts';
import type { Attend, Session } from '../session.ts';
import type { SavedPlan } from './file.ts';

/** What a command has made of a configuration. */
export interface Loaded {
  stack: string;
  inputs?(): Inputs;
  attend?: Attend;
}

/** The flags that say what is compiled, and how. */
const KEPT_FLAGS = ['file', 'skip-provisioners', 'fresh', 'replace'];
const CREDENTIAL = /password|passcode|secret|token|credentials$|^key$/i;
/** A shorter credential may well be a part of some other text. */
const TELLING_LENGTH = 8;

const schema = z.object({
  flags: z.record(z.string(), z.array(z.string())),
  workspace: z.string(),
  inputs: z.object({
    now: z.number(),
    seed: z.string(),
    values: z.record(z.string(), z.custom<Json>()),
    texts: z.record(z.string(), z.string()),
    withheld: z.array(z.string()),
    digest: z.string(),
  }),
});

const purpose = 'saved plan';

/** Undefined if the request is all that an apply needs. */
export async function sealConfiguration(session: Session, loaded: Loaded): Promise<string | undefined> {
  const { flags, platform, service } = session;
  const logins = platform ? [...loginsOf(platform.runtime, 'openstack'), ...loginsOf(platform.runtime, 'google')] : [];
  const hasImageSources = Boolean(platform?.runtime.ownSources?.size);
  if (!loaded.inputs || !(loaded.attend || logins.length > 0 || hasImageSources)) return undefined;
  const credentials = logins
    .flatMap(({ settings }) => Object.entries(settings))
    .flatMap(([name, value]) => (value && CREDENTIAL.test(name) ? value : []));
  const { workspaceOf } = await import('../folder/stack.ts');
  const content = {
    flags: Object.fromEntries(KEPT_FLAGS.filter(flags.has).map((name) => [name, flags.all(name)])),
    workspace: workspaceOf(session, flags.get('file') ?? '.'),
    inputs: { ...without(credentials, loaded.inputs()) },
  };
  return (await service.seal({ stack: loaded.stack, purpose }, [content]))[0];
}

function without(credentials: string[], inputs: Inputs): Inputs {
  const holds = (value: Json | undefined): boolean =>
    typeof value === 'object' && value !== null
      ? Object.values(value).some(holds)
      : credentials.some((it) => (it.length < TELLING_LENGTH ? String(value) === it : String(value).includes(it)));
  const all = [...Object.entries(inputs.values), ...Object.entries(inputs.texts)];
  const withheld = [...new Set(all.flatMap(([name, value]) => (holds(value) ? name : [])))];
  const kept = <T>(given: Record<string, T>): Record<string, T> =>
    Object.fromEntries(Object.entries(given).filter(([name]) => !withheld.includes(name)));
  return { ...inputs, values: kept(inputs.values), texts: kept(inputs.texts), withheld };
}

export interface Reopened {
  attend?: Attend;
  /** Throws unless it compiles to the saved request. That can be asked only before anything is applied. */
  checkRequest(): void;
}

/** Adds its logins to the session's environment. Throws a `ValidationError` if its files have changed. */
export async function reopenConfiguration(
  session: Session,
  { event, plan: { stack } }: SavedPlan,
  sealed: string,
): Promise<Reopened> {
  const [opened] = await session.service.open({ stack, purpose }, [sealed]);
  const { flags: kept, workspace, inputs } = schema.parse(opened);
  const replay: Invocation['replay'] = { stack, workspace, inputs };
  const again: Session = { ...session, flags: withKept(session.flags, kept), replay };
  const changed = (): never => {
    const subject = `The configuration in ${quote(again.flags.get('file') ?? '.')}`;
    const why = 'The plan needs it for its provisioners, local files, images or logins';
    return refuse('plan_mismatch', `${subject} is not as it was when the plan was saved. ${why}. Make a new plan`);
  };
  if (event.type === 'pawl.stack.destroy') {
    const doomed = await stackToDestroy(again, undefined);
    if (doomed.inputs?.().digest !== inputs.digest) changed();
    await doomed.logIn?.(again);
    return { attend: doomed.attend, checkRequest() {} };
  }
  const configuration = await loadConfiguration(again);
  if (configuration.inputs?.().digest !== inputs.digest) changed();
  const { data, attend } = await configuration.round(again);
  const saved: JsonObject = Object.fromEntries(Object.keys(data).map((field) => [field, event.data[field]]));
  return { attend, checkRequest: () => void (equal(JSON.parse(JSON.stringify(data)), saved) || changed()) };
}

/** A flag that is given now wins, as the folder may have moved. */
function withKept(flags: Flags, kept: Record<string, string[]>): Flags {
  const all = (name: string): string[] => (flags.has(name) ? flags.all(name) : (kept[name] ?? []));
  return { ...flags, all, has: (name) => flags.has(name) || name in kept, get: (name) => all(name)[0] };
}
