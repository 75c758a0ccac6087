import type { Json } from '../../base/index.ts';

/** The variables that a manifest names, found without evaluating it, as a resource that is off never is. */
export function variablesIn(data: Json | undefined): string[] {
  if (typeof data === 'string') return inText(data);
  if (typeof data !== 'object' || data === null) return [];
  return Object.entries(data).flatMap(([key, item]) => [...inText(key), ...variablesIn(item)]);
}

/** Outside `${…}` only brackets hold one, as in `depends_on`. */
function inText(text: string): string[] {
  const names: string[] = [];
  let depth = 0;
  for (const [token, bracket, name] of text.matchAll(/\$?\$\{|[{}]|(\[\s{0,80})?(?<![\w.-])var\.([\w-]+)/g)) {
    if (name !== undefined && (depth > 0 || bracket)) names.push(name);
    else if (token === '${' || (depth > 0 && token.endsWith('{'))) depth += 1;
    else if (token === '}' && depth > 0) depth -= 1;
  }
  return names;
}
