import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, type Metafile } from 'esbuild';
import { zipSync } from 'fflate';
import { VERSION } from '../shared/base/version.ts';
import { readTemplates } from '../shared/chat/templates.ts';
import { lazyKinds } from './lazy-kinds.ts';
import { leanZod } from './lean-zod.ts';
import { requiredBuiltins } from './required-builtins.ts';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
/** Its launcher must find the functions in its own copy's registry, so it stays out of the bundle. */
const FRAMEWORK = '@google-cloud/functions-framework';
const COMMONJS = [
  "import{createRequire as __requireFrom}from'node:module';",
  'const require=__requireFrom(import.meta.url),__dirname=import.meta.dirname;',
].join('');

interface GcpBundle {
  /** What is deployed. */
  zip: string;
  /** The same files, unpacked. */
  source: string;
  /** What went into each file. */
  metafile: Metafile;
}

/** Builds, in `.gcp`, the one archive that all the functions are deployed from. The same code gives the same bytes. */
export async function bundleGcp(into: string = ROOT): Promise<GcpBundle> {
  const folder = join(into, '.gcp');
  const source = join(folder, 'source');
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: { index: 'infra/gcp/main.ts' },
    outdir: source,
    bundle: true,
    plugins: [lazyKinds, leanZod, requiredBuiltins],
    splitting: true,
    minify: true,
    platform: 'node',
    target: 'node20',
    format: 'esm',
    external: [FRAMEWORK],
    alias: {
      // The Pub/Sub client is handed Pawl's credentials, so its own copy of this library would only be loaded.
      'google-auth-library': 'google-auth-library',
      // Its main file is UMD, whose imports a bundler does not see.
      'jsonc-parser': 'jsonc-parser/lib/esm/main.js',
    },
    banner: { js: COMMONJS },
    define: { BUNDLED_TEMPLATES: JSON.stringify(await readTemplates(process.env)) },
    metafile: true,
    write: false,
  });
  const { version } = JSON.parse(await readFile(join(ROOT, 'node_modules', FRAMEWORK, 'package.json'), 'utf8'));
  const about = { name: 'pawl-functions', version: VERSION, private: true, type: 'module', main: 'index.js' };
  const files: Record<string, Uint8Array> = {
    ...Object.fromEntries(outputFiles.map(({ path, contents }) => [basename(path), contents])),
    'package.json': Buffer.from(JSON.stringify({ ...about, dependencies: { [FRAMEWORK]: version } }, null, 2)),
  };

  await rm(source, { recursive: true, force: true });
  await mkdir(source, { recursive: true });
  await Promise.all(Object.entries(files).map(([name, bytes]) => writeFile(join(source, name), bytes)));
  const zip = join(folder, 'functions.zip');
  await writeFile(zip, zipSync(files, { mtime: new Date(2020, 0, 1) }));
  return { zip, source, metafile };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.error(`Wrote ${(await bundleGcp()).zip}`);
