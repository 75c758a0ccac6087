// Writes, checks and removes the files of `local_file` and `local_sensitive_file`. Each path is the configuration's.

import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { chmod, lstat, mkdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { type JsonObject, ProviderError, ValidationError } from '../../../shared/base/index.ts';
import { quote } from '../../../shared/config/manifest/problems.ts';
import type { Compiled } from '../../../shared/config/terraform/compile/compile.ts';
import type { Filled, LocalWork } from '../../../shared/config/terraform/compile/local-work.ts';
import { checksumsOf } from '../../../shared/providers/builtin/local-files.ts';
import type { LocalInstance, LocalTask } from '../../../shared/service/index.ts';
import type { Session } from '../../session.ts';
import { LocalValues, valueIn } from './values.ts';
import { dropNote, noteWritten, writerOf } from './written.ts';

const mode = z.string().transform((octal) => Number.parseInt(octal, 8));
const schema = z.object({
  filename: z.string(),
  content: z.string().optional(),
  sensitive_content: z.string().optional(),
  content_base64: z.string().optional(),
  source: z.string().optional(),
  file_permission: mode,
  directory_permission: mode,
});

/** Gives the resource's outputs. */
export async function writeLocalFile(
  folder: string,
  { stack, instance }: LocalTask,
  { values }: Filled,
): Promise<JsonObject> {
  const { filename, file_permission, directory_permission, ...contents } = schema.parse(values);
  if (Object.keys(contents).length !== 1) throw new Error('It needs exactly one argument that gives its content');
  const { content, sensitive_content, content_base64, source } = contents;
  const base64 = content_base64?.replace(/[\r\n]/g, '');
  if (base64 && !z.base64().safeParse(base64).success) throw new Error('content_base64 is not base64');
  const bytes =
    source === undefined
      ? Buffer.from(content ?? sensitive_content ?? base64 ?? '', base64 ? 'base64' : 'utf8')
      : await readFile(resolve(folder, source));
  const path = resolve(folder, filename);
  noteWritten(folder, stack, path, instance.token);
  await mkdir(dirname(path), { recursive: true, mode: directory_permission });
  if (await isFile(path)) await makeWay(path, file_permission);
  await writeFile(path, bytes, { mode: file_permission });
  return checksumsOf(bytes);
}

/** A file that is written over would keep its mode, which may let others read a secret. A link is written through. */
async function makeWay(path: string, permission: number): Promise<void> {
  if (!(await lstat(path)).isSymbolicLink()) return rm(path);
  const held = (await stat(path)).mode & 0o777;
  const allowed = held & (permission | 0o700);
  if (allowed !== held) await chmod(path, allowed);
}

/** Gives a warning if the file is left. As in the provider, one that was changed since is no longer this resource's. */
export async function removeLocalFile(
  work: LocalWork,
  values: LocalValues,
  task: LocalTask,
): Promise<string | undefined> {
  const { folder } = work;
  const { stack, name, instance, isDeposed } = task;
  try {
    const [stored, configured] = await values.settle(() => [
      values.fieldOf(instance, 'filename').value,
      pathOf(work, values, name, instance),
    ]);
    const path = typeof stored === 'string' ? resolve(folder, stored) : undefined;
    if (path === undefined || (!writerOf(folder, stack, path) && path !== configured)) {
      const { filename } = instance;
      const which = typeof filename === 'string' ? `The file ${quote(filename)}` : 'Its file';
      return `${which} is left where it is, as the configuration no longer names it and it was not written here`;
    }
    const isUnchanged = (await isFile(path)) && (await holds(path, await values.settle(() => idOf(values, instance))));
    // Nothing is awaited from here on, as another resource may be about to write the same path.
    const writer = writerOf(folder, stack, path);
    if (writer ? writer !== instance.token : isDeposed) return undefined;
    if (isUnchanged) rmSync(path);
    dropNote(folder, stack, path);
    return undefined;
  } catch (error) {
    return `Its file cannot be removed: ${error instanceof ProviderError ? error.message : (error as NodeJS.ErrnoException).code}`;
  }
}

/** Says in the request which files are missing or have changed, as no step can look. */
export async function noteLostFiles(session: Session, stack: string, { manifest, local }: Compiled): Promise<void> {
  if (local.files.size === 0) return;
  const files = manifest.resources.filter(({ name }) => local.files.has(name));
  const namesOf = ({ name, renames = [] }: (typeof files)[number]): string[] => [name, ...renames];
  const found = await session.service.localInstances(stack, files.flatMap(namesOf));
  const instances = new Map(found.map((it) => [it.name, it]));
  const values = new LocalValues(session, stack);
  const written = await values.settle(() =>
    files.map((resource) => {
      const instance = namesOf(resource)
        .map((it) => instances.get(it))
        .find(Boolean);
      if (!instance || instance.create) return { resource };
      const [path, id] = [pathOf(local, values, resource.name, instance), unlessRefused(() => idOf(values, instance))];
      return { resource, token: instance.token, path, id };
    }),
  );
  for (const { resource, token, path, id } of written) {
    const isLost = path !== undefined && !((await isFile(path)) && (await holds(path, id).catch(() => false)));
    resource.local = { ...resource.local, lost: isLost ? token : undefined };
  }
}

/** The path that the configuration gives, if that is where the instance was written. */
function pathOf(work: LocalWork, values: LocalValues, name: string, instance: LocalInstance): string | undefined {
  return unlessRefused(() => {
    const stored = values.fieldOf(instance, 'filename').value;
    const filename = work.files.get(name)?.(valueIn(values), 'filename').values.filename;
    return typeof filename === 'string' && filename === stored ? resolve(work.folder, filename) : undefined;
  });
}

function unlessRefused<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof ValidationError || error instanceof ProviderError) return undefined;
    throw error;
  }
}

/** The checksum of what was written. */
function idOf(values: LocalValues, instance: LocalInstance): unknown {
  return values.inputOf({ resource: '', path: ['id'] }, instance).value;
}

async function holds(path: string, id: unknown): Promise<boolean> {
  const content = await readFile(path);
  return createHash('sha1').update(content).digest('hex') === id;
}

async function isFile(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isFile() === true;
}
