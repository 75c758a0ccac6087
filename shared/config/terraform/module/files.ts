import { readdirSync, readFileSync, statSync } from 'node:fs';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import { decodeText } from '../../../base/index.ts';
import { LanguageError } from '../../../language/errors.ts';
import type { Range, Source } from '../../../language/syntax/source.ts';
import { printable, showBytes } from '../../manifest/problems.ts';
import { MODULE_LIMITS } from '../limits.ts';

const EXTENSION = /\.(tf|tofu)(\.json)?$/;

const CAUSES: Record<string, string> = {
  ENOENT: 'it does not exist',
  EACCES: 'permission is denied',
  ENOTDIR: 'it is not a folder',
  ELOOP: 'its symbolic links go round in a circle',
  ENAMETOOLONG: 'its name is too long',
};

/** The names of a module's files, in the order that they are read. A `.tofu` file hides the `.tf` of the same name. */
export function configurationFiles(folder: string): string[] {
  const names = namesIn(folder).filter((name) => EXTENSION.test(name) && !name.startsWith('.'));
  const all = new Set(names);
  return names.filter((name) => {
    const preferred = name.replace(EXTENSION, '.tofu$2');
    return preferred === name || !all.has(preferred);
  });
}

export function isOverrideFile(name: string): boolean {
  return /(^|_)override$/.test(name.replace(EXTENSION, ''));
}

/** All but the folders, in the order of their bytes. */
export function namesIn(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => !entry.isDirectory())
    .map(({ name }) => name)
    .sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
}

export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

/** A path as the user would type it: from the current folder, unless it was given whole and lies elsewhere. */
export function showFile(...parts: string[]): string {
  const path = join(...parts);
  return isAbsolute(path) && !isInside('.', path) ? path : relative('.', resolve(path)) || '.';
}

/** Turns the system's refusal into a mistake that names what could not be read. */
export function reading<T>(what: string, range: Range | undefined, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!isSystemError(error)) throw error;
    throw new LanguageError(`Cannot read ${what}: ${CAUSES[error.code] ?? error.code}`, range);
  }
}

export function isSystemError(error: unknown): error is Error & { code: string } {
  const { code, syscall } = error as NodeJS.ErrnoException;
  return error instanceof Error && (syscall !== undefined || code === 'ERR_INVALID_ARG_VALUE');
}

/** Reads the files of one configuration, within the limits. */
export class FileReader {
  #files = 0;
  #bytes = 0;

  bytes(path: string, name: string): Uint8Array {
    return reading(name, undefined, () => {
      const stats = statSync(path);
      // A pipe or a device might never end.
      if (!stats.isFile()) throw new LanguageError(`Cannot read ${name}: it is not a regular file`);
      this.charge(stats.size, name);
      return readFileSync(path);
    });
  }

  charge(bytes: number, name: string): void {
    this.#files += 1;
    this.#bytes += bytes;
    const tooLarge = (limit: string): LanguageError =>
      new LanguageError(`With ${name}, the configuration has more than ${limit}`, undefined, 'too_large');
    if (this.#files > MODULE_LIMITS.files) throw tooLarge(`${MODULE_LIMITS.files} files`);
    if (this.#bytes > MODULE_LIMITS.bytes) throw tooLarge(showBytes(MODULE_LIMITS.bytes));
  }
}

export function sourceOf(bytes: Uint8Array, name: string): Source {
  return { name: printable(name), text: decodeText(bytes, (what) => new LanguageError(`${name} ${what}`)) };
}
