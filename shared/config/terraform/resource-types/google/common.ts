import { applying } from '../../../../language/evaluate/residual.ts';
import { convert } from '../../../../language/values/convert.ts';
import { map, string, tuple } from '../../../../language/values/make.ts';
import { markedLike } from '../../../../language/values/marks.ts';
import { BOOL, listOf, mapOf, NUMBER, STRING, type Type } from '../../../../language/values/types.ts';
import type { Value } from '../../../../language/values/value.ts';
import { blocksIn, isSet, NULL, onlyIf } from '../arguments.ts';
import { type Attribute, namesIn } from '../declaration.ts';
import { withoutNulls } from '../spec.ts';

export type Attributes = Record<string, Attribute>;

export const TEXTS = listOf(STRING);
export const TEXT_MAP = mapOf(STRING);

export const NOT_YET = 'Pawl does not support this yet. Remove it, or keep this resource in Terraform';

const API = 'https://www.googleapis.com/compute/v1/';

/** The kinds give a path where the provider gives a URL. */
export const LINK: Attribute = { read: `v == null || v == "" ? "" : "${API}\${v}"` };
export const LINKS: Attribute = { read: `[for it in v : startswith(it, "https://") ? it : "${API}\${it}"]` };

/** An output that is empty where Google has no number. */
export const COUNT: Attribute = { type: NUMBER, read: 'try(tonumber(v), 0)' };

export const each = <T>(names: string, value: T): Record<string, T> =>
  Object.fromEntries(namesIn(names).map((name) => [name, value]));

export const within = <T>(block: string, entries: Record<string, T>): Record<string, T> =>
  Object.fromEntries(Object.entries(entries).map(([name, value]) => [`${block}.${name}`, value]));

/** Attributes of the provider's that no output shows. */
export const unshown = (names: string, type: Type = STRING): Attributes => each(names, { type, output: false });

const TYPES = { text: STRING, flag: BOOL, number: NUMBER, texts: TEXTS, map: TEXT_MAP };

/** Arguments that Pawl cannot honour. Modules pass them on as "", 0 or false, which is taken. */
export function unsupported(names: Partial<Record<keyof typeof TYPES, string>>): Attributes {
  const all = Object.entries(TYPES).map(([key, type]) =>
    each(names[key as keyof typeof TYPES] ?? '', { type, optional: true, field: false, refused: NOT_YET }),
  );
  return Object.assign({}, ...all);
}

/** The items of a known map, or else one expression, so that a known label stays known. */
export function merged(under: Value, over: Value): Value {
  if (under.kind === 'unknown' || over.kind === 'unknown')
    return isSet(under) === false ? over : convert(applying('merge(under, over)', { under, over }), TEXT_MAP);
  const entries = [under, over].flatMap((it) => ('entries' in it ? [...it.entries] : []));
  return markedLike(map(STRING, withoutNulls(new Map(entries)).entries), under, over);
}

/** Takes out of the spec the parts of a place that a reference has itself. They may be the provider block's. */
export function dropPlaceIn(reference: Value, spec: Map<string, Value>, fields: string[]): void {
  const input = reference.kind === 'unknown' && reference.residual?.type === 'input' && reference.residual.input;
  const [output] = input && 'path' in input ? input.path : [];
  for (const field of reference.kind === 'null' ? [] : fields) {
    const pattern = string(field === 'project' ? '(^|/)projects/' : '(^|/)(zones|regions)/');
    const v = output === 'id' || output === 'self_link' ? NULL : (spec.get(field) ?? NULL);
    spec.set(field, onlyIf(applying('!can(regex(pattern, reference))', { pattern, reference }), v));
  }
}

/** Changes each block of a spec's field. */
export function inBlocks(spec: Map<string, Value>, field: string, change: (block: Map<string, Value>) => void): void {
  const blocks = spec.get(field);
  if (!blocks || !('items' in blocks)) return;
  const changed = blocksIn(blocks).map((block) => {
    const fields = new Map(block.kind === 'object' ? block.entries : []);
    change(fields);
    return markedLike(withoutNulls(fields), block);
  });
  spec.set(field, markedLike(tuple(changed), blocks));
}

/** An attribute that is always read from the cloud, whatever the provider block's default is. */
export const fromCloud = (name: string): Attribute => ({
  value: (_config, output) => convert(output(name), STRING),
});
