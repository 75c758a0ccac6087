import { constants, generateKeyPairSync, publicEncrypt } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { stringify } from 'yaml';

/** What the file functions find in the folder where the calls are evaluated. */
export const TEXT_FILES: Record<string, string | Uint8Array> = {
  'files/a.txt': 'one\ntwo\n',
  'files/crlf.txt': '\ufeffone\r\ntwo\rthree e\u0301\r\n',
  'files/empty.yml': '',
  'files/binary.bin': Uint8Array.of(0xff, 0xfe, 0, 1),
  'files/.hidden.yaml': 'a: 1\n',
  'files/sub/b.txt': 'b',
  'files/sub/[c],d.yml': 'c',
  'files/sub/deep/é.txt': 'd',
  'templates/plain.tftpl': 'Hello, ${a}! $${a} %%{b} $a \\n "${upper(a)}"\n',
  'templates/crlf.tftpl': '\ufeff%{ for x in b ~}\r\n  - ${x}\r\n%{~ endfor }\r\n${\r\na\r\n}\r\n',
  'templates/whole.tftpl': '${b}',
  'templates/untaken.tftpl': '%{ if true }${a}%{ else }${c}%{ endif }',
  'templates/outer.tftpl': '<${templatefile("templates/plain.tftpl", { a = join("+", b) })}${file("files/a.txt")}>',
  'templates/broken.tftpl': '${a',
};

const WORDS = ['web', 'db-01', 'Hello', 'a', 'b', 'ab', 'x_y', '10.0.0.1', '42', 'apt-get install', ' ', ' ', '\n'];
const MARKS = [
  ...' \t\n\r"\\\'$%{}<>&#:,-/.+*~=?',
  '\r\n',
  '  ',
  ' \n',
  '\n\n',
  '${',
  '%{',
  '\x01',
  '\x1b',
  '\x7f',
  '\b\f',
];
const UNICODE = [
  ...'éßİıΣςǆǅᾳᾀŉﬁაЖ世한😀𐐨\u0085\u00a0\u00ad\u2003\u2028\u2029\ufeff\ufffd\u0301\u200d',
  ...['e\u0301', 'q\u0323\u0307', '👩‍👩‍👧', '🇳🇴🇸🇪', '👍🏽', 'क्षि', 'กำ'],
];
const NUMBERS = [
  ...['0', '1', '-1', '7', '255', '-4096', '100000', '1000000', '123456789', '18446744073709551617', '1e30', '-0'],
  ...['0.5', '2.5', '-1.25', '0.1', '0.0001', '0.00001234', '9.9995', '999999.5', '1 / 3', '3.14159', '1e-20'],
];
const PATTERNS = [
  ...['[a-z]+', '\\d+', '(\\w)(\\w)?', '(?P<w>[a-z]+)(?P<n>\\d)?', '(?<x>.)', '', 'a*', '\\b', '^', '$', '(?m)^.', '.'],
  ...[
    '(?i)HELLO|É',
    '(?s).{2}',
    '\\s+',
    '\\pL+',
    '\\p{Greek}',
    '[[:upper:]]',
    'a|ab',
    '(a)|(b)',
    '.*?',
    '(?U)b+',
    '\\B',
  ],
  ...['^(.*)-(\\d+)$', '[^\\x00-\\x7f]', '\\Q.\\E', '\\z', '(', '(?=a)', '(a)(?P<b>b)', 'a{1001}', '\\1', 'web', '()'],
];
const REPLACEMENTS = ['', '-', '$1', '${1}x', '$1x', '$0$0', '$$', '$', '${w}', '$w.', '$2', '${', '$01', '$é', '\\1'];
const CHARSETS = [
  ...['UTF-8', 'UTF-16', 'utf-16le', 'UTF-16BE', 'US-ASCII', 'ISO-8859-1', 'latin1', 'ISO-8859-5', 'ISO-8859-9', 'l2'],
  ...['ISO-8859-15', 'windows-1252', 'Windows-1251', 'KOI8-R', 'macintosh', 'IBM437', 'cp850', 'IBM866', 'utf8', ''],
];
const YAML_SCALARS = [
  ...['yes', 'No', 'y', 'on', 'OFF', 'oN', 'true', '~', 'null', '', '1', '-2.50', '+3', '007', '0o17', '0x1F', '0b1'],
  ...[
    '1_000',
    '1e3',
    '.5',
    '1.',
    '-.5e-2',
    '1:30',
    '12345678901234567890123',
    '0xFFFFFFFFFFFFFFFFF',
    '.nan',
    '.x',
    '<<',
  ],
  ...['2001-1-2', '2001-02-30', '2001-12-14t21:59:43.10-05:00', '2001-12-14 1:2:3', '2001-12-14T21:59:43', '"yes"'],
  ...["'it''s'", '"a\\tb\\u00e9\\x41\\_"', 'a b # c', 'a#b', 'http://x/y?z=1', '!!str 1', '!!int "1"', '!!float 1_0'],
  ...['!!binary aGk=', '!!binary h', '!!null x', '!!bool 1', '!!bool x', '!Ref x', '! 1', '!!timestamp 2001-1-2', '*a'],
  ...['*nowhere', '&b 5', '[1, a, [no], {k: v}, k: v]', '{a, b: , "c":1}', '[]', '{}', '!!set {a}', '!!map {a: 1}'],
  ...[
    '|\n    one\n     two\n',
    '|-\n    yes',
    '>-\n    1.50',
    '>\n    a\n    b\n\n    c',
    '|+\n    a\n\n',
    '|-',
    'a: b',
  ],
  ...[
    'a\n    b',
    '"a\n    b"',
    '[\n    1,\n    2,\n  ]',
    "[\n1, \"a\nb]\", it's, # ]\n{ k: 'c\nd' }\n]",
    '"a\nb"#c',
    '"open',
    '@x',
    '\n    - 1\n    -\n    - k: v',
    'é 😀',
    '\ta',
  ],
];
const JSON_SCALARS = [
  ...[
    '1',
    '-0',
    '1.50',
    '1e3',
    '1E-2',
    '12345678901234567890.123456789',
    'true',
    'null',
    '"a"',
    '"\\u00e9\\n\\/"',
    '[]',
  ],
  ...['"\\ud83d\\ude00"', '"\\ud83d"', '"e\\u0301"', '{}', '{"a":1,"a":2}', '{"__proto__":1}', ' 2\r\n', '"\x7f"'],
];
const BAD_JSON = [
  '',
  '01',
  '1.',
  '[1,]',
  '{"a":1,"a":"b"}',
  "'a'",
  '"\t"',
  '"\\x"',
  '1 2',
  '[1]]',
  '\ufeff1',
  '/**/1',
  '-',
];
const GLOBS = [
  ...[
    '*',
    '**',
    '**/*.txt',
    '*.{yml,yaml}',
    'sub/**',
    '*/*',
    '?.txt',
    '[a-c]*',
    '[!a]*',
    '[^.]*.*',
    'a.txt',
    'sub',
    '',
  ],
  ...['{sub/{b,x},a}.txt', '**/deep/*', 's**/*', '**.txt', '**/**/?.txt', 'sub/\\[c\\]*', '../*/a.*', './*.txt', '*/'],
  ...['[', '{a', 'a}', '[]', '{,sub/}*.txt', '**/{a,b}.txt', 'nothing/*', '*/[[]*'],
];

