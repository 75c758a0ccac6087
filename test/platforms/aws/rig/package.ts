import { execFile } from 'node:child_process';
import { copyFile, mkdtemp, readFile, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { tool } from '../../../support/tools.ts';
import type { Loose } from './gateway.ts';
import { REGION } from './servers.ts';

const ROOT = fileURLToPath(new URL('../../../..', import.meta.url));
export const run = promisify(execFile);

export type Package = Awaited<ReturnType<typeof packageAws>>;

/** A folder of its own to run `serverless` in. It has no AWS credentials. */
export async function serviceFolder() {
  const folder = await mkdtemp(join(tmpdir(), 'pawl-aws-'));
  await copyFile(join(ROOT, 'serverless.yml'), join(folder, 'serverless.yml'));
  for (const name of ['infra', 'scripts']) await symlink(join(ROOT, name), join(folder, name));
  const serverless = (args: string[], env: Record<string, string> = {}) =>
    run(process.execPath, [join(ROOT, 'node_modules/.bin/serverless'), ...args], {
      cwd: folder,
      env: { ...env, HOME: folder, AWS_REGION: REGION, AWS_EC2_METADATA_DISABLED: 'true', SLS_TELEMETRY_DISABLED: '1' },
    });
  return { folder, serverless };
}

/** Runs `serverless package`, and unpacks the archive where no node_modules can be found. */
export async function packageAws(env: Record<string, string> = {}, options: string[] = []) {
  const python = tool('aws', 'python');
  const { folder, serverless } = await serviceFolder();
  await serverless(['package', ...options], env);
  const code = join(folder, 'task');
  await run(python, ['-m', 'zipfile', '-e', join(folder, '.serverless/pawl.zip'), code]);
  const templateFile = join(folder, '.serverless/cloudformation-template-update-stack.json');
  const template: Loose = JSON.parse(await readFile(templateFile, 'utf8'));
  return { code, templateFile, template, remove: () => rm(folder, { recursive: true, force: true }) };
}
