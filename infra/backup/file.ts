// A backup is gzipped JSON, one value a line: a header, the entries, and a trailer with the checksum of all before it.

import { createHash } from 'node:crypto';
import { type FileHandle, open, rename, rm, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import * as z from 'zod';
import { isObject, jsonIn, ProviderError, refuse, ValidationError, VERSION } from '../../shared/base/index.ts';
import { printable, quote } from '../../shared/config/manifest/problems.ts';
import { FORMAT } from '../../shared/engine/index.ts';
import { type Entry, entrySchema } from './entry.ts';

const NAME = 'pawl-backup';
const FILE_VERSION = 1;
const START = `{"format":"${NAME}"`;
/** The largest event, escaped for a dead letter and again for its line, is far smaller. */
const LONGEST_LINE = 96 * 2 ** 20;
const CHUNK_BYTES = 64 * 1024;
const NEWLINE = 10;

const headerSchema = z.object({
  /** When the store was read. */
  time: z.iso.datetime(),
  platform: z.string().max(40),
  /** Of the key that was at hand, if one was. */
  keyFingerprint: z.string().optional(),
});
export type Header = z.infer<typeof headerSchema>;

/** What a whole file holds. */
export interface Summary extends Header {
  stacks: number;
  items: number;
  messages: number;
  /** Whether any value in it needs the key. */
  hasSealed: boolean;
  sha256: string;
}

/** A message may hold an event as text, so the quotes may be escaped. */
const SEALED = /"sealed\\*":\s*\\*"v\d+\./;

const REASONS: Record<string, string> = {
  ENOENT: 'there is no such file or folder',
  ENOTDIR: 'there is no such file or folder',
  EACCES: 'this user may not',
  EROFS: 'the file system is read-only',
  ENOSPC: 'the disk is full',
};

/** Counts and hashes what is written or read. */
class Tally {
  readonly #hash = createHash('sha256');
  readonly #counts = { stacks: 0, items: 0, messages: 0, hasSealed: false };

  add(line: string | Buffer, entry?: Entry): void {
    this.#hash.update(line).update('\n');
    if (!entry) return;
    this.#counts[entry.type === 'item' ? 'items' : 'messages']++;
    if (entry.type === 'item' && entry.partition === 'stacks') this.#counts.stacks++;
    this.#counts.hasSealed ||= SEALED.test(entry.body);
  }

  finish(header: Header): Summary {
    return { ...header, ...this.#counts, sha256: this.#hash.digest('hex') };
  }
}

/** The file appears whole and on the disk, or not at all. It takes the place only of another backup. */
export async function writeBackup(
  path: string,
  header: Header,
  entries: AsyncIterable<Entry>,
  signal: AbortSignal,
): Promise<Summary> {
  const tally = new Tally();
  let summary: Summary | undefined;
  async function* chunks(): AsyncGenerator<string> {
    const first = JSON.stringify({ format: NAME, version: FILE_VERSION, pawl: VERSION, records: FORMAT, ...header });
    tally.add(first);
    let chunk = `${first}\n`;
    for await (const entry of entries) {
      signal.throwIfAborted();
      const line = JSON.stringify(entry);
      tally.add(line, entry);
      chunk += `${line}\n`;
      if (chunk.length < CHUNK_BYTES) continue;
      yield chunk;
      chunk = '';
    }
    summary = tally.finish(header);
    yield `${chunk}${JSON.stringify({ type: 'end', sha256: summary.sha256 })}\n`;
  }

  await refuseToOverwrite(path);
  const draft = `${path}.${process.pid}-${Date.now()}.new`;
  const file = await open(draft, 'wx', 0o600).catch((error) => cannot('write', path, error));
  try {
    await pipeline(chunks, createGzip(), async (packed: AsyncIterable<Buffer>) => {
      for await (const bytes of packed) await file.appendFile(bytes);
    });
    await file.sync();
    await file.close();
    await rename(draft, path);
    await syncFolder(dirname(path));
    return summary as Summary;
  } catch (error) {
    await file.close();
    await rm(draft, { force: true });
    return cannot('write', path, error);
  }
}

async function refuseToOverwrite(path: string): Promise<void> {
  const found = await stat(path).catch(() => undefined);
  if (!found || (found.isFile() && found.size === 0)) return;
  const old = found.isFile() ? await BackupFile.open(path) : undefined;
  const isBackup = await old?.startsAsOne().finally(() => old.close());
  if (!isBackup) refuse('invalid', `${quote(path)} exists and is no backup, so Pawl does not write over it`);
}

async function syncFolder(path: string): Promise<void> {
  // Windows cannot.
  if (process.platform === 'win32') return;
  const folder = await open(path, 'r');
  await folder.sync().finally(() => folder.close());
}

/** It stays open, so that a file which is renamed over it between two readings is not read. */
export class BackupFile {
  readonly #path: string;
  readonly #file: FileHandle;

  static async open(path: string): Promise<BackupFile> {
    try {
      // To open a pipe would wait for its writer.
      if (!(await stat(path)).isFile()) refuse('invalid', `${quote(path)} is no plain file, which a backup must be`);
      return new BackupFile(path, await open(path, 'r'));
    } catch (error) {
      return cannot('read', path, error);
    }
  }

  private constructor(path: string, file: FileHandle) {
    this.#path = path;
    this.#file = file;
  }

  /** Gives each entry to `take`. Only its return shows that the file was whole. */
  async read(signal: AbortSignal, take?: (entry: Entry) => Promise<void>): Promise<Summary> {
    if (!(await this.startsAsOne())) this.#refuse('is no backup. Make one with "pawl backup FILE"');
    const tally = new Tally();
    let header: Header | undefined;
    let summary: Summary | undefined;
    let number = 0;
    for await (const line of this.#lines()) {
      signal.throwIfAborted();
      number++;
      const value = jsonIn(line.toString());
      if (!isObject(value) || summary) return this.#damaged(`line ${number} is wrong`);
      if (!header) {
        header = this.#headerIn(value);
        tally.add(line);
      } else if (value.type === 'end') {
        summary = tally.finish(header);
        if (value.sha256 !== summary.sha256) this.#damaged('its checksum is wrong');
      } else {
        const entry = entrySchema.safeParse(value).data ?? this.#damaged(`line ${number} is wrong`);
        tally.add(line, entry);
        await take?.(entry);
      }
    }
    return summary ?? this.#damaged('it is cut short');
  }

  async startsAsOne(): Promise<boolean> {
    try {
      for await (const chunk of this.#unpacked()) return chunk.toString('latin1', 0, START.length) === START;
    } catch (error) {
      // A backup that is damaged this early cannot be told from any other file.
      if (!(error instanceof ValidationError)) throw error;
    }
    return false;
  }

  close(): Promise<void> {
    return this.#file.close();
  }

  #headerIn(value: Record<string, unknown>): Header {
    if (Number(value.version) > FILE_VERSION || Number(value.records) > FORMAT) {
      const maker = `Pawl ${printable(String(value.pawl).slice(0, 40))}`;
      throw new ProviderError('newer_format', `${quote(this.#path)} is from a newer ${maker}. Upgrade Pawl`);
    }
    return headerSchema.safeParse(value).data ?? this.#damaged('line 1 is wrong');
  }

  async *#lines(): AsyncGenerator<Buffer> {
    let parts: Buffer[] = [];
    let length = 0;
    for await (let chunk of this.#unpacked()) {
      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE)) {
        yield Buffer.concat([...parts, chunk.subarray(0, end)]);
        [parts, length, chunk] = [[], 0, chunk.subarray(end + 1)];
      }
      parts.push(chunk);
      length += chunk.length;
      if (length > LONGEST_LINE) this.#damaged('a line is too long');
    }
    if (length > 0) this.#damaged('it is cut short');
  }

  async *#unpacked(): AsyncGenerator<Buffer> {
    const gunzip = createGunzip();
    // A failure of either stream reaches the reader below.
    pipeline(this.#bytes(), gunzip).catch(() => {});
    try {
      yield* gunzip;
    } catch (error) {
      const { code = '' } = error as NodeJS.ErrnoException;
      if (!code.startsWith('Z_')) cannot('read', this.#path, error);
      this.#damaged(code === 'Z_BUF_ERROR' ? 'it is cut short' : 'it cannot be unpacked');
    }
  }

  /** A stream of the handle's own would close it when it is left early. */
  async *#bytes(): AsyncGenerator<Buffer> {
    for (let position = 0; ; ) {
      const { buffer, bytesRead } = await this.#file.read(Buffer.allocUnsafe(CHUNK_BYTES), 0, CHUNK_BYTES, position);
      if (bytesRead === 0) return;
      position += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  }

  #damaged(why: string): never {
    return this.#refuse(`is damaged: ${why}. Use another copy`);
  }

  #refuse(what: string): never {
    return refuse('invalid', `${quote(this.#path)} ${what}`);
  }
}

/** Puts a failure of the file system in words. Any other is thrown as it is. */
function cannot(verb: 'read' | 'write', path: string, error: unknown): never {
  const { code = '', syscall } = error as NodeJS.ErrnoException;
  if (!syscall) throw error;
  return refuse('invalid', `Cannot ${verb} ${quote(path)}: ${REASONS[code] ?? code}`);
}