/** A string of the native syntax. */
function quote(text: string): string {
  const escaped = (character: string) => `\\U${character.codePointAt(0).toString(16).padStart(8, '0')}`;
  return `"${text.replace(/["\\]/g, '\\$&').replace(/[^ -~]|[$%](?=[$%]*\{)/gu, escaped)}"`;
}

let keys: ReturnType<typeof generateKeyPairSync>;

/** For each function, a maker of its arguments. Most are valid. */
export function textCalls(random: () => number): Record<string, () => string[]> {
  const below = (limit: number) => Math.floor(random() * limit);
  const pick = <T>(items: readonly T[]) => items[below(items.length)];
  const some = <T>(most: number, make: () => T) => Array.from({ length: below(most + 1) }, make);
  const maybe = (chance: number, text: string) => (random() < chance ? text : '');

  const raw = (most = 6) => some(most, () => pick(pick([WORDS, WORDS, MARKS, UNICODE]))).join('');
  const prose = (most: number) => some(most, () => pick(WORDS.slice(0, -1)) + pick([' ', ' ', '  ', ''])).join('');
  const lines = () => some(5, () => prose(5).trimEnd()).join('\n') + pick(['', '\n', '\n\n']);
  const anyText = () => pick([raw, raw, () => prose(50), () => prose(30) + raw(), lines, () => lines() + raw(1)])();
  const text = () => (random() < 0.03 ? pick(['null', '12.50', 'true', '[]']) : quote(raw()));
  const whole = () => (random() < 0.05 ? pick(['1.5', '"2"', '1e30']) : String(below(12) - 4));
  const primitive = () => pick([() => quote(anyText()), () => pick(NUMBERS), () => pick(['true', 'false', 'null'])])();
  const key = () => quote(pick([raw, anyText, () => pick(WORDS), () => pick(WORDS)])());
  const value = (depth = 3): string => {
    const kind = depth > 0 ? below(8) : 7;
    if (kind < 2) return `[${some(3, () => value(depth - 1)).join(', ')}]`;
    if (kind < 5) return `{ ${some(4, () => `${key()} = ${value(depth - 1)}`).join(', ')} }`;
    return kind === 5 ? `${pick(['toset', 'tolist'])}([${some(3, () => quote(raw())).join(', ')}])` : primitive();
  };
  const withPart = () => {
    const [part, other] = [raw(2), raw(3)];
    return [quote(pick([part + other, other + part, part + other + part + part, other])), quote(part)];
  };
  const base64 = (bytes: Buffer) => {
    const digits = bytes.toString('base64');
    return quote(
      random() < 0.8 ? digits : pick([`${digits}\r\n`, digits.replace(/=/g, ''), ` ${digits}`, `${digits}=`]),
    );
  };

  const verb = (): [verb: string, argument: () => string] => {
    const letter = pick([...'ssvvqtdddbxXoeEfffgG']);
    const flags = some(2, () => maybe(0.7, pick([...'0-+# ']))).join('');
    const sizes = maybe(0.5, String(1 + below(14))) + maybe(0.4, `.${maybe(0.9, String(below(9)))}`);
    const fitting = /[sq]/.test(letter) ? text : letter === 'v' ? () => value(1) : () => pick(NUMBERS);
    const argument = letter === 't' ? () => pick(['true', '"false"', '1']) : fitting;
    const integer = () => pick(NUMBERS.slice(0, 13));
    return [`%${flags}${sizes}${maybe(0.04, `[${below(3)}]`)}${letter}`, /[dbxXo]/.test(letter) ? integer : argument];
  };
  const formatted = (wrap: (argument: () => string) => string) => {
    const verbs = [verb(), ...some(1, verb)];
    const spec =
      verbs.map(([written]) => pick(['', '', 'é-', '%%']) + written).join('') + maybe(0.05, pick(['%', '%z', '%s']));
    return [quote(spec), ...verbs.map(([, argument]) => wrap(random() < 0.05 ? primitive : argument))];
  };

  const json = (depth: number): string => {
    const kind = depth > 0 ? below(3) : 2;
    if (kind === 0) return `[${some(3, () => json(depth - 1)).join(', ')}]`;
    if (kind === 1) return `{${some(3, () => `${JSON.stringify(raw(2))}: ${json(depth - 1)}`).join(',\n')}}`;
    return pick(random() < 0.04 ? BAD_JSON : JSON_SCALARS);
  };
  const data = (depth: number): unknown => {
    const kind = depth > 0 ? below(3) : 2;
    if (kind === 0) return some(3, () => data(depth - 1));
    if (kind === 1) return Object.fromEntries(some(3, () => [pick(WORDS), data(depth - 1)]));
    return pick([prose(30), lines(), below(100), null]);
  };
  const yaml = () => {
    if (random() < 0.25) return stringify([data(3)], { collectionStyle: pick(['any', 'flow']) });
    if (random() < 0.15)
      return pick([pick(YAML_SCALARS), '# only this\n', '---\n', 'a: 1\n---\nb: 2', '%YAML 1.1\n---\nn']);
    const name = () => pick(['k', 'k', 'l', 'm', 'p', 'q', '"s t"', 'yes', '1.0', '~', '<<', '[k]']);
    const entries = some(2, () => `  ${name()}: ${pick(YAML_SCALARS)}\n`).join('');
    const merge = maybe(0.3, `  ${pick(['<<', '<<', '"<<"'])}: ${pick(['*a', '*a', '{l: 2}', '[*a]'])}\n`);
    const body = `base: &a {k: 1, z: [2]}\nmain:\n${pick([merge + entries, entries + merge])}`;
    return (maybe(0.2, '---\n') + body + maybe(0.1, '...\n')).replaceAll('\n', pick(['\n', '\n', '\r\n']));
  };
  const csv = () => {
    const field = () => pick([pick(WORDS.slice(0, -1)), `"${raw(3).replaceAll('"', '""')}"`, maybe(0.3, raw(1))]);
    const row = () => `${field()},${field()}${maybe(0.03, ',')}`;
    return [pick(['a,b', 'b,a', row()]), ...some(3, row)].join(pick(['\n', '\r\n', '\n\n'])) + pick(['', '\n', '\r']);
  };
  const script = (most: number) =>
    some(most, () => pick([`  - ${prose(8)}\n`, `key_${below(500)}: ${random().toString(36)}\n`, raw()])).join('');

  const path = () => some(5, () => pick(['/', '/', 'a', 'b.c', '.', '..', 'é', ' ', '\\'])).join('');
  const file = () => [
    quote(
      pick(['', './', 'x/../']) +
        pick([...Object.keys(TEXT_FILES), 'files', 'missing', 'files/a.txt/', 'files/a.txt/b']),
    ),
  ];
  const variables = () =>
    random() < 0.1
      ? pick(['{}', '[]', 'null', '{ a = 1, b = [], "c d" = 1 }', 'tomap({ a = "x", b = "y" })'])
      : `{ a = ${text()}, b = [${some(3, text).join(', ')}]${maybe(0.5, ', c = null')} }`;
  const templates = Object.keys(TEXT_FILES).filter((name) => name.startsWith('templates/'));
  const each = (names: string, make: () => string[]) =>
    Object.fromEntries(names.split(' ').map((name) => [name, make]));

  return {
    ...each('lower upper title strrev chomp trimspace base64encode urlencode', () => [text()]),
    ...each('md5 sha1 sha256 sha512 base64sha256 base64sha512', () => [text()]),
    ...each('startswith endswith strcontains trim trimprefix trimsuffix', withPart),
    ...each('regex regexall', () => [quote(pick(PATTERNS)), text()]),
    ...each('jsonencode yamlencode provider::terraform::encode_expr', () => [value()]),
    ...each('basename dirname abspath', () => [quote(path())]),
    ...each(
      'file filebase64 fileexists filemd5 filesha1 filesha256 filesha512 filebase64sha256 filebase64sha512',
      file,
    ),
    split: () => withPart().reverse(),
    replace: () =>
      random() < 0.3 ? [...withPart(), text()] : [text(), quote(`/${pick(PATTERNS)}/`), quote(pick(REPLACEMENTS))],
    indent: () => [whole(), quote(anyText())],
    join: () => [text(), ...some(2, () => `[${some(3, text).join(', ')}]`)],
    substr: () => [random() < 0.1 ? quote(raw(400)) : text(), whole(), whole()],
    format: () => formatted((argument) => argument()),
    formatlist: () =>
      formatted((argument) => (random() < 0.3 ? argument() : `[${argument()}, ${maybe(0.9, argument())}]`)),
    base64decode: () => [base64(Buffer.from(raw(), pick(['utf8', 'utf8', 'latin1'])))],
    base64gzip: () => [quote(script(pick([2, 10, 100, 500])))],
    base64gunzip: () => [base64(gzipSync(script(5)).subarray(0, pick([undefined, undefined, undefined, -3, 0])))],
    textencodebase64: () => [text(), quote(pick(CHARSETS))],
    textdecodebase64: () => [base64(Buffer.from(raw(), pick(['utf8', 'utf16le', 'latin1']))), quote(pick(CHARSETS))],
    urldecode: () => [quote(encodeURIComponent(raw()) + pick(['', '+', '%2b', '%', '%zz', 'é']))],
    csvdecode: () => [quote(csv())],
    jsondecode: () => [quote(json(3))],
    yamldecode: () => [quote(yaml())],
    uuidv5: () => {
      const id = '743ac3c0-3bf7-4a5b-9e6c-59360447C757';
      const forms = [id, `{${id}}`, `URN:uuid:${id}`, id.replaceAll('-', ''), id.slice(1)];
      return [quote(pick(['dns', 'url', 'oid', 'x500', 'DNS', ...forms])), text()];
    },
    rsadecrypt: () => {
      keys ??= generateKeyPairSync('rsa', { modulusLength: 1024 });
      const padding = constants.RSA_PKCS1_PADDING;
      const pem = keys.privateKey.export({ format: 'pem', type: pick(['pkcs1', 'pkcs8']) }).toString();
      return [
        base64(publicEncrypt({ key: keys.publicKey, padding }, Buffer.from(raw(3)))),
        quote(pem.slice(pick([0, 0, 0, 9]))),
      ];
    },
    pathexpand: () => [quote(pick(['~', '~/', '', '~x']) + path())],
    fileset: () => [quote(pick(['files', 'files', './files/', 'files/sub', 'f*s', 'missing'])), quote(pick(GLOBS))],
    templatefile: () => [quote(pick(templates)), variables()],
    templatestring: () => [quote(pick([TEXT_FILES[pick(templates)] as string, raw()])), variables()],
    'provider::terraform::encode_tfvars': () => [
      `{ ${some(4, () => `${quote(pick(['a', 'name', 'for', 'é-1', 'long_name', 'b', 'c', '1']))} = ${value(2)}`).join(', ')} }`,
    ],
    'provider::terraform::decode_tfvars': () => {
      const right = [
        '1 + 2',
        '"x" # y',
        '[for x in [1] : x]',
        '<<-E\n  a\n  E',
        '{\n  k = null\n}',
        '(\n1\n)',
        'var.x',
        'abs(1)',
      ];
      const line = () => `${pick(['a', 'b', 'c', 'for', 'null', 'é'])} = ${pick(right)}`;
      return [quote(some(3, line).join(pick(['\n', '\r\n'])) + pick(['', '\n', '\n', '\n// end', '\nblock {}\n']))];
    },
  };
}
