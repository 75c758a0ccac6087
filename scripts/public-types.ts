// Cuts the compiler's declaration files down to what one of them exports, so that the package needs no other's types.

import { readFileSync } from 'node:fs';
import { posix } from 'node:path';

interface Module {
  /** Each with its comment, in the file's order. */
  declarations: { name: string; text: string }[];
  /** What it imports or passes on, by the name that it has here. */
  links: Map<string, { from: string; name: string; isExported: boolean }>;
  stars: string[];
  /** What it imports and then exports. */
  passed: Set<string>;
  kept: Set<string>;
}

/** The compiler starts each statement, or its comment, at the start of a line. */
const START = /^(?:\/\*\*(?:(?!\*\/).)*\*\/\n)?(?:import|export|declare|type|interface) /gms;
const DECLARED = /^(?:export )?(?:declare )?(?:abstract )?(?:interface|type|const|class|function) (\w+)/;

const withoutComments = (text: string): string => text.replace(/\/\*\*[\s\S]*?\*\/\n?/g, '');

function parse(text: string): Module {
  const module: Module = { declarations: [], links: new Map(), stars: [], passed: new Set(), kept: new Set() };
  const starts = [...text.matchAll(START)].map(({ index }) => index);
  for (const statement of starts.map((start, at) => text.slice(start, starts[at + 1]).trimEnd())) {
    const code = withoutComments(statement);
    const [, verb, list, from] = /^(import|export)(?: type)? \{(.*)\}(?: from '(.*)')?;$/s.exec(code) ?? [];
    for (const [, name = '', own = name] of list?.matchAll(/(?:type )?(\w+)(?: as (\w+))?/g) ?? []) {
      if (from) module.links.set(own, { from, name, isExported: verb === 'export' || module.passed.has(own) });
      if (verb === 'export') module.passed.add(own);
    }
    module.stars.push(...(/^export \* from '(.*)';$/.exec(code)?.slice(1) ?? []));
    const name = DECLARED.exec(code)?.[1];
    if (name) module.declarations.push({ name, text: withoutZod(statement) });
  }
  return module;
}

/** The package has no types of zod's, so what is inferred from a schema is any JSON. */
function withoutZod(statement: string): string {
  return statement.replace(/\bz\.(?:output|infer)<typeof \w+>/g, 'any');
}

/** The text of each file that is needed, by its path in `folder`. */
export function publicTypes(folder: string, entry: string): Map<string, string> {
  const modules = new Map<string, Module>();
  const moduleAt = (path: string): Module => {
    const module = modules.get(path) ?? parse(readFileSync(posix.join(folder, path), 'utf8'));
    modules.set(path, module);
    return module;
  };
  const resolved = (path: string, from: string): string => {
    if (!from.startsWith('.')) throw new Error(`A public type in ${path} needs the package ${from}`);
    return posix.join(posix.dirname(path), from.replace(/\.ts$/, '.d.ts'));
  };
  const keep = (path: string, name: string): void => {
    const { declarations, links, stars, kept } = moduleAt(path);
    const own = declarations.filter((it) => it.name === name);
    const star = stars.find((from) => moduleAt(resolved(path, from)).declarations.some((it) => it.name === name));
    if (star && own.length === 0 && !links.has(name)) links.set(name, { from: star, name, isExported: true });
    const link = links.get(name);
    if (kept.has(name) || !(link || own.length > 0)) return;
    kept.add(name);
    if (link) keep(resolved(path, link.from), link.name);
    for (const { text } of own) {
      // Neither a text nor the name of a member refers to anything.
      const code = withoutComments(text).replace(/'[^'\n]*'|"[^"\n]*"|\w+\??[:(]/g, ' ');
      if (/\bz\.|\bimport\(/.test(withoutComments(text)))
        throw new Error(`The public type ${name} in ${path} must be written out`);
      for (const [word] of code.matchAll(/\w+/g)) keep(path, word);
    }
  };

  const { declarations, passed } = moduleAt(entry);
  for (const name of [...declarations.map((it) => it.name), ...passed]) keep(entry, name);
  return new Map([...modules].flatMap(([path, module]) => (module.kept.size > 0 ? [[path, textOf(module)]] : [])));
}

function textOf({ declarations, links, passed, kept }: Module): string {
  const imports = [...links].flatMap(([own, { from, name, isExported }]) => {
    if (!kept.has(own)) return [];
    const imported = `import { ${name === own ? own : `${name} as ${own}`} } from '${from}';`;
    return isExported || passed.has(own) ? [imported, `export { ${own} };`] : [imported];
  });
  return `${[...imports, ...declarations.flatMap(({ name, text }) => (kept.has(name) ? text : [])), 'export {};'].join('\n')}\n`;
}
