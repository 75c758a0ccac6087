import { constants, generateKeyPairSync, publicEncrypt } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { compareSync } from 'bcryptjs';
import { expect, test } from 'vitest';
import { Budget } from '../../../shared/language/budget.ts';
import { LanguageError } from '../../../shared/language/errors.ts';
import { evaluate } from '../../../shared/language/evaluate/evaluate.ts';
import { inputValue, scopeOf } from '../../../shared/language/evaluate/residual.ts';
import { evaluateStored, printResidual } from '../../../shared/language/evaluate/stored.ts';
import { parseExpression } from '../../../shared/language/syntax/parse.ts';
import { showType, typeOf } from '../../../shared/language/values/inspect.ts';
import { fromJson, toJson } from '../../../shared/language/values/json.ts';
import { string } from '../../../shared/language/values/make.ts';

const FILES = {
  'crlf.txt': Buffer.from('\ufeffa\r\n'),
  'binary.bin': Buffer.of(0xff),
  'hosts.tftpl': Buffer.from('\ufeff%{ for ip in ips }${name} ${ip}\r\n%{ endfor }${file("crlf.txt")}'),
  'self.tftpl': Buffer.from('${templatefile("self.tftpl", {})}'),
  'number.tftpl': Buffer.from('\n${tonumber(a)}${ {}[a] }'),
};

const world = () => ({ budget: new Budget({ steps: 200_000, bytes: 32 * 2 ** 20 }), now: 0, seed: 'seed' });

const files = {
  home: '/home/me',
  read(path) {
    if (!FILES[path]) throw new LanguageError(`There is no ${path}`);
    return FILES[path];
  },
};

function run(text, variables = {}, others = { files }) {
  const later = inputValue({ resource: 'port', path: ['ip'] });
  return evaluate(parseExpression({ name: 'test', text }), scopeOf({ ...world(), ...others }, { later, ...variables }));
}

function failure(...args) {
  try {
    run(...args);
  } catch (error) {
    if (error instanceof LanguageError) return error;
    throw error;
  }
  throw new Error('It did not fail');
}

