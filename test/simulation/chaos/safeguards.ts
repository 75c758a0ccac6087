import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';

/** Each safeguard, with the expressions that make it and the values that take it out. Only a copy is built so. */
export const SAFEGUARDS: Record<string, [file: string, expression: RegExp, value: string][]> = {
  intent: [['functions/create.ts', /record\.pendingCreates(?=\.push\()/, '[]']],
  'token-lookup': [['shared/engine/resource/pending-creates.ts', /await madeBy\(step, pending\)/, '[]']],
  'settle-window': [['shared/engine/resource/pending-creates.ts', /now >= pending\.settleAt/, 'true']],
  'mark-check': [
    ['shared/engine/resource/pending-creates.ts', /(?<=const bearsMark =)[^;]+/, 'true'],
    ['shared/engine/resource/teardown.ts', /(?<=const needsMark =)[^;]+/, 'false'],
  ],
  'sequence-number': [['shared/engine/resource/reconcile.ts', /(?<=return )seq === record\.seq/, 'true']],
  comparison: [['shared/engine/plan/diff.ts', /\[moved, \.\.\.found\]/, '[]']],
  lease: [['shared/engine/resource/reconcile.ts', /(?<=if \()lease(?= && )/, 'false']],
  'look-for-marks': [['shared/engine/resource/marks.ts', /(?<=if \()!mark(?= \|\| )/, 'true']],
  'bound-place': [['shared/engine/resource/binding.ts', /places\?\.\[placeKey\(placed\)\]/, 'undefined']],
  'secret-fingerprint': [['shared/engine/resource/binding.ts', /own === meant/, 'true']],
  'expiry-retry': [['shared/jobs/cleanup/expiry.ts', /(?<=if \()isWaiting(?=\))/, 'true']],
  'kept-volume': [
    ['shared/providers/openstack/kinds/support/attaching.ts', /listed\?\.delete_on_termination/, 'false'],
  ],
  'planned-delete': [
    ['shared/engine/plan/plan-resource.ts', /findings\.change\(desired, \{ action: 'delete[^;]+/, 'undefined'],
  ],
  'kept-by-round': [['shared/engine/stack/revise.ts', /deferred\.length > 0/, 'false']],
  rename: [['shared/engine/stack/renames.ts', /(?<=undefined \? )renames/, '[]']],
  forget: [['shared/engine/stack/revise.ts', /isListed\(name\)/, 'false']],
  'sealed-output': [['shared/engine/resource/outputs.ts', /(?<=seal\(value, )isSensitive\(name\)/, 'false']],
  'open-snapshot': [['shared/jobs/snapshots/run.ts', /all\.some\(isOpen\)/, 'false']],
  'kept-snapshots': [['shared/jobs/snapshots/retention.ts', /good\.indexOf\(oldestKept\) \+ 1/, '0']],
  turn: [['shared/engine/roll/queue.ts', /(?<=const isFull = )[^;]+/, 'false']],
  trigger: [['shared/engine/resource/triggers.ts', /today\.changes <= then\.changes/, 'true']],
};

const ROOT = join(import.meta.dirname, '../../..');

/**
 * Bundles the simulation, with a switch around each of these safeguards, so that one build serves every mutant. The
 * bundle exports `mutant`, whose `without` names the one that is out: at first, the first. The caller removes the file.
 */
export async function bundle(...safeguards: string[]) {
  const edited = new Map<string, string>();
  for (const name of safeguards) {
    const edits = SAFEGUARDS[name];
    if (!edits) throw new Error(`There is no safeguard "${name}". They are: ${Object.keys(SAFEGUARDS).join(', ')}`);
    for (const [file, expression, value] of edits) {
      const path = join(ROOT, file);
      const source = edited.get(path) ?? readFileSync(path, 'utf8');
      if (!expression.test(source))
        throw new Error(`${file} no longer holds ${expression}; bring SAFEGUARDS up to date`);
      edited.set(path, source.replace(expression, `(mutant.without === '${name}' ? ${value} : $&)`));
    }
  }
  const folder = join(ROOT, 'node_modules/.cache/chaos');
  mkdirSync(folder, { recursive: true });
  const outfile = join(folder, `${process.pid}.mjs`);
  await build({
    entryPoints: [join(import.meta.dirname, 'run.ts')],
    outfile,
    bundle: true,
    platform: 'node',
    format: 'esm',
    packages: 'external',
    logLevel: 'error',
    banner: { js: `export const mutant = ${JSON.stringify({ without: safeguards[0] })};` },
    plugins: [
      {
        name: 'without-a-safeguard',
        setup: ({ onLoad }) =>
          onLoad({ filter: /\.ts$/ }, ({ path }) =>
            edited.has(path) ? { contents: edited.get(path), loader: 'ts' } : undefined,
          ),
      },
    ],
  });
  return { url: pathToFileURL(outfile).href, remove: () => rmSync(outfile, { force: true }) };
}
