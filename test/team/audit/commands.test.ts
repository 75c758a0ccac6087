import { expect, test } from 'vitest';
import { render } from '../../../cli/terminal/text.ts';
import { stackListLines } from '../../../cli/views/stack-list.ts';
import { cliRig, volumes } from '../../support/cli-rig.ts';

test('pawl audit lists, filters and pages', async () => {
  const { pawl, apply } = await cliRig();
  expect((await pawl('audit')).stdout).toMatch(/has no entries/);
  await apply(volumes(30));
  await apply(volumes(30, { size: 2 }));
  const { stdout } = await pawl('audit', 'web', '--limit', '2');
  expect(stdout).toMatch(/stack.apply done {2}web revision 2\n.*30 to update\n.*and 25 more/s);
  const [, after] = /--after (\S+)/.exec(stdout);
  expect((await pawl('audit', '--after', after, '--json')).json.entries).toMatchObject([
    { revision: 1, outcome: 'done' },
    { revision: 1, outcome: 'accepted' },
  ]);
  const whole = await pawl('audit', '--changes', '--since', '1h', '--type', 'stack.apply', '--limit', 'all');
  expect(whole.stdout.match(/size: 1 → 2/g)).toHaveLength(30);
  for (const filter of ['--until=2020-01-01', '--actor=nobody', 'other'])
    expect((await pawl('audit', filter, '--json')).json).toEqual({ entries: [] });
  expect(await pawl('audit', '--since', 'lately')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/--since/),
  });
});

test('the list of stacks fits 80 columns, and cuts no name', () => {
  const now = Date.UTC(2030, 0, 1);
  const usual = { phase: 'ready', revision: 1, outputs: {}, size: 3, owner: 'ana' } as const;
  const long = 'preview-of-a-branch-with-a-very-long-name-indeed-1234';
  const lines = stackListLines(
    [
      { ...usual, stack: long, owner: `ci (for ${'somebody'.repeat(8)})`, expires_at: '2030-01-01T02:00:00Z' },
      { ...usual, stack: 'shop', size: 5000, drifted: { found_at: '2030-01-01T00:00:00Z', total: 2, resources: {} } },
      { ...usual, stack: 'wrong', phase: 'failed', failure: `data: ${'The quota is used up. '.repeat(5)}Ask.` },
      { stack: 'earlier', phase: 'ready', revision: 9, outputs: {} },
    ],
    now,
    80,
  ).map((line) => render(line, false));
  expect(Math.max(...lines.map((line) => [...line].length))).toBeLessThanOrEqual(80);
  expect(lines.join('\n')).toMatch(
    /1234\n +ready +3 +ci \(for some.*… +in 2h 00m\n! shop +drifted +5,000 +ana\n +Drift in 2 resources, found 2030.*data: The quota.*Ask\.\n✓ earlier +ready +- +-$/s,
  );
});
