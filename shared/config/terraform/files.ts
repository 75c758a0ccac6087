import { createHash } from 'node:crypto';
import { closeSync, constants, openSync, readSync, type Stats, statSync } from 'node:fs';
import { devNull, homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { getOrAdd } from '../../base/index.ts';
import { LanguageError } from '../../language/errors.ts';
import type { Files } from '../../language/functions/builtin.ts';
import { filesMatching } from './glob.ts';

const MIB = 2 ** 20;
const MOST_READ = 16 * MIB;
/** A file that is only hashed is never held, so it may be a disk image. */
const MOST_HASHED = 64 * 1024 * MIB;

const CAUSES: Record<string, string> = {
  ENOENT: 'does not exist. A file must be there before the run starts',
  ENOTDIR: 'goes through a file as if it were a folder',
  EACCES: 'may not be read by this user',
  ELOOP: 'is a loop of symbolic links',
};

/** The files of this machine, as seen from a root module. Each is read once, so that one run sees one content. */
export function diskFiles(root: string, env: Readonly<Record<string, string | undefined>>): Files {
  const home = env.HOME || homedir();
  const contents = new Map<string, Uint8Array>();
  const hashes = new Map<string, Uint8Array>();
  const matches = new Map<string, string[]>();

  function at<T>(path: string, use: (file: string) => T): T {
    if (/^~[^/\\]/.test(path)) throw wrong(path, "starts with another user's home. Only ~/ is expanded");
    try {
      return use(path.startsWith('~') ? resolve(root, join(home, path.slice(1))) : resolve(root, path));
    } catch (error) {
      if (error instanceof LanguageError) throw error;
      const { code = 'an unknown error' } = error as NodeJS.ErrnoException;
      throw wrong(path, CAUSES[code] ?? `cannot be read: ${code}`);
    }
  }

  return {
    home,
    absolute: (path) => resolve(root, path),
    exists: (path) =>
      at(path, (file) => {
        const stats = statSync(file, { throwIfNoEntry: false });
        if (stats) requireRegular(path, stats);
        return stats !== undefined;
      }),
    stat: (path) => at(path, (file) => ({ file, size: statSync(file).size })),
    read: (path) =>
      at(path, (file) => getOrAdd(contents, file, () => Buffer.concat([...chunksOf(path, file, MOST_READ)]))),
    hash: (path, algorithm) =>
      at(path, (file) =>
        getOrAdd(hashes, `${algorithm} ${file}`, () => {
          const hash = createHash(algorithm);
          const content = contents.get(file);
          for (const chunk of content ? [content] : chunksOf(path, file, MOST_HASHED)) hash.update(chunk);
          return hash.digest();
        }),
      ),
    match: (folder, pattern) =>
      getOrAdd(matches, JSON.stringify([folder, pattern]), () => filesMatching(root, folder, pattern)),
  };
}

function wrong(path: string, what: string, code?: LanguageError['code']): LanguageError {
  return new LanguageError(`The path ${JSON.stringify(path.slice(0, 500))} ${what}`, undefined, code);
}

function requireRegular(path: string, stats: Stats): void {
  if (stats.isDirectory()) throw wrong(path, 'is a folder, not a file');
  if (!stats.isFile()) throw wrong(path, 'is a pipe, socket or device, not a regular file');
}

function* chunksOf(path: string, file: string, most: number): Generator<Uint8Array> {
  // Projects name this as the default for a file that is optional.
  if (file === devNull) return;
  const stats = statSync(file);
  requireRegular(path, stats);
  const tooLarge = (): LanguageError => wrong(path, `is a file of more than ${most / MIB} MiB`, 'too_large');
  if (stats.size > most) throw tooLarge();
  // It may have become a pipe since, or be one of the kernel's files, whose size says nothing.
  const descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    for (let total = 0; total <= most; ) {
      const chunk = Buffer.allocUnsafe(Math.min(stats.size + 1024, MIB));
      const length = readSync(descriptor, chunk);
      if (length === 0) return;
      total += length;
      yield chunk.subarray(0, length);
    }
    throw tooLarge();
  } finally {
    closeSync(descriptor);
  }
}
