import { basename } from 'node:path';
import { refuse, ValidationError } from '../../shared/base/index.ts';
import { quote } from '../../shared/config/manifest/problems.ts';
import type { Invocation } from '../command.ts';
import { loadConfiguration } from '../configuration.ts';
import { applyOptions } from '../request/options.ts';
import { withSession } from '../session.ts';
import { escapeHidden } from '../terminal/text.ts';

export async function run(invocation: Invocation): Promise<number> {
  const { flags, terminal } = invocation;
  const configuration = await loadConfiguration(invocation);
  if (configuration.hasLogins) {
    const advice = 'Leave only "cloud" and "region" in it, and give the credentials to whatever runs Pawl';
    refuse('unsupported', `A provider block has a login, which no event may carry. ${advice}`);
  }
  // The key that seals its sensitive values must outlast this command.
  const { data, deferred, streamed } = await withSession(
    invocation,
    configuration.needsKey ? 'write' : 'read',
    async (session) => {
      const objection = await configuration.objection?.(session);
      if (objection) throw new ValidationError([objection]);
      return configuration.round(session);
    },
  );
  if (deferred.length > 0 && !flags.has('target')) {
    const which = deferred.slice(0, 5).join(', ');
    refuse('unsupported', `One event cannot do it all, as ${which} must wait for other resources. Use "pawl apply"`);
  }
  if (streamed?.[0])
    refuse('too_large', `${quote(basename(streamed[0]))} is too large to travel in an event. Use "pawl apply"`);
  const options = { allow_delete: flags.has('allow-delete') || undefined, ...applyOptions(flags) };
  const event = { type: 'pawl.stack.apply', data: { ...data, ...options } };
  terminal.verbatim(`${escapeHidden(JSON.stringify(event))}\n`);
  return 0;
}
