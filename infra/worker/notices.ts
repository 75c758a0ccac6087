import { type Runtime, settings } from '../../shared/engine/index.ts';

const KEY = 'server-has-sinks';

const hasSinks = ({ env }: Runtime): boolean => Boolean(env.PAWL_SINKS?.trim());

/** A server notes whether it has sinks, as commands in other shells may lack its settings. */
export async function noteSinks(runtime: Runtime): Promise<void> {
  const row = await settings(runtime).get(KEY);
  if (row && !hasSinks(runtime)) await settings(runtime).remove(row);
  if (!row && hasSinks(runtime)) await settings(runtime).put(KEY, 'yes', undefined);
}

/** Whether this command must leave outbound events to the server. Taken here, they would reach none of its sinks. */
export async function leavesNotices(runtime: Runtime): Promise<boolean> {
  return !hasSinks(runtime) && (await settings(runtime).get(KEY)) !== undefined;
}
