// Bundles the Lambda functions into one folder. Usage: tsx scripts/bundle-aws.ts FOLDER
import { rm } from 'node:fs/promises';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, type Metafile } from 'esbuild';
import { readTemplates } from '../shared/chat/templates.ts';
import { lazyKinds } from './lazy-kinds.ts';
import { leanZod } from './lean-zod.ts';
import { requiredBuiltins } from './required-builtins.ts';

const FOREIGN =
  /node_modules\/(@photostructure|@google-cloud|google-gax|@grpc)\/|^infra\/(local|gcp|simulator)\/|^cli\//;

export async function bundleAws(folder: string): Promise<Metafile> {
  await rm(folder, { recursive: true, force: true });
  const { metafile } = await build({
    absWorkingDir: fileURLToPath(new URL('..', import.meta.url)),
    entryPoints: ['infra/aws/lambda.ts'],
    outdir: folder,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    plugins: [lazyKinds, leanZod, requiredBuiltins],
    // What Lambda seldom needs, such as proxies and the SDK's other ways to log in, is then never parsed.
    splitting: true,
    platform: 'node',
    target: 'node20',
    format: 'esm',
    // The SDK's ES modules shed the commands that Pawl never sends.
    mainFields: ['module', 'main'],
    // Names are kept, so that a stack trace in the log can be read with no source map to load.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 500,
    banner: {
      js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
    },
    define: { BUNDLED_TEMPLATES: JSON.stringify(await readTemplates(process.env)) },
    metafile: true,
    logLevel: 'warning',
  });

  const foreign = Object.keys(metafile.inputs).find((input) => FOREIGN.test(input));
  if (foreign) throw new Error(`The AWS bundle holds ${foreign}, which belongs to another platform`);
  return metafile;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await bundleAws(resolve(process.argv[2] ?? 'build/aws'));
