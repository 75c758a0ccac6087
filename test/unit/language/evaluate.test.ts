import { expect, test } from 'vitest';
import { LanguageError, UndeclaredError } from '../../../shared/language/errors.ts';
import { evaluate, type Namespace } from '../../../shared/language/evaluate/evaluate.ts';
import { applying, derived, inputsOf, inputValue, substitute } from '../../../shared/language/evaluate/residual.ts';
import { evaluateStored, printResidual } from '../../../shared/language/evaluate/stored.ts';
import type { Files } from '../../../shared/language/functions/builtin.ts';
import { isPoisoned } from '../../../shared/language/values/inspect.ts';
import { fromJson, toJson } from '../../../shared/language/values/json.ts';
import { string, unknown } from '../../../shared/language/values/make.ts';
import { STRING } from '../../../shared/language/values/types.ts';
import type { Value } from '../../../shared/language/values/value.ts';
import { constrained, evaluated, parsed, worldOf } from '../../support/evaluate.ts';

const variables = {
  id: inputValue({ resource: 'net', path: ['id'] }, STRING),
  ip: inputValue({ resource: 'port', path: ['ip'] }, STRING),
  u: inputValue({ resource: 'port', path: ['all'] }),
  secret: evaluated('sensitive("hunter2")'),
  poison: unknown(),
};
const files = { read: () => Buffer.from('%{ for a in all }${a}:${port} %{ endfor }') } as unknown as Files;
const value = (text: string) => evaluated(text, variables, { files });

function mistakeIn(work: () => Value): LanguageError {
  try {
    work();
  } catch (error) {
    if (error instanceof LanguageError) return error;
  }
  throw new Error('No mistake was found');
}

// These texts are stored. A change to one changes every spec that holds it.
test.each([
  ['"${"a-${ip}"}-${1 + 1}"', '"a-${input[0]}-2"'],
  ['"$${a} $${${ip}"', '"$${a} $${${input[0]}"'],
  ['[for x in ["a", u] : upper(x)]', '["A", upper(input[0])]'],
  ['[ip, toset(u)]', '[convert(input[0], string), convert(input[1], set(any))]'],
  ['{ for k, x in u : k => x.a... if x.b }', '{for k1, v1 in input[0] : k1 => v1.a ... if v1.b}'],
  ['[for x in [1, 2] : x if x == 1 || u]', 'concat([1], [for v1 in [0] : 2 if false || input[0]])'],
  ['u ? 1 : [][0]', 'input[0] ? 1 : fail("This tuple is empty, so there is none at index 0")'],
  ['(u ? u : 1) + 1', '(input[0] ? input[0] : 1) + 1'],
  ['true ? u : "a"', 'true ? input[0] : convert(null, string)'],
  ['[{ a = 1, b = ip }, { a = 2, b = id }][u].a', '[1, 2][input[0]]'],
  ['u[*].a[0]', 'input[0][*].a[0]'],
  ['try(u.a, {}.b, "c", "d")', 'try(input[0].a, "c")'],
  ['try(length([u.a]), 0)', 'try([1, input[0].a][0], 0)'],
  ['"${secret}${ip}"', 'sensitive("${sensitive("hunter2")}${input[0]}")'],
  ['length(u) / length("abc")', 'length(input[0]) / precision(3, 64)'],
  ['tomap({ "a b" = null, c = -1.5 })', 'convert({"a b" = null, c = -1.5}, map(number))'],
  ['templatefile("t", { all = u, port = 80 })', '"${join("", [for v1 in input[0] : "${v1}:80 "])}${""}"'],
])('%s is stored as %s', (text, stored) => {
  expect(printResidual(value(text)).text).toBe(stored);
  expect(printResidual(value(`  ${text}`)).holdsSensitive).toBe(text.includes('secret'));
});

test.each([
  ['length([u, ip])', 2],
  ['{ a = u } == null', false],
  ['id != null && "a${ip}" != ""', true],
  ['false && u', false],
  ['u || true', true],
  ['keys(try({ a = ip }, {}))', ['a']],
  ['[for x in ["${ip}/32"] : can(x)]', [true]],
  ['keys({ for x in toset([{ id = ip, name = "a" }, { id = id, name = "b" }]) : x.name => x })', ['a', 'b']],
  ['true ? 1 : "${[][0]}x"', '1'],
  ['true ? 1 : (null ? "a" : "b")', '1'],
  ['issensitive(true ? 1 : (null ? secret : "b"))', false],
  ['issensitive(nonsensitive(secret[*])[0])', true],
  ['core::try([][0], core::max(1, 2))', 2],
  ['true ? "a" : file(ip)', 'a'],
])('%s is known', (text, expected) => {
  expect(toJson(value(text))).toEqual(expected);
});

test.each([
  'ip != null',
  'length(toset([ip, id]))',
  'tolist(toset([ip, "a"]))',
  'can(upper(ip) != null)',
  'tolist([u, 1])',
])('%s waits', (text) => {
  expect(value(text).kind).toBe('unknown');
});

