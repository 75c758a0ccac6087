import { isUtf8 } from 'node:buffer';
import { ArgumentError } from '../../errors.ts';

/** Padding is required, and only line ends are passed over. Node's own decoder would pass over anything. */
export function fromBase64(text: string): Buffer | undefined {
  const digits = text.replace(/[\r\n]/g, '');
  return digits.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(digits) ? Buffer.from(digits, 'base64') : undefined;
}

/** The bytes of a function's first argument. */
export function base64Argument(text: string): Buffer {
  const bytes = fromBase64(text);
  if (!bytes) throw new ArgumentError(0, 'This is not Base64');
  return bytes;
}

/** For what a function has decoded from its first argument. A byte-order mark is kept. */
export function utf8Of(bytes: Buffer): string {
  if (!isUtf8(bytes)) throw new ArgumentError(0, 'What this holds is not UTF-8, so it cannot be a string');
  return bytes.toString();
}
