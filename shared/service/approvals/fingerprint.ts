import { canonical, digest, isObject, type JsonObject } from '../../base/index.ts';

/** The same for two events that ask for the same, as when a command is run again. */
export function fingerprintOf({ type, data, data_base64: encoded }: JsonObject): string {
  const { if_revision: _, allow_delete: __, binding: ___, ...asked } = isObject(data) ? data : {};
  return digest(canonical({ type, asked, encoded }));
}