test('inputs are put in as they become known, and converted to their types', () => {
  const waiting = value('[id, "${id}/${ip}", u]');
  const half = substitute(
    waiting,
    (input) => ('path' in input && input.path[0] === 'id' ? fromJson(7) : undefined),
    worldOf(),
  );
  expect(inputsOf(waiting)).toHaveLength(3);
  expect(inputsOf(half)).toHaveLength(2);
  expect(toJson(substitute(half, () => string('x'), worldOf()))).toEqual(['7', '7/x', 'x']);
});

test('a default applies to an input that turns out to be null', () => {
  const waiting = constrained(value('{ a = ip }'), 'object({ a = optional(string, "none") })');
  expect(toJson(evaluateStored(printResidual(waiting).text, [fromJson(null)], worldOf()))).toEqual({ a: 'none' });
});

test.each(['file(ip)', 'try(file(ip), "")', 'u ? file(ip) : ""', '[for x in u : file(x)]'])(
  '%s is unsupported',
  (text) => {
    expect(mistakeIn(() => value(text)).code).toBe('unsupported');
  },
);

test.each([
  'poison.a',
  'u ? poison : 1',
  'try(poison, 1)',
  'file(poison)',
  '[for x in poison : x.a]',
  '"${ip}${poison}"',
])('%s is silent, and has no residual', (text) => {
  expect(isPoisoned(value(text))).toBe(true);
});

test.each([
  '{ a = 1 }[secret]',
  'tonumber(secret)',
  '{ for x in [1, 2] : secret => x }',
  '[for x in sensitive(["hunter2"]) : {}[x]]',
  '[for x in sensitive(["hunter2"]) : cidrhost(x, 1)]',
  'sensitive({ hunter2 = 1 }).hunter3',
  '[for x in sensitive(["hunter2"]) : cidrhost("${x}${ip}", 1)]',
])('the mistake in %s shows no secret', (text) => {
  const { message } = mistakeIn(() => evaluateStored(printResidual(value(text)).text, [string('')], worldOf()));
  expect(message).not.toContain('hunter2');
});

test('beside a list of any, objects of differing types are refused, as in OpenTofu', () => {
  expect(mistakeIn(() => value('false ? tolist([]) : [{ a = 1 }, { a = "b" }]')).message).toContain('the same type');
  expect(toJson(value('false ? tolist([]) : [1, "b"]'))).toEqual(['1', 'b']);
});

test('beside a list of other objects they are refused too, but not beside a map', () => {
  const [p, q, r] = ['{ a = 1, b = 1 }', '{ a = "s", b = 2 }', '{ a = "s", b = "s" }'];
  expect(mistakeIn(() => value(`true ? [${p}, ${q}] : tolist([${r}])`)).message).toContain('the same type');
  expect(toJson(value(`(true ? { p = ${p}, q = ${q} } : tomap({ r = ${r} })).p`))).toEqual({ a: '1', b: '1' });
});

test('a mistake points at the part that is wrong', () => {
  const text = '[1, substr("a", true, 1)]';
  const { message, range } = mistakeIn(() => value(text));
  expect(message).toBe('The argument "offset" of substr is not valid: a number is required, not a bool');
  expect(text.slice(range.start, range.end)).toBe('true');
});

test.each([
  'input[1]',
  'input',
  'var.x',
  'file("a")',
  'convert(1)',
  'precision(1, 1e9)',
  'fail(1)',
  '1 +',
  '1'.repeat(1e5),
])('a stored text that is not valid is refused, with no place in it', (text) => {
  expect(mistakeIn(() => evaluateStored(text, [string('a')], worldOf({ files }))).range).toBeUndefined();
});

test('a namespace is resolved a step at a time, and try does not catch what is undeclared', () => {
  const asked: string[] = [];
  const namespace = (path: string): Namespace => ({
    kind: 'namespace',
    attribute(name) {
      if (name === 'undeclared') throw new UndeclaredError('No such thing');
      if (name === 'missing') throw new LanguageError('No such item');
      return namespace(`${path}.${name}`);
    },
    whole() {
      asked.push(path);
      return fromJson([path]);
    },
  });
  const run = (text: string) => evaluate(parsed(text), { ...worldOf(), lookup: namespace });
  run('[a.b["c"].d, e[0], try(f.missing, 1), [for a in [{ x = 1 }] : a.x]]');
  expect(asked).toEqual(['a.b.c.d', 'e']);
  expect(() => run('try(true ? 1 : a.undeclared, 1)')).toThrow('No such thing');
});

test('random bytes differ by place, turn and seed, and by nothing else', () => {
  const ids = (seed: string) =>
    toJson(evaluated('concat([uuid(), uuid()], [for x in [1, 2] : uuid()])', {}, { seed })) as string[];
  expect(new Set([...ids('a'), ...ids('b'), ...ids('a')]).size).toBe(8);
  const later = substitute(value('[for x in u : uuid()]'), () => fromJson([1, 2]), worldOf());
  expect(new Set(toJson(later) as string[]).size).toBe(2);
});

test('other modules can build on unknown values', () => {
  const joined = applying('"${a}:${b}"', { a: derived('upper', [variables.ip], STRING), b: string('80') });
  expect(toJson(substitute(joined, () => string('x'), worldOf()))).toBe('X:80');
  expect(mistakeIn(() => applying('a.b', { a: string('') })).range).toBeUndefined();
});
