// Arguments for the functions on numbers, collections, types, addresses and times.

type Make = () => string;

const WORDS = ['a', 'a', 'b', 'b', 'c', 'web', '', '1', '10', '9', 'true', 'B', 'é', 'e\\u0301', '\\uff5e', '😀'];
const KEYS = ['a', 'b', 'c', 'a', 'b', '"1"', '"é"', '__proto__'];
const SMALL = ['0', '1', '1', '2', '2', '3', '9', '10', '-1', '1.5'];
const NUMBERS = [
  ...['0', '-0', '1', '-1', '2', '7', '-12', '255', '1000', '0.5', '-0.5', '2.5', '-3.75', '0.1', '1.1', '1 / 3'],
  ...['1e-20', '1e30', '9007199254740993', '9223372036854775807', '9223372036854775808', '1e400', '"4"', '"-1.5"'],
];
const GRAPHEMES = ['a', 'é', 'q\\u0323\\u0307', '\\r\\n', '👩‍👩‍👧', '🇳🇴', '🇸', '👍🏽', '한', 'क्षि'];
const ADDRESSES = [
  '10.0.0.0',
  '10.1.2.3',
  '192.168.255.255',
  '0.0.0.0',
  '255.255.255.255',
  '010.001.0.08',
  '172.16.0.0',
];
const ADDRESSES_V6 = [
  ...[
    'fd00::',
    '::',
    '::1',
    '2001:DB8:0:0:1:0:0:1',
    'fd00:fd12:3456:7890:00a2::',
    '0:0:1:0:0:1:0:0',
    '1:2:3:4:5:6:7::',
  ],
  ...['64:ff9b::10.0.0.01', '00001::', 'ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff', '1:2:3:4:5:6:1.2.3.4'],
];
const BAD_PREFIXES = [
  ...['10.0.0.0', '10.0.0/8', '10.0.0.256/8', '10.0.0.0/33', '10.0.0.0/', '10.0.0.0/-1', ' 10.0.0.0/8', '0x1.0.0.0/8'],
  ...[
    '::/129',
    ':::/8',
    '1::2::3/8',
    '1:2:3:4:5:6:7/8',
    '1:2:3:4::5:6:7:8/8',
    'fe80::1%eth0/64',
    '12345::/8',
    '1:/8',
    '',
  ],
];
const BAD_TIMES = [
  ...['2023-02-29T00:00:00Z', '2024-13-01T00:00:00Z', '2024-01-01T24:00:00Z', '2024-01-01T23:59:60Z', '2024-01-01'],
  ...[
    '2024-01-01t00:00:00Z',
    '2024-01-01T00:00:00z',
    '2024-01-01 00:00:00Z',
    '2024-01-01T00:00:00',
    '2024-1-1T00:00:00Z',
  ],
  ...['2024-01-01T1:00:00Z', '2024-01-01T01:00:00,5Z', '2024-01-01T01:00:00.Z', '2024-01-01T00:00:00+24:00', ''],
  ...['2024-01-01T00:00:00+01:60', '2024-01-01T00:00:00+25:00', '2024-01-01T00:00:00+0100', '2024-01-00T00:00:00Z'],
];
const FORMAT_PARTS = [
  ...'YYYY YY MMMM MMM MM M DD D EEEE EEE hh h HH H AA aa mm m ss s ZZZZZ ZZZZ ZZZ Z'.split(' '),
  ...["'T'", "''", "'o''clock'", 'é', '$&'],
];
const BAD_DURATIONS = [
  '',
  '1',
  '1d',
  'h',
  '.s',
  '1h-1m',
  '1 h',
  '2562048h',
  '9223372036854775808ns',
  '+',
  '1e3s',
  '00',
];

/**
 * For each function, a maker of its arguments. Most are valid. `disguise` is given every value at every depth, and may
 * make it sensitive or unknown.
 */
