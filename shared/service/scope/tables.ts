import { isExpression, isObject, type Json, type JsonObject, partsOf } from '../../base/index.ts';
import { BUILTIN } from './builtin.ts';
import { GOOGLE } from './google.ts';
import { OPENSTACK } from './openstack.ts';
import { type Argument, closed, type KindRules, type Provider, type Rule, words } from './rules.ts';
import { STACKS } from './stacks.ts';

const unknown = closed('is not known to be safe', () => false);

const PROVIDERS = new Map([
  ['openstack', OPENSTACK],
  ['google', GOOGLE],
  ['builtin', BUILTIN],
  ['pawl', STACKS],
]);

export function providerOf(kind: string): Provider | undefined {
  return PROVIDERS.get(kind.slice(0, kind.indexOf('.')));
}

export function rulesOf(kind: string): KindRules | undefined {
  return providerOf(kind)?.kinds[kind.slice(kind.indexOf('.') + 1)];
}

/** Each argument that is classified for a kind, by its path. A kind's own word comes before its provider's. */
export function argumentsOf(kind: string): Map<string, Rule | 'plain'> {
  const entries = [providerOf(kind)?.everywhere, rulesOf(kind)].flatMap((table) => [
    ...words(table?.plain).map((path): [string, Rule | 'plain'] => [path, 'plain']),
    ...Object.entries(table?.rules ?? {}),
  ]);
  return new Map(entries);
}

export type Ruled = Omit<Argument, 'isNew'> & { rule: Rule };

/** Every value in a spec that has a rule. One that is not known yet, or is empty text, is left out. */
export function ruledArguments(kind: string, spec: JsonObject, isLookup: boolean): Ruled[] {
  const table = argumentsOf(kind);
  const found: Ruled[] = [];
  const visit = (path: string, value: Json | undefined, block: JsonObject): void => {
    const rule = table.get(path);
    if (rule === 'plain' || value === undefined || value === null || value === '' || isExpression(value)) return;
    if (Array.isArray(value)) for (const item of value) visit(path, item, block);
    else if (!rule && isObject(value))
      for (const [key, item] of Object.entries(value)) visit(`${path}.${key}`, item, value);
    else if (partsOf(value).length === 0) found.push({ path, value, block, rule: rule ?? unknown });
  };
  // Any other filter only narrows what is found, and each match is judged by itself.
  const judged = isLookup ? (rulesOf(kind)?.lookupPlace ?? providerOf(kind)?.lookupPlace ?? []) : Object.keys(spec);
  for (const key of judged) visit(key, spec[key], spec);
  return found;
}
