import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { ValidationError } from '../../shared/base/index.ts';
import { Diagnostics } from '../../shared/config/terraform/diagnostics.ts';
import { loadModule } from '../../shared/config/terraform/module/load.ts';

/** A folder with these files, which lasts as long as the test. An object is written as JSON. */
export function folderWith(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'pawl-module-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  writeFiles(folder, files);
  return folder;
}

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    const isRaw = typeof content === 'string' || content instanceof Uint8Array;
    writeFileSync(join(folder, name), isRaw ? content : JSON.stringify(content, null, 1));
  }
}

/** The errors and the warnings, each as `file:line: message` from `folder`. `all` has their excerpts too. */
export function toldBy(diagnostics, folder, thrown = diagnostics.failure()) {
  const show = ({ at, message }) =>
    `${at ? `${at.replace(/:\d+$/, '')}: ` : ''}${message}`.replaceAll(`${folder}/`, '');
  const { warnings } = diagnostics;
  return {
    errors: thrown.problems.map(show),
    warnings: warnings.map(show),
    all: JSON.stringify([thrown.problems, warnings]),
  };
}

export function loadFolder(folder, options = {}) {
  const diagnostics = new Diagnostics();
  try {
    const module = loadModule(folder, { diagnostics, env: {}, ...options });
    return { module, ...toldBy(diagnostics, folder) };
  } catch (error) {
    if (error instanceof ValidationError) return toldBy(diagnostics, folder, error);
    throw error;
  }
}

export const loadFiles = (files, options = {}) => loadFolder(folderWith(files), options);

/** An expression as it is written. */
export const written = ({ range }) => range.source.text.slice(range.start, range.end);
