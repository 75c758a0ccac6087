// Bundle size, load time and resident memory for each platform. Usage: npm run bench:cold-start -- [RUNS]
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { bundleAws } from '../../scripts/bundle-aws.ts';
import { bundleGcp } from '../../scripts/bundle-gcp.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const runs = Number(process.argv[2] ?? 11);
if (!Number.isInteger(runs) || runs < 1) throw new Error(`RUNS must be a whole number above 0, not ${process.argv[2]}`);

const PROBE = `
const [start, cpu] = [performance.now(), process.cpuUsage()];
if (process.argv[1]) await import(process.argv[1]);
const { user, system } = process.cpuUsage(cpu);
console.log(JSON.stringify({ ms: performance.now() - start, cpuMs: (user + system) / 1000, mb: process.memoryUsage.rss() / 2 ** 20 }));
`;

// Loading calls nobody. Should that change, these keep it on this machine.
const env = {
  AWS_REGION: 'us-east-1',
  AWS_ACCESS_KEY_ID: 'test',
  AWS_SECRET_ACCESS_KEY: 'test',
  AWS_ENDPOINT_URL: 'http://127.0.0.1:1',
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  METADATA_SERVER_DETECTION: 'none',
};

function row(name: string, folder?: string, entry = '', handler = '') {
  const files = folder ? readdirSync(folder).map((file) => readFileSync(join(folder, file))) : [];
  const kb = (sizes: Buffer[]) => `${Math.round(sizes.reduce((sum, { length }) => sum + length, 0) / 1024)} KB`;
  const args = ['--input-type=module', '-e', PROBE, folder ? pathToFileURL(join(folder, entry)).href : ''];
  const options = { env: { ...env, _HANDLER: `lambda.${handler}` } };
  const samples = Array.from({ length: runs }, () => JSON.parse(`${execFileSync(process.execPath, args, options)}`));
  const median = (key: string) => Math.round(samples.map((sample) => sample[key]).sort((a, b) => a - b)[runs >> 1]);
  const figures = [kb(files), kb(files.map((file) => gzipSync(file))), `${median('ms')} ms`, `${median('cpuMs')} ms`];
  console.log(`| ${name} | ${figures.join(' | ')} | ${median('mb')} MB |`);
}

const scratch = mkdtempSync(join(tmpdir(), 'pawl-cold-start-'));
try {
  const aws = join(scratch, 'aws');
  await bundleAws(aws);
  const gcp = await bundleGcp(scratch);
  // Google installs the functions framework beside the bundle, and it counts towards the load.
  symlinkSync(join(ROOT, 'node_modules'), join(gcp.source, '../node_modules'));

  const machine = `${cpus().length} x ${cpus()[0]?.model}, load ${loadavg()[0]?.toFixed(1)}`;
  console.log(`Median of ${runs} new processes. Node ${process.versions.node}, ${machine}.\n`);
  console.log('| Bundle | Size | Zipped | Load | CPU time | Resident |\n| --- | --- | --- | --- | --- | --- |');
  row('AWS, a step', aws, 'lambda.mjs', 'create');
  row('AWS, intake', aws, 'lambda.mjs', 'intake');
  row('AWS, HTTP', aws, 'lambda.mjs', 'http');
  row('Google Cloud, a step', gcp.source, 'index.js');
  row('Node alone');
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