export function collectionCalls(
  random: () => number,
  disguise = (text: string) => (random() < 0.03 ? `sensitive(${text})` : text),
): Record<string, () => string[]> {
  const below = (limit: number) => Math.floor(random() * limit);
  const pick = <T>(items: readonly T[]) => items[below(items.length)];
  const times = <T>(count: number, make: () => T) => Array.from({ length: count }, make);
  const some = <T>(most: number, make: () => T) => times(below(most + 1), make);
  const mostly =
    (usual: Make, rare: Make, chance = 0.06): Make =>
    () =>
      random() < chance ? rare() : usual();
  const oneOf = (texts: readonly (string | number)[]) => () => disguise(String(pick(texts)));
  const quoted = (make: Make) => () => disguise(`"${make()}"`);
  const from = (least: number, most: number) => () => disguise(String(least + below(most - least + 1)));

  const word = quoted(() => pick(WORDS));
  const small = oneOf(SMALL);
  const truth = oneOf(['true', 'true', 'false']);
  const nothing = oneOf(['null', 'null', 'tostring(null)', 'tolist(null)', 'tomap(null)']);
  const primitive = () => pick([word, word, small, truth])();
  const orNull = (make: Make) => mostly(make, () => disguise('null'));
  const brackets = (item: Make, count = below(5)) => `[${times(count, item).join(', ')}]`;
  const braces = (item: Make) =>
    `{ ${[...new Set(some(4, () => pick(KEYS)))].map((key) => `${key} = ${item()}`).join(', ')} }`;
  const sequence = (item: Make, forms = ['', '', 'tolist', 'toset'], count?: number) =>
    disguise(`${pick(forms)}(${brackets(item, count)})`);
  const ordered = (item: Make, count?: number) => sequence(item, random() < 0.03 ? ['toset'] : ['', 'tolist'], count);
  const mapping = (item: Make) => disguise(`${pick(['', 'tomap'])}(${braces(item)})`);
  const record = () => disguise(`{ id = ${word()}, size = ${small()} }`);
  const words = () => sequence(word, ['tolist'], below(3));
  const anything = (depth = 2): string => {
    const inner = () => anything(depth - 1);
    const nested = [() => disguise(brackets(inner, below(4))), () => disguise(braces(inner))];
    return pick([primitive, primitive, nothing, words, () => mapping(word), ...(depth > 0 ? nested : [])])();
  };
  /** A maker of items that mostly have one type. */
  const itemMaker = (): Make =>
    pick([word, word, orNull(word), small, orNull(small), primitive, record, words, () => ordered(small, 2), anything]);
  const numeric = oneOf(NUMBERS);
  const decimal = () => disguise(String((below(4000) - 400) / pick([1, 10, 100, 1000])));
  const place = mostly(from(0, 4), oneOf(['-1', '-7', '11', '0.5', '"1"', '1e30', '9007199254740993']), 0.25);
  const several = (least: number, make: (item: Make) => string) => () => {
    const item = itemMaker();
    return times(least + below(3), () => make(random() < 0.15 ? itemMaker() : item));
  };
  const withNeedle = (whole: (item: Make) => string) => () => {
    const item = itemMaker();
    const needle = item();
    return [whole(() => (random() < 0.3 ? needle : item())), needle];
  };

  const v4 = () => `${pick(ADDRESSES)}/${pick([0, 8, 12, 16, 16, 20, 24, 24, '024', 30, 32])}`;
  const v6 = () => `${pick(ADDRESSES_V6)}/${pick([0, 16, 48, 56, 64, 64, 96, 120, 128])}`;
  const prefix = quoted(
    mostly(
      () => pick([v4, v4, v6])(),
      () => pick(BAD_PREFIXES),
      0.12,
    ),
  );
  const two = (limit: number, least = 0) => String(least + below(limit)).padStart(2, '0');
  const day = () => `${pick(['2024', '2024', '1999', '1969', '0000', '0099', '9999'])}-${two(12, 1)}-${two(30, 1)}`;
  const clock = () => `${two(24)}:${two(60)}:${two(60)}${pick(['', '', '.5', '.9999999999'])}`;
  const zone = () => pick(['Z', 'Z', '+00:00', '-00:00', '+05:30', '-08:00', '-00:30', '+23:59']);
  const time = quoted(
    mostly(
      () => `${day()}T${clock()}${zone()}`,
      () => pick(BAD_TIMES),
      0.15,
    ),
  );
  const term = () =>
    pick(['1', '90', '0.5', '.25', '2.', '8760', '1.0000000001', '999999']) + pick('h h m s ms us µs ns'.split(' '));
  const formatPart = mostly(
    () => pick(FORMAT_PARTS) + pick(['', '-', ' ', ':']),
    () => pick(['Y', 'ZZ', 'x', 'A', "'", "'a''", 'EE', 'DDD']),
  );
  const each = (names: string, make: () => string[]) =>
    Object.fromEntries(names.split(' ').map((name) => [name, make]));

  const calls: Record<string, () => string[]> = {
    ...each('abs ceil floor signum', () => [numeric()]),
    ...each('min max', () => some(4, numeric)),
    log: () => [pick([numeric, decimal, oneOf([8, 1000, 1024, 243])])(), pick([numeric, oneOf([2, 3, 10])])()],
    // The last digit of a fractional power other than a square root depends on the processor.
    pow: () => [pick([numeric, decimal])(), pick([from(-8, 40), oneOf([0.5, -0.5, 1000, -1000])])()],
    parseint: () => [
      disguise(
        `"${pick(['', '', '', '-', '+'])}${some(pick([3, 3, 90]), () => pick([...pick(['01', '01', '0179', '01aFzZ_ .x'])])).join('')}"`,
      ),
      oneOf([2, 8, 10, 10, 16, 16, 36, 37, 62, 62, 63, 1, 2.5])(),
    ],
    sum: () => [sequence(mostly(numeric, anything))],
    ...each('alltrue anytrue', () => [sequence(mostly(truth, oneOf(['null', '"true"', '"0"', '1']), 0.15))]),
    chunklist: () => [sequence(itemMaker()), place()],
    coalesce: several(1, (item) => mostly(item, oneOf(['null', '""', 'tostring(null)']), 0.4)()),
    coalescelist: several(1, (item) => ordered(item, below(2))),
    ...each('compact sort', () => [sequence(mostly(pick([word, primitive]), () => 'null'))]),
    concat: several(1, (item) => ordered(item)),
    contains: withNeedle(sequence),
    index: withNeedle(ordered),
    ...each('distinct reverse tolist toset', () => [sequence(itemMaker())]),
    element: () => [ordered(itemMaker()), place()],
    flatten: () => [sequence(pick([anything, () => sequence(itemMaker())]), ['', '', '', 'tolist'])],
    ...each('keys values tomap', () => [mapping(itemMaker())]),
    length: () => [
      pick([quoted(() => some(5, () => pick(GRAPHEMES)).join('')), anything, () => sequence(itemMaker())])(),
    ],
    lookup: () => {
      const item = itemMaker();
      return [mapping(item), quoted(() => pick([...'aabbc1z']))(), ...times(pick([0, 1, 1, 1]), orNull(item))];
    },
    matchkeys: () => {
      const [count, key] = [below(5), itemMaker()];
      return [ordered(itemMaker(), count), ordered(key, count), sequence(mostly(key, primitive))];
    },
    merge: several(0, (item) => mostly(() => mapping(item), pick([nothing, () => '[]']), 0.1)()),
    one: () => [sequence(itemMaker(), undefined, pick([0, 1, 1, 1, 2]))],
    range: () => times(1 + below(3), oneOf([0, 1, 1, 2, 5, 10, -1, -4, 0.5, 0.1, 2.3, 1025])),
    ...each('setunion setintersection', several(1, sequence)),
    setsubtract: () => several(2, sequence)().slice(0, 2),
    setproduct: () => times(2 + below(2), () => sequence(itemMaker(), undefined, pick([0, 1, 1, 2, 2, 3]))),
    slice: () => [ordered(itemMaker(), 2 + below(4)), mostly(from(0, 2), place)(), place()],
    transpose: () => [mapping(orNull(() => sequence(orNull(word))))],
    zipmap: () => {
      const count = below(4);
      return [ordered(mostly(word, anything), count), ordered(itemMaker(), random() < 0.05 ? 1 : count)];
    },
    tobool: () => [pick([truth, quoted(() => pick(['true', 'false', '1', '0', 'True', 'yes']))])()],
    tonumber: () => [pick([numeric, quoted(() => pick(['1e3', '007', '.5', '5.', '+1', ' 1', '0x10', '1_0', '']))])()],
    tostring: () => [pick([numeric, primitive])()],
    ...each('sensitive nonsensitive issensitive ephemeralasnull', () => [
      pick([anything(), `sensitive(${anything()})`, `[sensitive(${word()})]`]),
    ]),
    ...each('list map', () => some(2, word)),
    cidrcontains: () => {
      const [whole, addresses] = pick([[v4, ADDRESSES] as const, [v6, ADDRESSES_V6] as const]);
      return [mostly(quoted(whole), prefix)(), pick([quoted(whole), quoted(() => pick(addresses)), prefix])()];
    },
    cidrhost: () => [prefix(), pick([from(-5, 20), oneOf([255, 256, -256, -257, 65536, 4294967296, 1.5])])()],
    cidrnetmask: () => [prefix()],
    cidrsubnet: () => [
      prefix(),
      oneOf([0, 1, 4, 4, 8, 8, 8, 16, 40, 64, 0.5])(),
      oneOf([0, 0, 1, 2, 15, 16, 255, 256, 0.5])(),
    ],
    cidrsubnets: () => [prefix(), ...some(5, mostly(from(1, 8), oneOf([0, -1, 32, 33, 1.5])))],
    formatdate: () => [quoted(() => some(6, formatPart).join(''))(), time()],
    timeadd: () => [
      time(),
      quoted(
        mostly(
          () => pick(['', '-', '+']) + (some(3, term).join('') || '0'),
          () => pick(BAD_DURATIONS),
          0.15,
        ),
      )(),
    ],
    timecmp: () =>
      pick([
        [time(), time()],
        times(
          2,
          quoted(() => `2024-01-01T0${below(2)}:00:00${pick(['Z', '+01:00', '.000000001Z'])}`),
        ),
      ]),
  };
  const spoiled = (args: string[]) => args.map((argument) => (random() < 0.03 ? anything() : argument));
  return Object.fromEntries(Object.entries(calls).map(([name, make]) => [name, () => spoiled(make())]));
}
