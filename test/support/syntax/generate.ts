import { seeded } from '../memory.ts';

/** What generated texts refer to. */
export const VARIABLES =
  '{ n = 3, s = " x ", t = true, l = [{ a = [{ b = [1, 2] }, { b = [3, 4] }] }, { a = [{ b = [5, 6] }] }] }';

const SIGNS = [
  ...'{}[]()"\\$%~.,:?=<>!-+*/#&|\';\n \t0e\u00a0é',
  ...['${', '%{', '~}', '$${', '<<E\n', '<<-E\n', '\nE\n', '/*', '*/', '//', '...', '=>', '::', '[*]', '.*', '.0'],
  ...['for ', ' in ', ' if ', '%{ else }', '%{ endif }', '%{ endfor }', '\\u', '😀'],
];
const WORDS = [
  'a',
  'b c',
  ' ',
  '  ',
  '\t',
  '$',
  '%',
  '$$',
  '$${',
  '%%{',
  '$${~',
  '{',
  '}',
  '~',
  '#',
  'e\u0301',
  '\u00a0',
  'E',
];

/** Makes texts from the grammar, most of which have a value, and spoils them. */
export function generator(seed: number) {
  const random = seeded(seed);
  const below = (count: number) => Math.floor(random() * count);
  const pick = <T>(items: T[]) => items[below(items.length)];
  const one = (...makers: (() => string)[]) => pick(makers)();
  const some = (most: number, make: (index: number) => string) =>
    Array.from({ length: below(most + 1) }, (_, at) => make(at));
  const gap = () => pick([' ', ' ', ' ', ' ', '  ', '\t', ' /* c */ ']);
  const loose = () => pick(['', '', ' ', '\n', ' # c\n', ' // c\n']);
  const sequence = (sign: string, inner: string) =>
    `${sign}{${pick(['', '', '~'])}${loose()}${inner}${pick(['', ' ', ' ~'])}}`;

  const number = (depth: number): string =>
    depth <= 0
      ? pick(['1', '2', '07', '2.5', '1e1', '1.E+1', 'n'])
      : one(
          () => `${number(depth - 1)}${gap()}${pick([...'+-*+-*%'])}${gap()}${number(depth - 1)}`,
          () => `${number(depth - 1)} / ${number(0)}`,
          () => `-${number(depth - 1)}`,
          () => `(${loose()}${number(depth - 1)}${loose()})`,
          () => `(${bool(depth - 1)} ? ${number(0)} : ${bool(0)} ? ${number(0)} : ${number(depth - 1)})`,
          () => `max(${loose()}${number(depth - 1)},${loose()}${pick(['1', '1,', '[4, 5]...'])})`,
        );
  const bool = (depth: number): string =>
    depth <= 0
      ? pick(['true', 'false', 't', '!t'])
      : one(
          () => `${bool(depth - 1)}${gap()}${pick(['&&', '||', '==', '!='])}${gap()}${bool(depth - 1)}`,
          () => `${number(depth - 1)} ${pick(['<', '<=', '>', '>='])} ${number(depth - 1)}`,
          () => `!(${bool(depth - 1)})`,
        );
  const traversal = () => {
    const items = () => pick(['[*]', '.*', '[0]', '.0', '[n - 3]']);
    return `l${items()}.a${pick(['', items(), `${items()}.b`, `${items()}.b${items()}`])}${pick(['', '', '[0]', '[*]'])}`;
  };
  const template = (depth: number, extras: string[]): string =>
    some(6, () =>
      depth <= 0 || random() < 0.65
        ? pick(random() < 0.5 ? extras : WORDS)
        : one(
            () => sequence('$', pick(['s', 'n', text(depth - 1)])),
            () => {
              const otherwise = pick(['', sequence('%', 'else') + template(depth - 1, extras)]);
              return sequence('%', `if ${bool(0)}`) + template(depth - 1, extras) + otherwise + sequence('%', 'endif');
            },
            () =>
              sequence('%', pick(['for n in [1, 2]', 'for n, s in [7, 8]'])) +
              template(depth - 1, extras) +
              sequence('%', 'endfor'),
          ),
    ).join('');
  const lines = (depth: number) => template(depth, ['\n', '\n', '\n  ', '\n    ', ' \n', '"', '\\n']);
  const text = (depth: number): string =>
    one(
      () => `"${template(depth, ['\\n', '\\t', '\\"', '\\\\', '\\u00e9', '\\U0001F600', ' '])}"`,
      () =>
        `(<<${pick(['', '-', '-'])}E\n${pick(['', '  ', '   '])}${lines(depth)}\n${pick(['', '  '])}E${pick(['', ' '])}\n)`,
    );
  const expression = (depth: number): string =>
    depth <= 0
      ? pick([number(0), bool(0), text(0), 'null'])
      : one(
          () => number(depth),
          () => bool(depth),
          () => text(depth),
          traversal,
          () => `[${loose()}${some(3, () => expression(depth - 1)).join(`,${loose()}`)}]`,
          () => {
            const key = () => pick(['k', 'null', 'true', 'n', '(n)', '"${n}"', '"a b"', '1', 'a-b', 'n + 1', 'if']);
            const entries = some(
              3,
              () => `${key()} ${pick([...'=:'])} ${expression(depth - 1)}${pick([',', '\n', ',\n', ' # c\n'])}`,
            );
            return `{${loose()}${entries.join('')}}`;
          },
          () => `[${loose()}for n in [1, 2]${loose()}: ${expression(depth - 1)}${pick(['', ` if ${bool(1)}`])}]`,
          () =>
            `{${loose()}for s, n in [1, 2] :${loose()}s => ${expression(depth - 1)}${pick(['', ' ...'])}${loose()}}`,
        );
  const body = (depth: number): string =>
    some(4, (index) => {
      const attribute = () => `${pick(['a', 'é', '_', 'a-'])}${index}${gap()}=${gap()}${expression(below(3))}`;
      const header = () => `b${some(2, () => pick([' x', ' "y"', '"$${"', ' "\\n"'])).join('')}${gap()}`;
      const item =
        depth <= 0
          ? attribute()
          : one(
              attribute,
              attribute,
              () =>
                `${header()}{${one(
                  () => '',
                  attribute,
                  () => `\n${body(depth - 1)}`,
                )}}`,
            );
      return `${item}${pick(['\n', '\n', '\n\n', ' # c\n'])}`;
    }).join('');
  const json = (depth: number): unknown => {
    if (depth <= 0) return pick([null, true, -1.5, 2, lines(1), 'a']);
    const items = Array.from({ length: below(4) }, () => json(depth - 1 - below(2)));
    return random() < 0.3
      ? items
      : Object.fromEntries(items.map((item) => [pick(['a', 'b', '//', '${s}', '__proto__']), item]));
  };

  /** Leaves half of the texts as they are. */
  const spoil = (whole: string) => {
    const characters = [...whole];
    for (let edits = pick([0, 0, 0, 1, 1, 3]); edits > 0; edits--)
      characters.splice(below(characters.length + 1), pick([0, 0, 1, 1, 4]), pick(['', pick(SIGNS), pick(SIGNS)]));
    return characters.join('');
  };
  return {
    expression: () => spoil(expression(3)),
    template: () => spoil(lines(2) + lines(2)),
    file: () => spoil(body(2)),
    json: () => spoil(JSON.stringify(json(4), null, below(2))),
  };
}
