import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, type Metafile } from 'esbuild';
import manifest from '../package.json' with { type: 'json' };
import { lazyKinds } from './lazy-kinds.ts';
import { leanZod } from './lean-zod.ts';
import { licensesOf } from './licenses.ts';
import { requiredBuiltins } from './required-builtins.ts';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
/** A command that is running may yet load a chunk of the build that it started from. */
const KEEP_OLD_MS = 60 * 60 * 1000;
/** What the bundled CommonJS packages expect to find. */
const COMMONJS = [
  "import{createRequire as requireFor}from'node:module';",
  'const require=requireFor(import.meta.url),__dirname=import.meta.dirname;',
].join('');

interface BuildOptions {
  folder: string;
  /** Puts a hash in the entry's name, so that a later build never changes what this one runs. */
  pinned?: boolean;
  /** Removes every earlier build's chunks, however recent. */
  clean?: boolean;
}

interface Built {
  /** The command's path. */
  command: string;
  metafile: Metafile;
}

/** Bundles the command line and the client. Builds may overlap, since each file appears whole. */
export async function buildCli({ folder, pinned, clean }: BuildOptions): Promise<Built> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: { pawl: 'cli/main.ts', ...(pinned ? {} : { client: 'client/index.ts' }) },
    outdir: folder,
    entryNames: pinned ? '[name]-[hash]' : '[name]',
    chunkNames: 'chunks/[name]-[hash]',
    bundle: true,
    plugins: [lazyKinds, leanZod, requiredBuiltins],
    splitting: true,
    minifySyntax: true,
    minifyWhitespace: true,
    platform: 'node',
    format: 'esm',
    target: 'node20.19',
    mainFields: ['module', 'main'],
    // A devDependency is bundled, so a user installs only the code that Pawl reaches, and it loads faster.
    // ssh2 does without its native parts, which are never built.
    external: [...Object.keys(manifest.dependencies), 'cpu-features', '*.node'],
    // The Pub/Sub client is handed Pawl's credentials, so its own copy of this library would only be loaded.
    alias: { 'google-auth-library': 'google-auth-library' },
    banner: { js: COMMONJS },
    metafile: true,
    write: false,
  });
  const chunks = join(folder, 'chunks');
  const entries = outputFiles.filter(({ path }) => !path.startsWith(chunks));
  const entry = entries.find(({ path }) => basename(path).startsWith('pawl'));
  if (!entry) throw new Error('The build made no entry file');
  mkdirSync(chunks, { recursive: true });
  for (const file of outputFiles) if (!entries.includes(file)) replace(file.path, file.contents, 0o644);
  for (const file of entries) replace(file.path, file.contents, file === entry ? 0o755 : 0o644);
  if (!pinned) writeFileSync(join(folder, 'THIRD-PARTY-LICENSES.txt'), licensesOf(ROOT, metafile));

  const current = new Set(outputFiles.map(({ path }) => basename(path)));
  const before = clean ? Number.POSITIVE_INFINITY : Date.now() - KEEP_OLD_MS;
  for (const place of pinned ? [folder, chunks] : [chunks]) prune(place, current, before);
  return { command: entry.path, metafile };
}

function replace(path: string, contents: Uint8Array, mode: number): void {
  const draft = `${path}.${crypto.randomUUID()}`;
  writeFileSync(draft, contents, { mode });
  renameSync(draft, path);
}

function prune(folder: string, current: Set<string>, before: number): void {
  for (const name of readdirSync(folder).filter((name) => name.endsWith('.js') && !current.has(name))) {
    const path = join(folder, name);
    if ((statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) < before) rmSync(path, { force: true });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  await buildCli({ folder: join(ROOT, 'dist'), clean: process.argv.includes('--clean') });
}
