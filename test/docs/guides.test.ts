import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { readPage } from './markdown.ts';
import { countInCloud, paste, patternOf, type Shell, withPawlOnPath } from './paste.ts';
import { PATIENCE_MS, simulatedShell } from './simulated-shell.ts';

const timeout = 5 * PATIENCE_MS;

/** Saves each file of a page and runs its commands, from top to bottom. One that shows no output must succeed. */
async function follow(path: string): Promise<Shell> {
  const shell = await withPawlOnPath(await simulatedShell());
  const { blocks } = readPage(path);
  for (const [index, { at, language, text }] of blocks.entries()) {
    if (language === 'text') expect(blocks[index - 1].language, at).toBe('sh');
    else if (language === 'sh') {
      const shown = blocks[index + 1]?.language === 'text' ? blocks[index + 1].text : 'all succeeded';
      expect(await paste(`set -e\n${text}echo all succeeded\n`, shell), at).toMatch(patternOf(shown));
    } else {
      const file = join(shell.home, /^# (\S+)\n/.exec(text)[1]);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, text);
    }
  }
  return shell;
}

test('the guide to environments prints what it shows, and leaves nothing', { timeout }, async () => {
  expect(await countInCloud(await follow('docs/environments.md'))).toEqual({ servers: 0, volumes: 0 });
});

test("the guide to previews works, and its workflow takes a request's words as text", { timeout }, async () => {
  const shell = await follow('docs/previews.md');
  const read = (name: string) => readFileSync(join(shell.home, name), 'utf8');
  const workflow = parse(read('.github/workflows/preview.yaml'));
  // It stands in for GitHub's command, and keeps the comment.
  writeFileSync(join(shell.home, 'bin/gh'), '#!/bin/sh\ncp "$5" "comment-$3.md"\n', { mode: 0o755 });
  const title = '"; $(echo ran) `echo ran` ${file("preview.yaml")} @team <b> | \' --yes';
  const request = { number: '7', 'head.sha': '4f2a', 'head.ref': 'fix/$(echo)"x', title };
  const given = Object.entries(workflow.env).map(([name, it]) => [name, request[/pull_request\.(\S+)/.exec(it)[1]]]);
  const env = { ...shell.env, ...Object.fromEntries(given), RUNNER_TEMP: shell.home };
  const runJob = async (name: string) => {
    const { run } = workflow.jobs[name].steps.at(-1);
    expect(run).not.toContain('${{');
    expect(await paste(`set -eo pipefail\n${run}\necho succeeded\n`, { ...shell, env })).toMatch(/^succeeded$/m);
  };

  await runJob('apply');
  expect(read('comment-7.md')).toMatch(/^### Plan for `preview-7`: 1 to create\n/);
  expect(read('comment-7.md')).toContain(`content: ${JSON.stringify(request['head.ref'])}`);
  expect(await paste('pawl output --raw preview-7 title\n', shell)).toBe(title);
  expect(JSON.parse(await paste('pawl status preview-7 --json\n', shell)).expires_at).toBeDefined();
  expect(await countInCloud(shell)).toEqual({ servers: 1, volumes: 0 });
  await runJob('destroy');
  expect(await countInCloud(shell)).toEqual({ servers: 0, volumes: 0 });
});
