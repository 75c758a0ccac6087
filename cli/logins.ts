import { type Host, refuse } from '../shared/base/index.ts';
import type { Session } from './session.ts';

/** Adds the logins of `provider` blocks to the command's settings. Only a command that does the work can use them. */
export function useLogins(session: Session, logins: Host['env'] = {}): void {
  if (!session.platform?.work) refuseLogins(session, logins);
  Object.assign(session.env, logins);
}

export function refuseLogins({ platform, name }: Session, logins: Host['env'] = {}): void {
  if (Object.keys(logins).length === 0) return;
  const advice = `Give the ${platform ? 'deployment' : 'server'} those credentials, and leave only "cloud" and "region" in the block`;
  refuse('unsupported', `A provider block has a login, which is never sent to ${name}. ${advice}`);
}