// The right values are OpenTofu 1.11.5's.
test.each([
  ['lower("ÀB İ ΑΣ")', 'àb i ασ'],
  ['upper("straße ǆ ᾳ")', 'STRAßE Ǆ ᾼ'],
  ['title("hello wORLD-x_y o\'neil ǆa")', "Hello WORLD-X_y O'Neil ǅa"],
  ['strrev("ab👩‍👩‍👧q̣̇\\r\\n")', '\r\nq̣̇👩‍👩‍👧ba'],
  ['substr("a🇳🇴bc", 1, 2)', '🇳🇴b'],
  ['substr("hello", -3, 0)', 'llo'],
  ['chomp("a \\r\\n\\n")', 'a '],
  ['trimspace("\\u0085 a\\ufeff")', 'a\ufeff'],
  ['trim("😀xa😁x", "x😀")', 'a😁'],
  ['[trimprefix("aab", "a"), trimsuffix("abb", "b"), trimsuffix("ab", "")]', ['ab', 'ab', 'ab']],
  ['[startswith("ab", "a"), endswith("ab", "a"), strcontains("abc", "b")]', [true, false, true]],
  ['[split("", "a😀"), split(",", ""), split("", "")]', [['a', '😀'], [''], []]],
  ['join("-", ["a", 1], [true])', 'a-1-true'],
  ['indent(2, "a\\n\\nb\\n")', 'a\n  \n  b\n  '],
  ['replace("a😀", "", "$&")', '$&a$&😀$&'],
  ['replace("ab cd", "/(?P<x>\\\\w)(\\\\w)/", "$2$${x}$1x$$")', 'ba$ dc$'],
  ['replace("baac", "/a*/", "-")', '-b-c-'],
  ['[regex("\\\\d+", "a12"), regex("(a)(b)?", "a"), regex("(?P<k>\\\\w+)=", "a=")]', ['12', ['a', null], { k: 'a' }]],
  ['regexall("(?i)é|\\\\b", "É x")', ['É', '', '']],
  [
    'format("%5s|%-5s|%.2s|%q|%03d|%+d|%#x|%X|%b|%.3d|%%", "é", "b", "abc", "<\\"", 7, 7, 255, 255, 5, 5)',
    '    é|b    |ab|"\\u003c\\""|007|+7|0xff|FF|101|005|%',
  ],
  [
    'format("%f|%.0f|%8.2f|%e|%G|%g|%v|%v|%t", 1 / 3, 2.5, -1.005, 12345.678, 0.00001, 100000, 1000000, 0.5, "true")',
    '0.333333|2|   -1.00|1.234568e+04|1E-05|100000|1e+06|0.5|true',
  ],
  ['format("%[2]v %[1]v %#v %v", null, { a = [1] }, "x")', '{"a":[1]} null {"a":[1]} x'],
  ['formatlist("%s-%02d", "web", [1, 2])', ['web-01', 'web-02']],
  [
    'jsonencode({ b = [1 / 8, 12345678901234567890123, null], a = "<é>\\u2028\\u0008" })',
    '{"a":"\\u003cé\\u003e\\u2028\\b","b":[0.125,12345678901234567890123,null]}',
  ],
  [
    'jsonencode(jsondecode("{\\"a\\": [12345678901234567890.5, 1e2, \\"\\\\ud83d\\"], \\"__proto__\\": null}"))',
    '{"__proto__":null,"a":[12345678901234567890.5,100,"\ufffd"]}',
  ],
  [
    'yamlencode({ a = [1, { b = [[], [true]], c = {} }], d = "x\\ny", e = " x\\n\\n", f = "x \\ny\\t😀", "g\\nh" = [null] })',
    '"a":\n- 1\n- "b":\n  - []\n  - - true\n  "c": {}\n"d": |-\n  x\n  y\n"e": |2+\n   x\n\n"f": "x \\ny\\t\\U0001F600"\n? |-\n  g\n  h\n: - null\n',
  ],
  [
    'yamlencode([format("%78s b  c %75s  d", "a", "e")])',
    '- "                                                                             a\n  b  c                                                                           e\n  \\ d"\n',
  ],
  ['yamlencode(1)', '1\n...\n'],
  [
    'yamldecode("a: &a {k: yes, m: 0o17}\\nb:\\n  <<: *a\\n  m: 1_0\\nc: [2001-1-2, ~, \'1\', 1.50]\\n1.0: |\\n  x")',
    { '1': 'x', a: { k: true, m: 15 }, b: { k: true, m: '1_0' }, c: ['2001-01-02T00:00:00Z', null, '1', 1.5] },
  ],
  ['yamldecode("a:\\n  b: [\\n1, \\"x\\ny\\"\\n]\\n  c: \'d\\ne\'#f")', { a: { b: [1, 'x y'], c: 'd e' } }],
  ['csvdecode("b,a\\r\\n\\r\\n\\"x,\\"\\"\\n\\",2")', [{ a: '2', b: 'x,"\n' }]],
  ['[base64encode("é"), base64decode("w6\\nk=")]', ['w6k=', 'é']],
  ['base64gzip("")', 'H4sIAAAAAAAA/wAAAP//AQAA//8AAAAAAAAAAA=='],
  [
    'base64gzip("#cloud-config\\npackages:\\n  - nginx\\n  - nginx-extras\\n")',
    'H4sIAAAAAAAA/1JOzskvTdFNzs9Ly0znKkhMzk5MTy224lJQ0FXIS8/Mq0CwdFMrSooSi7kAAAAA//8BAAD//xFrAEEzAAAA',
  ],
  [
    'md5(base64gzip(join("\\n", [for i in range(1000) : "${sha256(i)} line ${i % 7} of the same text"])))',
    '8ee56a3d335121418d6c41a66d35d984',
  ],
  ['base64gunzip(base64gzip("é"))', 'é'],
  [
    '[textencodebase64("a€", "UTF-16LE"), textencodebase64("a", "utf-16"), textencodebase64("€", "windows-1252")]',
    ['YQCsIA==', '/v8AYQ==', 'gA=='],
  ],
  ['[textdecodebase64("//5hAA==", "UTF-16"), textdecodebase64("gg==", "IBM437")]', ['a', 'é']],
  ['[urlencode("a b/é*~"), urldecode("a+%C3%A9")]', ['a+b%2F%C3%A9%2A~', 'a é']],
  [
    '[md5("é"), sha1("é"), base64sha256("é")]',
    [
      '66ddcd97cfdeabb2f6fb8a999b4bc76f',
      'bf15be717ac1b080b4f1c456692825891ff5073d',
      'SplVfkAzw1Od4utlRyAXytX5VX96BiWgnxw/biumnEw=',
    ],
  ],
  ['uuidv5("dns", "example.com")', 'cfbff0d1-9375-5685-968c-48ce8b15ae17'],
  ['[basename("a/b/"), basename(""), basename("/"), dirname("a//b/../c"), dirname("a")]', ['b', '.', '/', 'a', '.']],
  ['templatestring("%%{ for x in xs ~}\\r\\n$${x}\\r\\n%%{ endfor }", { xs = [1, 2] })', '1\r\n2\r\n'],
  [
    'provider::terraform::encode_expr([{ a = "$${x}\\u00a0", "b c" = 1 }, { d = { e = [] } }])',
    '[{\n  a     = "$${x}\\u00a0"\n  "b c" = 1\n  }, {\n  d = {\n    e = []\n  }\n}]',
  ],
  [
    'provider::terraform::encode_tfvars({ a = 1, long = "x", m = { k = null } })',
    'a    = 1\nlong = "x"\nm = {\n  k = null\n}\n',
  ],
  ['provider::terraform::decode_tfvars("for = 1 + 1\\nb = [\\"x\\"] # c")', { b: ['x'], for: 2 }],
])('%s', (text, expected) => {
  expect(toJson(run(text))).toEqual(expected);
});

