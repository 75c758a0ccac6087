// Seeded type constraints, each with a value that mostly fits it.

export interface Constrained {
  type: string;
  value: string;
}

const LITERALS = {
  string: ['"a"', '"b"', '""', '1', 'true', '0.5'],
  number: ['1', '2', '10', '"3"', '1.5'],
  bool: ['true', 'false', '"true"', '"0"'],
  any: ['1', '"a"', 'true', '[]', '[1]', '["a", 2]', '{}', '{ a = 1 }', '{ a = "x" }', '{ b = [true] }'],
};

export function constraints(random: () => number, disguise = (literal: string) => literal): () => Constrained {
  const below = (limit: number) => Math.floor(random() * limit);
  const pick = <T>(items: readonly T[]) => items[below(items.length)];
  const some = <T>(most: number, make: (index: number) => T) =>
    Array.from({ length: below(most + 1) }, (_, i) => make(i));
  type Shape = { type: string; value: (wrap: (text: string) => string) => string };

  function shape(depth: number): Shape {
    const { type, value } = exact(depth);
    const odd = () => pick(random() < 0.8 ? ['null'] : LITERALS.any);
    return { type, value: (wrap) => wrap(random() < 0.1 ? odd() : value(wrap)) };
  }

  function exact(depth: number): Shape {
    const kind = pick(depth === 0 ? ['simple'] : ['simple', 'list', 'set', 'map', 'tuple', 'object', 'object']);
    if (kind === 'simple') {
      const [type, literals] = pick(Object.entries(LITERALS));
      return { type, value: () => pick(literals) };
    }
    if (kind === 'tuple') {
      const parts = some(2, () => shape(depth - 1));
      return {
        type: `tuple([${parts.map((it) => it.type)}])`,
        value: (wrap) => `[${parts.map((it) => it.value(wrap))}]`,
      };
    }
    if (kind === 'object') {
      const parts = some(3, (i) => ({ ...shape(depth - 1), name: 'abc'[i], form: below(3) }));
      const declared = parts.map(
        ({ name, type, value, form }) =>
          `${name} = ${[type, `optional(${type})`, `optional(${type}, ${value(String)})`][form]}`,
      );
      const given = () => parts.filter(({ form }) => random() < (form === 0 ? 0.97 : 0.5));
      const value: Shape['value'] = (wrap) =>
        `{ ${[...given().map((it) => `${it.name} = ${it.value(wrap)}`), ...(random() < 0.1 ? ['z = 1'] : [])]} }`;
      return { type: `object({ ${declared} })`, value };
    }
    const element = shape(depth - 1);
    const value: Shape['value'] = (wrap) =>
      kind === 'map'
        ? `{ ${some(3, (i) => `${'abc'[i]} = ${element.value(wrap)}`)} }`
        : `[${some(3, () => element.value(wrap))}]`;
    return { type: `${kind}(${element.type})`, value };
  }

  return () => {
    const { type, value } = shape(1 + below(3));
    return { type, value: value(disguise) };
  };
}
