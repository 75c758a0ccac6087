// How long the built `pawl validate` takes, from the start of its process. Usage: npm run bench:validate -- [FOLDER…]
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildCli } from '../../scripts/build.ts';
import { generatedProject } from './validate-project.ts';

const RUNS = 5;
const PROBE = `process.on('exit', () => require('node:fs').writeSync(3, JSON.stringify(process.resourceUsage())));`;

const scratch = mkdtempSync(join(tmpdir(), 'pawl-validate-'));

function sample(command: string, cwd: string) {
  const args = ['--require', join(scratch, 'probe.cjs'), command, 'validate', '--skip-provisioners', '--json'];
  const start = performance.now();
  const { status, output } = spawnSync(process.execPath, args, { cwd, stdio: Array(4).fill('pipe'), encoding: 'utf8' });
  const ms = performance.now() - start;
  if (!output?.[3]) throw new Error(`Cannot run pawl validate in ${cwd}\n${output?.[2] ?? ''}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(output[3]);
  return {
    ms,
    cpuMs: (userCPUTime + systemCPUTime) / 1000,
    mb: maxRSS / 1024,
    status,
    said: `${output[1]}${output[2]}`,
  };
}

function row(command: string, name: string, folder: string, mustBeValid: boolean): void {
  const samples = Array.from({ length: RUNS }, () => sample(command, folder));
  const refused = samples.find(({ status }) => status !== 0);
  if (refused && mustBeValid) throw new Error(`${name} is refused: ${refused.said}`);
  const median = (key: 'ms' | 'cpuMs' | 'mb') =>
    Math.round(samples.map((it) => it[key]).sort((a, b) => a - b)[RUNS >> 1]);
  const figures = `${median('ms')} ms | ${median('cpuMs')} ms | ${median('mb')} MB`;
  console.log(`| ${name} | ${figures} | ${refused ? 'refused' : 'valid'} |`);
}

try {
  writeFileSync(join(scratch, 'probe.cjs'), PROBE);
  const { command } = await buildCli({ folder: fileURLToPath(new URL('../../dist', import.meta.url)) });
  const machine = `${cpus().length} x ${cpus()[0]?.model}, load ${loadavg()[0]?.toFixed(1)}`;
  console.log(`Median of ${RUNS} new processes. Node ${process.versions.node}, ${machine}.\n`);
  console.log('| Project | Time | CPU time | Peak memory | Result |\n| --- | --- | --- | --- | --- |');
  const generated = [
    ['Empty', { 'main.tf': '' }],
    ['Generated', generatedProject(1)],
    ['Ten times that', generatedProject(10)],
  ] as const;
  for (const [name, files] of generated) {
    for (const [file, text] of Object.entries(files)) {
      mkdirSync(dirname(join(scratch, name, file)), { recursive: true });
      writeFileSync(join(scratch, name, file), text);
    }
    const lines = Object.values(files).join('').split('\n').length - 1;
    row(command, `${name}, ${lines} lines`, join(scratch, name), true);
  }
  for (const folder of process.argv.slice(2)) row(command, folder, resolve(process.env.INIT_CWD ?? '.', folder), false);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
