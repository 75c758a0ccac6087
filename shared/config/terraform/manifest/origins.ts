// Where the modules of a manifest come from.

import { decodeUnchecked, isObject, type JsonObject, lazily } from '../../../base/index.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { fromJson } from '../../../language/values/json.ts';
import { childOf } from '../../manifest/plain.ts';
import type { Locate, Path } from '../../manifest/problems.ts';
import { modulesOf } from '../../manifest/sections.ts';
import { readYaml } from '../../manifest/yaml.ts';
import type { Origin } from '../module/origin.ts';
import type { GivenValues } from '../module/static-scope.ts';

export interface Called extends Origin {
  /** For the sources of the modules that it calls in turn. It has the inputs that are written out. */
  given: GivenValues;
}

/** Gives the place of a field's name, for the messages of the loader and the compiler. */
export function rangesIn(bytes: Uint8Array, name: string, locate: Locate): (path: Path) => Range {
  const source = lazily(() => ({ name, text: decodeUnchecked(bytes) }));
  const starts = lazily(() => [0, ...Array.from(source().text.matchAll(/\n/g), ({ index }) => index + 1)]);
  return (path) => {
    const [, line = 1, column = 1] = /:(\d+):(\d+)$/.exec(locate(path)) ?? [];
    const start = (starts()[Number(line) - 1] ?? 0) + Number(column) - 1;
    return { source: source(), start, end: start + String(path.at(-1)).length };
  };
}

/** Undefined if the call has no right `source`, which has been reported. */
export function calledBy({ source, version, inputs }: JsonObject, range: Range): Called | undefined {
  if (typeof source !== 'string') return undefined;
  const given: GivenValues = (name) => {
    const written = childOf(inputs, name);
    return written === undefined || JSON.stringify(written).includes('${') ? undefined : fromJson(written);
  };
  return { source, version: typeof version === 'string' ? version : undefined, range, given };
}

/** For `pawl init`, which needs no variable. Throws a `ValidationError` with the mistakes in `modules`. */
export function callsIn(bytes: Uint8Array, file: string): Called[] {
  const { data, problems, locate } = readYaml(bytes, file);
  const modules = modulesOf(isObject(data) ? data : {}, [], { problems, isCommand: true });
  problems.throwIfAny();
  const rangeAt = rangesIn(bytes, file, locate);
  return [...modules].flatMap(([name, fields]) => calledBy(fields, rangeAt(['modules', name, 'source'])) ?? []);
}