test.each([
  ['format("%d", 1.5)', 'whole number'],
  ['format("%s %s", 1)', 'no value for the verb at character 4'],
  ['format("%s", 1, 2)', 'no verb in the format uses'],
  ['format("100%")', 'write %%'],
  ['formatlist("%s%s", [1], [1, 2])', 'has 2 items'],
  ['regex("(a)(?P<b>b)", "ab")', 'names'],
  ['regex("(?=a)", "a")', 'RE2'],
  ['base64decode("YQ")', 'not Base64'],
  ['base64decode("/w==")', 'not UTF-8'],
  ['textencodebase64("€", "latin1")', 'lacks'],
  ['csvdecode("a,b\\n1")', 'line 2'],
  ['jsondecode("[1,\\n]")', 'line 2'],
  ['yamldecode("a: &a [*a]")', 'line 1, column 8'],
  ['yamldecode("a: 1\\n---\\nb: 2")', 'second document'],
  ['file("binary.bin")', 'filebase64'],
  ['templatestring("%%{ if false }$${nam}%%{ endif }", { name = 1 })', 'did you mean "name"'],
  ['provider::terraform::decode_tfvars("a = abs(1)")', 'cannot call'],
])('%s is a mistake', (text, message) => {
  expect(failure(text)).toMatchObject({ code: 'invalid', message: expect.stringContaining(message) });
});

const laughs = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n');

test.each([
  ['format("%9999999999s", "")', ''],
  ['indent(9999999999, "")', ''],
  ['replace(text, "", text)', 'a'.repeat(10_000)],
  ['replace(text, "/.+/", replace(text, "a", "$0"))', 'a'.repeat(10_000)],
  ['regexall("a*b|a", text)', 'a'.repeat(20_000)],
  ['regex(text, "")', 'a{1000}'.repeat(200)],
  ['bcrypt("a", 20)', ''],
  ['base64gunzip(text)', gzipSync(Buffer.alloc(2 ** 24 + 1), { level: 1 }).toString('base64')],
  ['jsondecode(text)', '['.repeat(100_000)],
  ['yamldecode(text)', '['.repeat(100_000)],
  ['yamldecode(text)', `a0: &a0 x\n${laughs}`],
  ['templatefile("self.tftpl", {})', ''],
  ['templatestring(text, { t = text })', '${templatestring(t, { t = t })}'],
])('%s is past a limit', (expression, text) => {
  expect(failure(expression, { text: string(text) }).code).toBe('too_large');
});

test('a file keeps its line ends and its byte-order mark, and a template its line ends', () => {
  expect(toJson(run('templatefile("hosts.tftpl", { name = "db", ips = [1] })'))).toBe('db 1\r\n\ufeffa\r\n');
  expect(toJson(run('[filebase64("binary.bin"), pathexpand("~/a/../b")]'))).toEqual(['/w==', '/home/me/b']);
});

test.each([
  ['templatefile("hosts.tftpl", { name = "db", ips = [later] })', 'x', 'db x\r\n\ufeffa\r\n'],
  ['templatefile("hosts.tftpl", later)', { name: 'db', ips: ['x'] }, 'db x\r\n\ufeffa\r\n'],
  ['[for ip in later : templatefile("hosts.tftpl", { name = ip, ips = ["y"] })]', ['x'], ['x y\r\n\ufeffa\r\n']],
  ['templatestring(later, { a = 1 })', '${a}!', '1!'],
  ['formatlist("%s!", ["a", later])', 'x', ['a!', 'x!']],
  ['regex("(.)-", later)', 'x-', ['x']],
])('%s is finished later with no files', (text, input, expected) => {
  const stored = printResidual(run(text));
  expect(toJson(evaluateStored(stored.text, [fromJson(input)], world()))).toEqual(expected);
});

