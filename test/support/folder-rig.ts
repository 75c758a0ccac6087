import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cliRig } from './cli-rig.ts';

/** As `cliRig`, with a Terraform folder called `shop`. */
export async function folderRig(files: Record<string, string> = {}) {
  const rig = await cliRig();
  const root = join(rig.folder, 'shop');
  const write = (more: Record<string, string>, under = root) => {
    for (const [name, text] of Object.entries(more)) {
      mkdirSync(dirname(join(under, name)), { recursive: true });
      writeFileSync(join(under, name), text);
    }
  };
  write(files);
  const inFolder = (command: string, ...args: string[]) => rig.pawl(command, '-f', root, ...args);
  /** Runs a command, and throws unless that succeeds. */
  const must = async (command: string, ...args: string[]) => {
    const result = await inFolder(command, ...args, '--json');
    if (result.status !== 0) throw new Error(result.stdout + result.stderr);
    return result.json;
  };
  const planned = async (...args: string[]) =>
    (await must('plan', ...args)).changes.map(({ action, resource }) => `${action} ${resource}`);
  const names = () =>
    rig
      .held()
      .map(({ name }) => name)
      .sort();
  return { ...rig, root, write, inFolder, must, planned, names };
}
