// What the two ends of a call agree on. A call is `POST /service/METHOD` with `{ args }`, and its answer is `{ result }`.

import { type Json, MINUTE, ProviderError, pack, VERSION } from '../../base/index.ts';

export const SERVICE_PATH = '/service';

/** In both directions. On an answer, it also tells Pawl's own from a proxy's. */
export const VERSION_HEADER = 'pawl-version';
/** The group whose rights a person wants to use, if not their first. */
export const GROUP_HEADER = 'pawl-group';
/** The server's clock, in milliseconds. */
export const TIME_HEADER = 'pawl-time';

/** A call that takes longer is answered with a space this often, so that no proxy takes it for dead. */
export const HEARTBEAT_MS = 10_000;

/** How long a client waits for a server that is away. */
export const OUTAGE_MS = 5 * MINUTE;

/** The cloud failed. With 502, a proxy might put a page of its own in the answer's place. */
export const CLOUD_FAILED = 424;

/** The server could not be asked. Any other `ProviderError` is one that it answered with. */
export class ServerError extends ProviderError {}

const PACK_ABOVE = 64 * 1024;

/** A large body goes as `{ packed }`, to stay within what a function may be sent or may answer. */
export function bodyOf(value: object, mayPack = true): string {
  const text = JSON.stringify(value);
  return mayPack && text.length > PACK_ABOVE ? JSON.stringify({ packed: pack(value as Json) }) : text;
}

/** Methods and the compiled form of a folder may change with each minor version. */
export function versionMismatch(client: string, server: string = VERSION): string | undefined {
  const minorOf = (version: string): string => version.split('.', 2).join('.');
  if (minorOf(client) === minorOf(server)) return undefined;
  const shown = (version: string): string => version.replace(/[^\w.+-]/g, '').slice(0, 30);
  return `The server is Pawl ${shown(server)}, and its client is ${shown(client)}. Use a client of version ${shown(minorOf(server))}`;
}
