import { createReadStream, readdirSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { decodeUnchecked, didYouMean, LIMITS, readUpTo, refuse, ValidationError } from '../shared/base/index.ts';
import { quote } from '../shared/config/manifest/problems.ts';
import type { Invocation } from './command.ts';
import { FileRefusal, unlessInterrupted } from './failure.ts';

/** More than a parser takes in any encoding, so the parser refuses it and endless input still ends. */
const ENOUGH_BYTES = LIMITS.manifestBytes * 2 + 16;

const REASONS: Record<string, string> = {
  ENOENT: 'there is no such file',
  ENOTDIR: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'this user may not read it',
};

/** Reads a file, or standard input for `-`. If `parse` refuses it, the mistakes are shown with their lines. */
export async function readInput<T>(
  { terminal, signal }: Invocation,
  path: string,
  parse: (bytes: Uint8Array, name: string) => T | Promise<T>,
  enough = ENOUGH_BYTES,
): Promise<T> {
  const name = path === '-' ? '<stdin>' : path;
  const unreadable = ({ code = '', message }: NodeJS.ErrnoException): never =>
    refuse('invalid', `Cannot read ${quote(name)}: ${REASONS[code] ?? message}${code === 'ENOENT' ? near(path) : ''}`);
  const stream = path === '-' ? terminal.input : createReadStream(path);
  const bytes = await unlessInterrupted(signal, readUpTo(stream, enough).catch(unreadable));
  try {
    return await parse(bytes, name);
  } catch (error) {
    throw error instanceof ValidationError
      ? new FileRefusal(error.problems, { name, text: () => decodeUnchecked(bytes) })
      : error;
  }
}

function near(path: string): string {
  try {
    return didYouMean(basename(path), readdirSync(dirname(path)));
  } catch {
    return '';
  }
}
