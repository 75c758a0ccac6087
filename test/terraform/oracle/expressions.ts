// Seeded expressions of every form in the language. They are typed, so that most have a value, and now and then not.

export type Sort = 'string' | 'number' | 'bool' | 'sequence' | 'mapping' | 'records';
type Make = () => string;

const SORTS: Sort[] = ['string', 'number', 'bool', 'sequence', 'mapping', 'records'];
const STRINGS = ['a', 'a', 'b', 'c', '', '1', '0', '10', '-2.5', 'true', 'x y', 'e\\u0301', 'é', '\\uff5e', '😀'];
const ODD_STRINGS = ['1e3', '+.5', '1p4', 'Inf', '0x1', ' 1', 'True', 'a\\nb', '$${a}', '$', '%%{', '\\"\\\\', '\\t'];
const NUMBERS = ['0', '0', '1', '1', '2', '3', '9', '10', '0.5', '0.1', '0.2', '2.75'];
const ODD_NUMBERS = [
  ...['1e30', '1e-30', '9007199254740993', '18446744073709551616', '1e200', '3e-170', '12345678901.5', '1.0e0'],
  ...['length("abc")', 'length([1, 2, 3, 4, 5, 6, 7])', 'pow(2, 0.5)', 'pow(2, 70)', '(1 / 0)', '(-0)', '(1 / 3)'],
];
const KEYS = ['a', 'a', 'b', 'b', 'c'];

export interface Options {
  /** It is given each literal, and may put a variable in its place. */
  disguise?: (literal: string) => string;
  /**
   * A variable that is true and unknown. With it, no unknown value stands in a part that a known condition skips:
   * such a part may still change the result's type or mark, in Terraform too.
   */
  unknownTrue?: string;
}

