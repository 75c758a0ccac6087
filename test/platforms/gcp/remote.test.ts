import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { runInline } from '../../support/cli.ts';
import { folderRig } from '../../support/folder-rig.ts';
import { QUICK, startGcp } from './rig/index.ts';

const FOLDER = `
variable "word" { sensitive = true }
resource "openstack_blockstorage_volume_v3" "v" { size = 1 }
resource "local_file" "f" {
  filename = "out"
  content  = "\${var.word} \${openstack_blockstorage_volume_v3.v.id}"
}`;

it('runs a folder through the HTTP function of a deployment that takes commands', async () => {
  const { server, root, held } = await folderRig({ 'main.tf': FOLDER });
  const settings = { ...server.env, PAWL_TOKEN: 'a-token', PAWL_KEY: 'k'.repeat(32) };
  const rig = await startGcp({ ...QUICK, sweepMs: 60_000, settings, variables: { commands: true } });
  onTestFinished(rig.close);
  const env = { PAWL_URL: await rig.functions.http.url(), PAWL_TOKEN: 'a-token' };
  const pawl = async (command: string) => {
    const args = [command, '-f', root, '--stack', 'shop', '--var', 'word=hunter2', '--yes'];
    const { status, stdout, stderr } = await runInline(args, { env });
    expect(status, stdout + stderr).toBe(0);
  };
  await pawl('apply');
  expect(readFileSync(join(root, 'out'), 'utf8')).toBe(`hunter2 ${held()[0].id}`);
  await pawl('destroy');
  expect([held(), rig.google.faults]).toEqual([[], []]);
});
