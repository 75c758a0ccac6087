// What can be checked of `locals` and `modules` with no expression evaluated.

import { didYouMean, isObject, type Json, type JsonObject, LIMITS } from '../../base/index.ts';
import { check } from './check.ts';
import { showValue } from './issues.ts';
import { type Path, type Problems, quote } from './problems.ts';
import type { Reading } from './reading.ts';
import { moduleSchema, repetition } from './schema.ts';

const NAME = /^[A-Za-z_][\w-]*$/;
const NO_MODULES =
  'Only the pawl command calls modules, as they are files. Use "pawl apply", or send what "pawl compile" prints';

/** The entries of a section, whose names expressions read after `word`. */
function namedIn(data: JsonObject, word: 'local' | 'module', at: Path, problems: Problems): [string, Json][] {
  const [section, path] = [data[`${word}s`], [...at, `${word}s`]];
  const entries = isObject(section) ? Object.entries(section) : [];
  if (entries.length > 0 && isObject(data.resources) && Object.hasOwn(data.resources, word)) {
    problems.add(path, `\${${word}.NAME} means the resource "${word}" here. Rename that, with "moved_from: ${word}"`);
  }
  return entries.map(([name, value = null]) => {
    if (!NAME.test(name) || name.length > LIMITS.resourceNameLength) {
      const rule = `at most ${LIMITS.resourceNameLength} letters, digits, "_" and "-", and starts with a letter or "_"`;
      problems.add([...path, name], `The name of a ${word} holds ${rule}`);
    }
    return [name, value];
  });
}

export function localsOf(data: JsonObject, at: Path, problems: Problems): JsonObject {
  return Object.fromEntries(namedIn(data, 'local', at, problems));
}

/** The fields of each call. One with a wrong `source` has none, and keeps its name. */
export function modulesOf(
  data: JsonObject,
  at: Path,
  { problems, isCommand }: Pick<Reading, 'problems' | 'isCommand'>,
): Map<string, JsonObject> {
  const entries = namedIn(data, 'module', at, problems);
  if (entries.length > 0 && !isCommand) problems.stop([...at, 'modules'], NO_MODULES, 'unsupported');
  if (entries.length > LIMITS.resourcesInStack) {
    problems.stop([...at, 'modules'], `A manifest can call at most ${LIMITS.resourcesInStack} modules`);
  }
  return new Map(entries.map(([name, fields]) => [name, callOf(fields, [...at, 'modules', name], problems)]));
}

function callOf(fields: Json, at: Path, problems: Problems): JsonObject {
  if (!isObject(fields)) {
    problems.add(at, `A module is a map with "source" and "inputs", not ${showValue(fields)}`);
    return {};
  }
  const { count, for_each, when, depends_on, ...own } = fields;
  const advice = ([key]: Path): string | undefined => {
    if (key === 'providers') return "A module uses the manifest's cloud, and takes no providers";
    const meant = didYouMean(String(key), [...Object.keys({ ...moduleSchema().shape, ...repetition }), 'depends_on']);
    return `Unknown field ${quote(String(key))}${meant || '. A variable of the module belongs under "inputs"'}`;
  };
  const { parsed } = check(moduleSchema(), own, { at, problems, advice });
  const computed = (['source', 'version'] as const).filter((key) => parsed?.[key]?.includes('${'));
  for (const key of computed) problems.add([...at, key], 'This must be written out, for "pawl init" to fetch it');
  return { count, for_each, when, depends_on, ...(computed.length === 0 && (parsed as JsonObject)) };
}