export function expressions(random: () => number, { disguise, unknownTrue }: Options = {}) {
  const below = (limit: number) => Math.floor(random() * limit);
  const pick = <T>(items: readonly T[]) => items[below(items.length)];
  const some = (most: number, make: Make) => Array.from({ length: below(most + 1) }, make);
  const oneOf = (...makers: Make[]) => pick(makers)();
  let bound: { name: string; sort: Sort }[] = [];
  let isPlain = false;

  const leaf = (text: string) => (disguise && !isPlain ? disguise(text) : text);
  const primitive = (): Sort => pick(SORTS.slice(0, 3));
  const key = () => leaf(`"${pick(KEYS)}"`);

  function plainly(make: Make) {
    const before = [isPlain, bound] as const;
    [isPlain, bound] = [true, []];
    const text = make();
    [isPlain, bound] = before;
    return text;
  }

  function literal(sort: Sort): string {
    const item = primitive();
    const part = () => (random() < 0.06 ? 'null' : literal(random() < 0.85 ? item : primitive()));
    if (sort === 'string') return leaf(`"${pick(random() < 0.85 ? STRINGS : ODD_STRINGS)}"`);
    if (sort === 'number') return leaf(pick(random() < 0.85 ? NUMBERS : ODD_NUMBERS));
    if (sort === 'bool') return leaf(pick(['true', 'false']));
    const record = () => `{ a = ${part()}, b = [${some(2, part).join(', ')}] }`;
    if (sort === 'mapping') return leaf(`{ ${KEYS.filter(() => random() < 0.6).map((it) => `${it} = ${part()}`)} }`);
    const items = `[${some(3, sort === 'records' ? record : part).join(', ')}]`;
    return random() < 0.3 && !/\bu\d/.test(items) ? leaf(`${pick(['tolist', 'toset'])}(${items})`) : leaf(items);
  }

  /** The clause of a `for`, and what `body` makes with its variables. */
  function loop(depth: number, body: Make): [string, string] {
    const over = pick(['sequence', 'sequence', 'mapping', 'records'] as const);
    const collection = of(over, depth);
    const [k, v] = [`k${bound.length}`, pick([`v${bound.length}`, 'v'])];
    const names = random() < 0.5 ? [k, v] : [v];
    const outer = bound;
    const keys = names.length === 2 ? [{ name: k, sort: over === 'mapping' ? 'string' : 'number' } as const] : [];
    bound = [...outer, ...keys, { name: v, sort: over === 'records' ? 'mapping' : 'string' }];
    const text = body();
    bound = outer;
    return [`for ${names.join(', ')} in ${collection}`, text];
  }

  function conditional(depth: number, branch: Make): [string, string, string] {
    if (!unknownTrue || isPlain) return [of('bool', depth), branch(), branch()];
    return pick<() => [string, string, string]>([
      () => [`(${unknownTrue} ? ${of('bool', depth)} : null)`, branch(), branch()],
      () => ['true', branch(), plainly(branch)],
      () => ['false', plainly(branch), branch()],
    ])();
  }

  function template(depth: number): string {
    const parts = some(3, () =>
      oneOf(
        () => pick(['a', ' ', '-', ' b ', '\\n', '\\u0301']),
        () => `\${${pick(['', '~'])}${of(primitive(), depth)}${pick(['', '~'])}}`,
        () => `\${${of('string', depth)}}`,
        () => {
          if (depth === 0) return 'x';
          const [condition, yes, no] = conditional(depth - 1, () => template(depth - 1));
          return `%{ if ${condition} }${yes}%{ else ${pick(['', '~'])}}${no}%{ endif }`;
        },
        () => (depth === 0 ? 'y' : `%{ ${loop(depth - 1, () => template(depth - 1)).join(' }')}%{ endfor }`),
      ),
    );
    return parts.join('');
  }

  function ownForms(sort: Sort, depth: number): Make[] {
    const a = (wanted: Sort) => of(wanted, depth);
    const filter = () => (random() < 0.4 ? ` if ${a('bool')}` : '');
    const item = pick(SORTS);
    const logic = () => (unknownTrue && !isPlain ? `(${unknownTrue} ? ${a('bool')} : null)` : a('bool'));
    const converted = (names: string[], from: Sort) => () => `${pick(names)}(${a(from)})`;
    switch (sort) {
      case 'string':
        return [
          () => `"${template(depth)}"`,
          () => `"<${template(depth)}"`,
          converted(['tostring', 'upper'], primitive()),
        ];
      case 'number':
        return [
          ...Array.from({ length: 4 }, () => () => `(${a('number')} ${pick([...'+-*/%'])} ${a('number')})`),
          () => `(${a('number')} ${pick([...'+-*/%'])} ${a('number')} ${pick([...'+-*/%'])} ${a('number')})`,
          () => `(-${a('number')})`,
          converted(['tonumber'], pick(['string', 'number'])),
          converted(['length'], pick(['sequence', 'mapping'])),
          () => `${pick(['max', 'core::min'])}(1, [${some(2, () => a('number'))}]...)`,
        ];
      case 'bool':
        return [
          () => `(${a('number')} ${pick(['<', '<=', '>', '>='])} ${a('number')})`,
          () => `(${a(item)} ${pick(['==', '!='])} ${a(item)})`,
          () => `(${a(item)} ${pick(['==', '!='])} ${pick(['null', '""', '[]', '{}'])})`,
          () => `(${logic()} ${pick(['&&', '||'])} ${logic()})`,
          () => `(${logic()} ${pick(['&&', '||'])} ${logic()} ${pick(['&&', '||'])} ${logic()})`,
          () => `(!${a('bool')})`,
          converted(['can'], item),
          converted(['tobool'], pick(['bool', 'bool', 'string'])),
        ];
      case 'mapping':
        return [
          () => `{ ${some(3, () => `${pick([...KEYS, `(${a(primitive())})`])} = ${a(item)}`).join(', ')} }`,
          () => `{ ${loop(depth, () => `${a('string')} => ${a(item)}${pick(['', ' ...'])}${filter()}`).join(' : ')} }`,
          () => `{ for k, v in ${a(pick(['mapping', 'sequence']))} : k => v }`,
          converted(['tomap'], 'mapping'),
          () => `merge(${a('mapping')}, ${a('mapping')})`,
        ];
      case 'sequence':
        return [
          () => `[${some(3, () => a(random() < 0.9 ? item : pick(SORTS))).join(', ')}]`,
          () => `[${loop(depth, () => a(item) + filter()).join(' : ')}]`,
          () => `(${a('records')}${pick(['[*].a', '.*.a', '[*].b[0]', '[*].b[*]', `[*][${key()}]`, '.*.b.0', '[*]'])})`,
          () => `(${a(item)}[*])`,
          converted(['tolist', 'toset'], 'sequence'),
          () => `concat(${a('sequence')}, ${a('sequence')})`,
        ];
      case 'records':
        return [
          () => `[${some(3, () => `{ a = ${a(item)}, b = ${a('sequence')} }`).join(', ')}]`,
          () => `[${loop(depth, () => `{ a = ${a(item)}, b = [] }${filter()}`).join(' : ')}]`,
          converted(['tolist', 'toset'], 'records'),
        ];
    }
  }

  function of(wanted: Sort, depth: number): string {
    const sort = random() < 0.015 ? pick(SORTS) : wanted;
    if (random() < 0.015) return leaf(pick(['null', 'null', 'tostring(null)', 'tolist(null)', 'tonumber(null)']));
    const variables = bound.filter((it) => it.sort === sort);
    if (variables.length > 0 && random() < 0.4) return pick(variables).name;
    if (depth === 0 || random() < 0.15) return literal(sort);
    const a = (it: Sort) => of(it, depth - 1);
    const branch = () => (random() < 0.1 ? `${a('mapping')}.z` : a(random() < 0.8 ? sort : primitive()));
    if (random() < 0.6) return oneOf(...ownForms(sort, depth - 1));
    return oneOf(
      ...Array.from({ length: 3 }, () => () => {
        const [condition, yes, no] = conditional(depth - 1, branch);
        return `(${condition} ? ${yes} : ${no})`;
      }),
      () => `[${a(sort)}, ${a(sort)}][${random() < 0.7 ? leaf(pick(['0', '1', '"1"'])) : a('number')}]`,
      () => `${pick(['', '', 'tomap'])}({ a = ${a(sort)}, b = ${a(sort)} })${pick(['.a', '.b', `[${key()}]`])}`,
      () => `${pick(['', 'tolist'])}([{ a = ${a(sort)} }, { a = ${a(sort)} }])[${leaf(pick(['0', '1']))}].a`,
      () => `try(${pick([branch(), `${a('sequence')}[1]`, `${a('mapping')}.a`])}, ${branch()})`,
      () => `${pick(['sensitive', 'sensitive', 'nonsensitive'])}(${a(sort)})`,
    );
  }

  return (depth = 1 + below(4)) => of(pick(SORTS), depth);
}
