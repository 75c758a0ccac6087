import { createWriteStream, existsSync, mkdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { LanguageError } from '../../../language/errors.ts';
import { quote, showBytes } from '../../manifest/problems.ts';
import { FETCH_LIMITS } from '../limits.ts';
import { isInside, isSystemError } from '../module/files.ts';

export type ArchiveFormat = 'zip' | 'tar.gz';

const DEEPEST = 64;

/** Unpacks into a new folder, and nowhere else. Throws a `LanguageError`. */
export async function unpack(bytes: Buffer, format: ArchiveFormat, folder: string): Promise<void> {
  mkdirSync(folder);
  try {
    await (format === 'zip' ? unpackZip : unpackTar)(bytes, new Destination(realpathSync.native(folder)));
  } catch (error) {
    if (error instanceof LanguageError) throw error;
    throw new LanguageError(
      isSystemError(error)
        ? `The archive cannot be unpacked (${error.code})`
        : `The download is no valid ${format} archive`,
    );
  }
}

async function unpackZip(bytes: Buffer, destination: Destination): Promise<void> {
  const { unzipSync } = await import('fflate');
  let packed = 0;
  const files = unzipSync(bytes, {
    filter({ size, originalSize }) {
      // Entries that overlap would have the same bytes unpacked again and again.
      packed += size;
      if (packed > bytes.length) throw new Error('Overlapping entries');
      destination.charge(Math.max(size, originalSize), 1);
      return true;
    },
  });
  for (const [name, data] of Object.entries(files)) {
    if (/[/\\]$/.test(name)) destination.folder(name);
    else writeFileSync(destination.file(name), data);
  }
}

async function unpackTar(bytes: Buffer, destination: Destination): Promise<void> {
  const entries = (await import('tar-stream')).default.extract();
  const links: { path: string; target: string; name: string }[] = [];
  const counted = async function* (chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
    for await (const chunk of chunks) {
      destination.charge(chunk.length, 0);
      yield chunk;
    }
  };
  const write = async (): Promise<void> => {
    for await (const entry of entries) {
      const { name, type, linkname, mode = 0 } = entry.header;
      destination.charge(0, 1);
      if (type === 'file') {
        const file = createWriteStream(destination.file(name), { mode: mode & 0o100 ? 0o755 : 0o644 });
        await pipeline(entry as AsyncIterable<Buffer>, file);
        continue;
      }
      if (type === 'directory') destination.folder(name);
      else if (type === 'symlink') links.push({ name, path: destination.file(name), target: linkname ?? '' });
      else if (type === 'link') {
        links.push({
          name,
          path: destination.file(name),
          target: posix.relative(posix.dirname(`/${name}`), `/${linkname}`),
        });
      } else throw new LanguageError(`${quote(name)} in the archive is neither a file nor a folder`);
      entry.resume();
    }
  };
  const feeding = pipeline(
    Readable.from([bytes]),
    createGunzip(),
    counted,
    entries as unknown as NodeJS.WritableStream,
  );
  const results = await Promise.allSettled([feeding, write()]);
  const errors = results.flatMap((result) => (result.status === 'rejected' ? [result.reason] : []));
  if (errors.length > 0) throw errors.find((error) => error instanceof LanguageError) ?? errors.at(-1);
  // Links come last, when every folder exists, so that nothing is written through one.
  for (const { path, target } of links) symlinkSync(target, path);
  for (const { path, name } of links) {
    if (!existsSync(path)) rmSync(path);
    else if (!isInside(destination.root, realpathSync.native(path))) throw outside(name);
  }
}

class Destination {
  readonly root: string;
  readonly #folders = new Set<string>();
  #bytes = 0;
  #entries = 0;

  constructor(root: string) {
    this.root = root;
  }

  charge(bytes: number, entries: number): void {
    this.#bytes += bytes;
    this.#entries += entries;
    const { archiveBytes, archiveEntries } = FETCH_LIMITS;
    if (this.#bytes > archiveBytes)
      throw new LanguageError(`The archive unpacks to more than ${showBytes(archiveBytes)}`);
    if (this.#entries > archiveEntries)
      throw new LanguageError(`The archive has more than ${archiveEntries} files and folders`);
  }

  folder(name: string): void {
    this.#make(this.#pathOf(name));
  }

  /** Makes the folder for a file, and gives its path. */
  file(name: string): string {
    const path = this.#pathOf(name);
    this.#make(dirname(path));
    return path;
  }

  #make(folder: string): void {
    if (folder.length <= this.root.length || this.#folders.has(folder)) return;
    this.#make(dirname(folder));
    this.charge(0, 1);
    this.#folders.add(folder);
    mkdirSync(folder, { recursive: true });
  }

  #pathOf(name: string): string {
    const parts = name.split(/[/\\]/);
    if (parts.includes('..') || /^([/\\]|[A-Za-z]:)/.test(name)) throw outside(name);
    if (parts.length > DEEPEST) throw new LanguageError(`The archive's folders are more than ${DEEPEST} deep`);
    return join(this.root, ...parts);
  }
}

function outside(name: string): LanguageError {
  return new LanguageError(`${quote(name)} in the archive leads outside it`);
}
