// Only Terraform's folders, states and expressions may cost the time that its code takes to load.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import type { Metafile } from 'esbuild';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { buildCli } from '../../scripts/build.ts';
import { bundleAws } from '../../scripts/bundle-aws.ts';
import { bundleGcp } from '../../scripts/bundle-gcp.ts';

const ROOT = resolve(import.meta.dirname, '../..');
const TERRAFORM = /^shared\/(language|config\/terraform)\//;
const COMPUTE = 'shared/engine/resource/compute.ts';
/** What is imported only once there is a folder, a state or an expression. */
const ON_DEMAND = [
  COMPUTE,
  'shared/config/manifest/expressions/evaluator.ts',
  'shared/providers/builtin/templates/render.ts',
  'shared/config/terraform/state/locate.ts',
  'shared/service/state-import.ts',
  'cli/commands/init.ts',
  'cli/request/terraform.ts',
  'cli/folder/',
];

const scratch = mkdtempSync(join(tmpdir(), 'pawl-loading-'));
writeFileSync(join(scratch, 'package.json'), '{ "type": "module" }');
symlinkSync(join(ROOT, 'node_modules'), join(scratch, 'node_modules'));
afterAll(() => rmSync(scratch, { recursive: true }));

function chunkOf({ outputs }: Metafile, source: string) {
  const found = Object.keys(outputs).find((path) => outputs[path]?.entryPoint === source);
  if (!found) throw new Error(`${source} is not a chunk of its own`);
  return found;
}

/** The sources in every chunk that can be loaded from `entry`, at once or later, but for those that are on demand. */
function sourcesReached(metafile: Metafile, entry: string) {
  const { outputs } = metafile;
  const chunks = new Set([chunkOf(metafile, entry)]);
  for (const chunk of chunks) {
    for (const { path, kind, external } of outputs[chunk]?.imports ?? []) {
      const isOnDemand = kind === 'dynamic-import' && ON_DEMAND.some((it) => outputs[path]?.entryPoint?.startsWith(it));
      if (!external && !isOnDemand) chunks.add(path);
    }
  }
  return [...chunks].flatMap((chunk) => Object.keys(outputs[chunk]?.inputs ?? {}));
}

describe.each([
  ['AWS', ['infra/aws/lambda.ts'], () => bundleAws(join(scratch, 'aws'))],
  ['Google Cloud', ['infra/gcp/main.ts'], async () => (await bundleGcp(scratch)).metafile],
  [
    'the package',
    ['cli/main.ts', 'client/index.ts'],
    async () => (await buildCli({ folder: join(scratch, 'dist') })).metafile,
  ],
])('the bundle for %s', (_, entries, bundle) => {
  let metafile: Metafile;
  beforeAll(async () => {
    metafile = await bundle();
  });

  it.each(entries)("loads none of Terraform's code from %s, but on demand", (entry) => {
    const sources = sourcesReached(metafile, entry);
    expect(sources).toContain('functions/intake.ts');
    // The client's validateEvent is synchronous, so it cannot wait for the language.
    const isNeeded = (source: string) => entry === 'client/index.ts' && source.startsWith('shared/language/');
    expect(sources.filter((source) => TERRAFORM.test(source) && !isNeeded(source))).toEqual([]);
  });

  it('loads the language for an expression', async () => {
    expect(sourcesReached(metafile, COMPUTE)).toContain('shared/language/evaluate/evaluate.ts');
    const script = `
      const { compute } = await import(process.argv[1]);
      const text = { value: '[md5(input[0]), regex("[a-z]+", input[0]), yamldecode("[1]"), cidrhost("10.0.0.0/8", 2)]' };
      const { value } = compute('name', text, [{ value: 'abc' }], { seed: '', now: 0, account: {} });
      console.log(JSON.stringify(value));`;
    const chunk = pathToFileURL(resolve(ROOT, chunkOf(metafile, COMPUTE))).href;
    const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script, chunk]);
    expect(JSON.parse(stdout)).toEqual(['900150983cd24fb0d6963f7d28e17f72', 'abc', [1], '10.0.0.2']);
  });

  it('has only the parts of zod that are used', () => {
    const sources = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.entries(inputs));
    const kept = sources.filter(([, { bytesInOutput }]) => bytesInOutput > 1000).map(([path]) => path);
    expect(kept.filter((path) => /\/zod\/v4\/core\/(schemas|compile)\.js$/.test(path))).toEqual([
      expect.stringMatching(/schemas\.js$/),
    ]);
  });
});
