// Notes which files a folder's commands have written, so that one can be removed once the configuration no longer names
// it. The store has the path too, but an event may have put it there.

import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { digest } from '../../../shared/base/index.ts';

const notesOf = (folder: string, stack: string): string => join(folder, '.pawl', 'files', stack);
const noteOn = (folder: string, stack: string, path: string): string =>
  join(notesOf(folder, stack), digest(relative(folder, path)));

/** Called before the write, with the token of the instance that it is for. A folder that is read-only gets no note. */
export function noteWritten(folder: string, stack: string, path: string, token: string): void {
  try {
    const made = mkdirSync(notesOf(folder, stack), { recursive: true, mode: 0o700 });
    if (made) writeFileSync(join(made, '.gitignore'), '*\n');
    writeFileSync(noteOn(folder, stack, path), token);
  } catch (error) {
    if (!['EROFS', 'EACCES'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
  }
}

/** The token of the instance for which the file was last written here. */
export function writerOf(folder: string, stack: string, path: string): string | undefined {
  const note = noteOn(folder, stack, path);
  return existsSync(note) ? readFileSync(note, 'utf8') : undefined;
}

export function dropNote(folder: string, stack: string, path: string): void {
  rmSync(noteOn(folder, stack, path), { force: true });
}

export function hasWritten(folder: string, stack: string): boolean {
  const notes = notesOf(folder, stack);
  return existsSync(notes) && readdirSync(notes).some((name) => name !== '.gitignore');
}
