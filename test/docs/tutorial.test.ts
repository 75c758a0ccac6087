import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readPage } from './markdown.ts';
import { countInCloud, paste, patternOf, withPawlOnPath } from './paste.ts';
import { PATIENCE_MS, simulatedShell } from './simulated-shell.ts';

test('the tutorial prints what it shows, doubles nothing and leaves nothing', {
  timeout: 5 * PATIENCE_MS,
}, async () => {
  const [install, simulate, ...blocks] = readPage('docs/tutorial.md').blocks;
  expect([install.text, simulate.text]).toEqual(['npm install\nnpm link\n', 'pawl simulate\n']);
  const shell = await withPawlOnPath(await simulatedShell());

  while (blocks.length > 0) {
    const [commands, shown] = blocks.splice(0, 2);
    expect([commands.language, shown.language], commands.at).toEqual(['sh', 'text']);
    if (blocks.length === 0) expect(await countInCloud(shell)).toEqual({ servers: 1, volumes: 5 });
    expect(await paste(commands.text, shell), commands.at).toMatch(patternOf(shown.text));
  }

  expect(readFileSync(join(shell.home, 'serve.log'), 'utf8')).toContain('pawl.stack.expiring');
  expect(await countInCloud(shell)).toEqual({ servers: 0, volumes: 0 });
});
