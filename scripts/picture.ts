import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { buildCli } from './build.ts';
import { toSvg } from './picture/svg.ts';

// Draws docs/images/demo.svg from what a terminal shows after a run of the demo. The terminal is tmux.

const [COLUMNS, ROWS] = [100, 120];
const ENDED = /^ended with (\d+)/m;

const folder = mkdtempSync(join(tmpdir(), 'pawl-picture-'));
const tmux = (...args: string[]): string =>
  execFileSync('tmux', ['-u', '-f', '/dev/null', '-S', join(folder, 'socket'), ...args], { encoding: 'utf8' });

async function screenAfterDemo(): Promise<string> {
  const { command: pawl } = await buildCli({
    folder: fileURLToPath(new URL('../.tools/cli', import.meta.url)),
    pinned: true,
  });
  const script = 'unset NO_COLOR; "$0" "$1" demo; echo "ended with $?"; read key';
  tmux('new-session', '-d', '-x', `${COLUMNS}`, '-y', `${ROWS}`, 'sh', '-c', script, process.execPath, pawl);
  try {
    while (!ENDED.test(tmux('capture-pane', '-p'))) await sleep(500);
    const plain = tmux('capture-pane', '-p');
    if (ENDED.exec(plain)?.[1] !== '0') throw new Error(`The demo failed:\n${plain}`);
    return tmux('capture-pane', '-p', '-e');
  } finally {
    tmux('kill-server');
  }
}

try {
  const lines = (await screenAfterDemo()).split('\n');
  // The kill and the recovery, without the manifest before them or the removal after.
  const from = lines.findIndex((line) => line.includes('pawl apply'));
  const to = lines.findIndex((line) => line.includes('4/4'));
  if (from < 0 || to < from) throw new Error('The demo no longer has the lines between which the picture is cut');
  writeFileSync(
    new URL('../docs/images/demo.svg', import.meta.url),
    toSvg(lines, { from, to: to - 1, columns: COLUMNS }),
  );
} finally {
  rmSync(folder, { recursive: true, force: true });
}
