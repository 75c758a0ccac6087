import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { render } from '../../../cli/terminal/text.ts';
import { planMarkdown } from '../../../cli/views/markdown.ts';
import { changeLines, planLines } from '../../../cli/views/plan.ts';
import { Aligner } from '../../../shared/service/plans/alignment.ts';
import { seeded } from '../../support/memory.ts';

const update = (fields, more = {}) => ({ resource: 'box', kind: 'a.b', action: 'update', fields, ...more });
const planOf = (changes, more = {}) => ({ stack: 'web', revision: 1, changes, problems: [], refusals: [], ...more });
const plain = (lines) => lines.map((line) => render(line, false));
const shown = async (from, to, more = {}) =>
  plain(await changeLines([update([{ field: 'f', from, to, ...more }])]))
    .slice(1)
    .map((line) => line.slice(6).replace(/(?<=^\S+) {2,}/, ' '));
const numbered = (count: number, word = 'line') => Array.from({ length: count }, (_, at) => `${word} ${at}`);
const rule = (port, cidr = '10.0.0.0/8') => ({ port, cidr });

test.each([
  [
    'a map',
    { a: '1', b: '2', c: '3' },
    { a: '1', b: '9', 'x y': '4' },
    ['f.b "2" → "9"', 'f["x y"]  + "4"', 'f.c - "3"'],
  ],
  [
    'an item put in front',
    [rule(80), rule(443)],
    [rule(22), rule(80), rule(443)],
    ['f[0] + { port: 22, cidr: "10.0.0.0/8" }'],
  ],
  [
    'an item removed beside one that is edited',
    [
      { ...rule(22), on: true },
      { ...rule(80), on: true },
    ],
    [{ ...rule(80), on: false }],
    ['f[0] - { port: 22, cidr: "10.0.0.0/8", on: true }', 'f[0].on true → false'],
  ],
  ['plain items', ['a', 'b', 'c'], ['c', 'a', 'd'], ['f[1] - "b"', 'f[2] + "d"', 'f is in another order']],
  ['a key that every object inherits', {}, { constructor: 'x' }, ['f.constructor + "x"']],
  ['what is sensitive', '(sensitive)', '(sensitive)', ['f (sensitive) → (sensitive)']],
  ['line ends', 'a\nb\n', 'a\r\nb\r\n', ['f only its line ends or its encoding change']],
  ['blanks', 'a\n\tb', 'a \n\tb', ['f 1 line removed, 1 line added', '- │ a', '+ │ a·', '  │ ⇥b']],
  ['a word that is base64 by chance', 'abcdabcdabcdabcd', 'x', ['f "abcdabcdabcdabcd" → "x"']],
])('only what changes is shown of %s', async (_, from, to, lines) => {
  expect(await shown(from, to)).toEqual(lines);
});

test('what only the cloud has is not shown as removed, unless nothing else differs', async () => {
  const had = [{ name: 'a', mac: 'm' }];
  expect(await shown(had, [{ name: 'a' }, { name: 'b' }], { unmanaged: ['mac'] })).toEqual(['f[1] + { name: "b" }']);
  expect(await shown(had, [{ name: 'a' }], { unmanaged: ['mac'] })).toEqual(['f[0].mac - "m"']);
});

test('two long values are shown from where they part', async () => {
  expect(await shown(`${'k '.repeat(200)}old`, `${'k '.repeat(200)}new`)).toEqual([
    expect.stringMatching(/old" → ….*new"$/),
  ]);
});

test.each([
  ['', (text) => text],
  [' (decoded from base64)', (text) => Buffer.from(text).toString('base64')],
  [' (decoded from gzip and base64)', (text) => gzipSync(text).toString('base64')],
])('a text%s gets a line diff with context', async (note, encode) => {
  const before = numbered(30);
  expect(await shown(encode(before.join('\n')), encode(before.with(10, 'edited').join('\n')))).toEqual([
    `f 1 line removed, 1 line added${note}`,
    '  ┆ 7 lines the same',
    ...[7, 8, 9].map((at) => `  │ line ${at}`),
    '- │ line 10',
    '+ │ edited',
    ...[11, 12, 13].map((at) => `  │ line ${at}`),
    '  ┆ 16 lines the same',
  ]);
});