test('what does not wait is known at once', () => {
  expect(toJson(run('formatlist("%s!", ["a", later])[0]'))).toBe('a!');
  expect(showType(typeOf(run('regexall("(?P<a>.)", later)')))).toBe('list(object({ a = string }))');
});

test('a file cannot be read by an event, or at a path that waits', () => {
  expect(failure('file("crlf.txt")', {}, {})).toMatchObject({
    code: 'unsupported',
    message: expect.stringContaining('event cannot read'),
  });
  for (const text of [
    'file(later)',
    'templatefile(later, {})',
    'fileset(".", later)',
    'true == later ? file(later) : 1',
  ]) {
    expect(failure(text).code).toBe('unsupported');
  }
});

test.each([
  'file(sensitive("crlf.txt"))',
  'templatefile(sensitive("hosts.tftpl"), { name = 1, ips = [] })',
  'templatefile("hosts.tftpl", { name = 1, ips = [], unused = sensitive(1) })',
  'templatestring(sensitive("hunter2 $${a}"), { a = later })',
  'provider::terraform::decode_tfvars(sensitive("a = 1"))',
])('%s is sensitive', (text) => {
  expect(run(text).sensitive).toBe(true);
  expect(printResidual(run(text)).holdsSensitive).toBe(true);
});

test.each([
  'file(sensitive("hunter2"))',
  'templatefile("number.tftpl", { a = sensitive("hunter2") })',
  'templatefile("number.tftpl", sensitive({ a = "hunter2" }))',
  'templatestring("", sensitive({ "hunter2 " = 1 }))',
  'templatestring(sensitive("$${hunter2}"), {})',
  'templatestring(sensitive("$${ 1 hunter2"), {})',
  'provider::terraform::decode_tfvars(sensitive("a = hunter2"))',
])('the error of %s shows nothing sensitive', (text) => {
  const { message, range } = failure(text);
  expect(message).not.toContain('hunter2');
  expect(['test', 'number.tftpl']).toContain(range.source.name);
});

test('what is random is the same for the same seed and place', () => {
  const text = '[uuid(), uuid(), bcrypt("é", 4)]';
  const [first, second, hash] = toJson(run(text));
  expect(first).toMatch(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/);
  expect(second).not.toBe(first);
  expect([hash.slice(0, 7), compareSync('é', hash)]).toEqual(['$2a$04$', true]);
  expect(toJson(run(text))).toEqual([first, second, hash]);
  expect(toJson(run(text, {}, { seed: 'other' }))[2]).not.toBe(hash);
});

test("rsadecrypt takes a key in PEM or in OpenSSH's format", () => {
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 1024 });
  const field = (bytes) => Buffer.concat([Buffer.of(0, 0, bytes.length >> 8, bytes.length), Buffer.from(bytes)]);
  const jwk = privateKey.export({ format: 'jwk' });
  const numbers = ['n', 'e', 'd', 'qi', 'p', 'q'].map((name) => field(Buffer.from(jwk[name], 'base64url')));
  const body = Buffer.concat([
    ...[Buffer.from('openssh-key-v1\0'), field('none'), field('none'), field(''), Buffer.of(0, 0, 0, 1), field('')],
    field(Buffer.concat([Buffer.alloc(8), field('ssh-rsa'), ...numbers])),
  ]);
  const armour = (word) => `-----${word} OPENSSH PRIVATE KEY-----`;
  const openSsh = [armour('BEGIN'), body.toString('base64'), armour('END')].join('\n');
  const encrypted = publicEncrypt({ key: publicKey, padding: constants.RSA_PKCS1_PADDING }, Buffer.from('é'));
  const decrypt = (key) => [`rsadecrypt("${encrypted.toString('base64')}", key)`, { key: string(key) }];
  for (const key of [privateKey.export({ format: 'pem', type: 'pkcs1' }), openSsh]) {
    expect(toJson(run(...decrypt(key)))).toBe('é');
  }
  const locked = privateKey.export({ format: 'pem', type: 'pkcs8', cipher: 'aes-128-cbc', passphrase: 'secret' });
  expect(failure(...decrypt(locked)).message).toContain('no passphrase');
});
