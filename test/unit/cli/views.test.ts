import { expect, test } from 'vitest';
import { clip, columns, escapeHidden, type Line, red, render } from '../../../cli/terminal/text.ts';
import { changeLines, noteLines } from '../../../cli/views/plan.ts';
import { Progress } from '../../../cli/views/progress.ts';
import { outputLines } from '../../../cli/views/status.ts';
import { historyLines } from '../../../cli/views/timeline.ts';
import { showDuration } from '../../../cli/views/words.ts';

const plain = (lines: Line[]) => lines.map((line) => render(line, false));

test('text brings no escape sequence or line of its own', () => {
  expect(render(['a\x1b[2J\n', red('b\x9b\r\u202e')], true)).toBe('a\\u001b[2J \x1b[31mb\\u009b\\u000d\\u202e\x1b[0m');
});

test('hidden characters in JSON are spelt out, and read back the same', () => {
  const text = 'a\x7f\x9b\u202e\u{e0041}é';
  const json = escapeHidden(JSON.stringify(text));
  expect([json, JSON.parse(json)]).toEqual(['"a\\u007f\\u009b\\u202e\\udb40\\udc41é"', text]);
});

test('columns line up whatever the colour, and a long line is cut to fit', () => {
  const rows = [
    [red('a'), '', 'x'],
    ['long', '', 'y'],
  ];
  expect(plain(columns(rows))).toEqual(['  a     x', '  long  y']);
  expect(plain([clip([red('abc'), 'def'], 5), clip('abcde', 5)])).toEqual(['abcd…', 'abcde']);
});

test.each([
  [-5, '0.0s'],
  [1234, '1.2s'],
  [59_990, '1m 00s'],
  [3_725_000, '1h 02m'],
  [90_000_000, '1d 01h'],
])('%d ms is %s', (ms, shown) => {
  expect(showDuration(ms)).toBe(shown);
});

test('a plan joins instances only while they are alike and in a row', async () => {
  const create = (index: number, size: number) => ({
    resource: `data[${index}]`,
    kind: 'a.b',
    action: 'create' as const,
    fields: [{ field: 'size', to: size }],
  });
  const heads = plain(await changeLines([create(0, 1), create(1, 1), create(2, 9), create(4, 9)])).join('\n');
  expect(heads.match(/data\S+/g)).toEqual(['data[0…1]', 'data[2]', 'data[4]']);
});

test('a timeline draws each phase in proportion', () => {
  const entry = (seconds: number, phase: string, resource?: string, note = '') => ({
    at: seconds * 1000,
    revision: 1,
    phase,
    resource,
    note,
  });
  const entries = [
    { ...entry(0, 'working', undefined, 'pawl.stack.apply'), actor: 'pipeline' },
    entry(0, 'creating', 'disk'),
    entry(0, 'ready', 'same'),
    entry(6, 'ready', 'disk'),
    entry(6, 'updating', 'box'),
    entry(10, 'failed', 'box', 'No room'),
    entry(10, 'failed'),
  ];
  expect(plain(historyLines(entries, { now: 99_000, width: 60, steps: false }))).toEqual([
    '✗ 1  pawl.stack.apply  failed after 10.0s  1970-01-01 00:00:00 UTC, by pipeline',
    '    disk  ████████████          creating 6.0s',
    '    box   ············▓▓▓▓▓▓▓▓  waiting 6.0s, updating 4.0s',
    '          0s             10.0s',
    '    ✗ box: No room',
  ]);
});

test('an output of several lines keeps them', () => {
  expect(plain(outputLines({ hosts: 'a\r\nb\n', n: 1 })).slice(2)).toEqual(['  hosts  a', '         b', '  n      1']);
});

test('an output that may wait for a later round is not called removed', async () => {
  const line = async (deferred) => plain(await noteLines({ changed_outputs: ['ids'], deferred }))[1];
  expect([await line([]), await line(['a.b'])]).toEqual(['  ids  (removed)', '  ids  (left for a later round)']);
});

test.each([
  [80, 'module.node["db"].op…e_attach_v2.data[1]'],
  [140, 'module.node["db"].openstack_compute_volume_attach_v2.data[1]'],
])('progress in %d columns keeps both ends of an address', (width, shown) => {
  const said = [];
  const progress = new Progress({ isLive: true, size: { width, height: 20 }, say: (...it) => said.push(...it) }, 0);
  const name = 'module.node["db"].openstack_compute_volume_attach_v2.data[1]';
  progress.update([{ name, kind: 'openstack.volume', phase: 'ready', note: '', steps: [], ended: 1 }]);
  progress.finish(1);
  expect(plain(said)[0]).toContain(` ${shown} `);
});