test('a text that unpacks to too much is left as it is', async () => {
  const packed = gzipSync('a\n'.repeat(2 ** 20)).toString('base64');
  expect(await shown('', packed)).toEqual([expect.stringMatching(/^f "" → "H4sI/)]);
});

test('an alignment accounts for every item of both sides, past its bound too', async () => {
  const random = seeded(1);
  for (const length of [...Array(40).fill(12), 2500]) {
    const side = () =>
      Array.from({ length: Math.ceil(length * (0.5 + random())) }, () => `${Math.floor(random() * 9)}`);
    const [before, after] = [side(), side()];
    const stretches = await new Aligner().align(before, after);
    expect(stretches.flatMap((it) => it.before)).toEqual([...before.keys()]);
    expect(stretches.flatMap((it) => it.after)).toEqual([...after.keys()]);
    for (const it of stretches.filter(({ isSame }) => isSame))
      expect(it.before.map((at) => before[at])).toEqual(it.after.map((at) => after[at]));
    if (length > 12) expect(stretches.filter(({ isSame }) => !isSame)).toHaveLength(1);
  }
});

test('a plan tells the order of a replacement, an edit once, and outputs that are not known yet', async () => {
  const fields = [{ field: 'user_data', from: 'a\nb', to: 'a\nc', replaces: true }];
  const replace = (resource, creates_first) => update(fields, { resource, action: 'replace', creates_first });
  const outputs = { outputs: { n: 2 }, changed_outputs: ['n'], unknown_outputs: ['ip'], previous_outputs: { n: 1 } };
  expect(plain(await planLines(planOf([replace('one', true), replace('two', undefined)], outputs)))).toEqual([
    '  ± one  replace  a.b',
    '      the new one is created first',
    '      user_data  1 line removed, 1 line added  forces replacement',
    '        │ a',
    '      - │ b',
    '      + │ c',
    '  ± two  replace  a.b',
    '      the old one is deleted first',
    '      user_data  as for one  forces replacement',
    '',
    'Outputs that change',
    '  n   1 → 2',
    '  ip  (known after apply)',
    '',
    'web: 2 to replace',
  ]);
});

/** What is left once the code is taken out, by CommonMark's rules for fences and spans. */
function outsideCode(markdown: string) {
  let fence: string | undefined;
  const prose = markdown.split('\n').filter((line) => {
    const wasOpen = fence;
    if (!fence) fence = /^ {0,3}(`{3,})[^`]*$/.exec(line)?.[1];
    else if (new RegExp(`^ {0,3}${fence}\`* *$`).test(line)) fence = undefined;
    return !wasOpen && !fence;
  });
  expect(fence).toBeUndefined();
  return prose.map((line) => line.replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, 'CODE')).join('\n');
}

test('a comment makes loss and restarts plain, and folds the details', async () => {
  const changes = [
    update([{ field: 'flavor', from: 's', to: 'm' }], { disruption: 'restart' }),
    update([], { resource: 'data', action: 'delete', destroys_data: true }),
  ];
  const rollouts = [{ block: 'node', batch: 1, order: ['node[0]', 'node[1]'] }];
  const markdown = await planMarkdown(planOf(changes, { rollouts, targets: ['box'] }));
  expect(markdown).toMatch(/^### Partial plan for `web`: 1 to update, 1 to delete\n/);
  expect(markdown).toContain('> [!CAUTION]\n> **Data is lost: 1 resource**\n> - `data`: delete\n');
  expect(markdown).toContain('> **Stopped or restarted: 1 resource**\n> - `box`: restart\n');
  expect(markdown.match(/node, one at a time: node\[0\], node\[1\]/g)).toHaveLength(1);
  expect(markdown).toContain('<details><summary>2 changes</summary>\n\n```diff\n-   data');
  expect(markdown).toContain('**It is limited to these targets**\n\n```text\nbox\n```');
  expect(markdown).not.toContain('Left out');
});

test.each(['`', '```', '`'.repeat(150), '\n```\n', '` @all `', '</details><img src=x>', '| a |', '\x1b[2J\r\u202e'])(
  'in a comment, %j stays text',
  async (odd) => {
    const text = `${odd}@USER${odd}`;
    const fields = [
      { field: 'text', from: 'a\nb', to: `${odd}\n${text}` },
      { field: 'map', from: {}, to: { [text]: text } },
    ];
    const said = [text, odd].map((message) => ({ resource: '', code: 'invalid', message }));
    const change = update(fields, { resource: text, action: 'replace', destroys_data: true, reason: text, id: text });
    const notes = {
      problems: said,
      refusals: said,
      warnings: said,
      deferred: [odd],
      targets: [odd, text],
      changed_outputs: [text],
    };
    const markdown = await planMarkdown(planOf([change], { ...notes, outputs: { [text]: text } }));
    expect(markdown).toContain('@USER');
    expect(outsideCode(markdown)).not.toMatch(/@|img|\||`/);
    expect(markdown.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Cf}]/u);
  },
);

test('a comment fits its limit, keeps what does most harm, and says what it leaves out', async () => {
  const long = update([{ field: 'text', from: 'a\nb', to: numbered(2500, 'é'.repeat(20)).join('\n') }]);
  const loss = update([], { resource: 'last', action: 'delete', destroys_data: true });
  const few = await planMarkdown(planOf([long, loss]));
  expect(few).toContain('Left out to fit a comment: some details of 1 change.');
  expect(Buffer.byteLength(few)).toBeGreaterThan(60_000);

  const creates = numbered(800, 'n'.repeat(70)).map((resource) => update([], { resource, action: 'create' }));
  const warnings = numbered(400, 'w'.repeat(50)).map((message) => ({ resource: '', code: 'invalid', message }));
  const many = await planMarkdown(planOf([...creates, long, loss], { warnings, problems: warnings }));
  const omitted = 800 - many.match(/^\+ .* create/gm).length;
  expect(many).toContain(`comment: ${omitted} changes, and some details of 1 other, and some outputs or warnings.`);
  expect(many).toMatch(/```diff\n- +last/);
  for (const markdown of [few, many]) expect(Buffer.byteLength(markdown)).toBeLessThan(65_000);
});
