import { refuse } from '../../shared/base/index.ts';
import type { Invocation } from '../command.ts';

/** The token for the server at `url`. It is asked for before each call. */
export async function bearerFor(url: string, { env }: Pick<Invocation, 'env'>): Promise<string> {
  // A token read from a file often ends in a newline.
  return env.PAWL_TOKEN?.trim() || refuse('credentials', `There is no token for ${url}. Set PAWL_TOKEN`);
}
