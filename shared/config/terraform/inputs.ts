// What it takes to compile a configuration again, in a later command, with the same result.

import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { decodeUnchecked, digest, type JsonObject } from '../../base/index.ts';
import { configurationFiles } from './module/files.ts';
import type { Module } from './module/model.ts';

export interface Inputs {
  /** What `timestamp()` gives, and what `uuid()` draws from. */
  now: number;
  seed: string;
  /** The variables that were given, in clear. A manifest's `--var` is kept as text, as its default says how to read it. */
  values: JsonObject;
  texts: Record<string, string>;
  /** The variables that were left out of both, and are to be given again. */
  withheld: string[];
  /** Of the configuration's own files. */
  digest: string;
}

/** Over the texts, and the files of these modules and of those that they call. */
export function digestOfSources(folder: string, modules: Module[], ...texts: Uint8Array[]): string {
  const all = new Set(modules);
  for (const { calls } of all) for (const { module } of calls.values()) if (module) all.add(module);
  // A checkout on another system may end its lines in another way.
  const digestOf = (bytes: Uint8Array): string => digest(decodeUnchecked(bytes).replaceAll('\r\n', '\n'));
  const files = [...new Set([...all].map(({ path }) => path))]
    .sort()
    .flatMap((path) =>
      configurationFiles(resolve(folder, path)).map((name) => digestOf(readFileSync(resolve(folder, path, name)))),
    );
  return digest(texts.map(digestOf).join(), files.join());
}
