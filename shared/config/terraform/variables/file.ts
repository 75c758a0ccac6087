import { isObject, ValidationError } from '../../../base/index.ts';
import { parseJsonFile } from '../../../language/syntax/json.ts';
import { parseFile } from '../../../language/syntax/parse.ts';
import type { Range, Source } from '../../../language/syntax/source.ts';
import { fromJson } from '../../../language/values/json.ts';
import { childOf, plain } from '../../manifest/plain.ts';
import { quote } from '../../manifest/problems.ts';
import { readYaml } from '../../manifest/yaml.ts';
import type { Diagnostics } from '../diagnostics.ts';
import { withoutQuotes } from '../module/constant.ts';
import { addOnce } from '../module/content.ts';
import { sourceOf } from '../module/files.ts';
import type { Given } from './given.ts';

/** Reads a file of variables in Terraform's language, JSON or YAML. Throws a `LanguageError` if it is not text. */
export function readVariableFile(bytes: Uint8Array, name: string, diagnostics: Diagnostics): Map<string, Given> {
  const source = { ...sourceOf(bytes, name), isPrivate: true };
  const syntax = syntaxOf(source);
  if (syntax === 'yaml') return fromYaml(bytes, source, diagnostics);
  const { body, errors } = syntax === 'json' ? parseJsonFile(source, { literal: true }) : parseFile(source);
  for (const { range, message, code } of errors) diagnostics.error(range, message, code);
  const { attributes, blocks } = body.content({});
  for (const { type, range } of blocks) {
    const declaration = 'A variable is declared in a .tf file. Here it is given its value, as NAME = VALUE';
    diagnostics.error(
      range,
      type === 'variable' ? declaration : `A variable file has no blocks. Add "=" after ${quote(type)}`,
    );
  }
  const given = new Map<string, Given & { range: Range }>();
  for (const { name, value, range } of attributes) {
    addOnce(given, name, { origin: 'file', from: source.name, range, expression: value }, 'The variable', diagnostics);
  }
  return given;
}

/** By its name or, where that says nothing, by how it starts. */
function syntaxOf({ name, text }: Source): 'native' | 'json' | 'yaml' {
  if (/\.tfvars$/i.test(name)) return 'native';
  if (/\.ya?ml$/i.test(name)) return 'yaml';
  if (/\.json$/i.test(name) || text.trimStart().startsWith('{')) return 'json';
  const [first = ''] = /^[ \t]*[^\s#].*/m.exec(text) ?? [];
  return /^\s*(---|["']?[\p{L}\p{N}_-]+["']?\s*:)/u.test(first) ? 'yaml' : 'native';
}

function fromYaml(bytes: Uint8Array, source: Source, diagnostics: Diagnostics): Map<string, Given> {
  const starts = [0, ...Array.from(source.text.matchAll(/\n/g), ({ index }) => index + 1)];
  const rangeAt = (place = ''): Range => {
    const [, line = 1, column = 1] = /:(\d+):(\d+)$/.exec(place) ?? [];
    const start = (starts[Number(line) - 1] ?? 0) + Number(column) - 1;
    return { source, start, end: start };
  };
  const given = new Map<string, Given>();
  try {
    const { data, problems, locate } = readYaml(bytes, source.name, {});
    const values = plain(data, [], problems);
    problems.throwIfAny();
    if (!isObject(values))
      diagnostics.error(rangeAt(), 'A variable file in YAML is a map, with "name: value" on each line');
    for (const name of Object.keys(isObject(values) ? values : {})) {
      const json = childOf(values, name) ?? null;
      // As for a manifest, an empty value leaves the one before it.
      if (json === null) continue;
      given.set(name, { origin: 'file', from: source.name, range: rangeAt(locate([name])), value: fromJson(json) });
    }
  } catch (error) {
    if (!(error instanceof ValidationError)) throw error;
    for (const { at, message, code } of error.problems) diagnostics.error(rangeAt(at), withoutValues(message), code);
  }
  return given;
}

/** The YAML reader quotes the text that it stumbles on, which here may be a password. */
function withoutValues(message: string): string {
  return message.startsWith('Not valid YAML') ? 'Not valid YAML' : withoutQuotes(message);
}
