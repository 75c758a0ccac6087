import { type Host, refuse } from '../../shared/base/index.ts';
import { GROUP_HEADER, ServerError } from '../../shared/service/http/protocol.ts';
import type { Invocation } from '../command.ts';

/** The token for the server at `url`: `PAWL_TOKEN`, or else that of the user's login. It is asked for before each call. */
export async function bearerFor(
  url: string,
  command: Pick<Invocation, 'env' | 'terminal' | 'signal'>,
): Promise<string> {
  // A token read from a file often ends in a newline.
  const token =
    command.env.PAWL_TOKEN?.trim() || (await (await import('../sign-in/token.ts')).loginToken(url, command));
  if (token) return token;
  throw new ServerError('credentials', `There is no token for ${url}. Run "pawl login", or set PAWL_TOKEN`);
}

/** Asks for the rights of `PAWL_GROUP`, for a person who is in several groups. */
export function groupHeader({ PAWL_GROUP = '' }: Host['env']): Record<string, string> {
  const group = PAWL_GROUP.trim();
  if (!/^[\w-]*$/.test(group)) refuse('invalid', 'PAWL_GROUP must be the name of a group, as "pawl login" shows it');
  return group ? { [GROUP_HEADER]: group } : {};
}
