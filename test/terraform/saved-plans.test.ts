import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { runCli, startCli } from '../support/cli.ts';
import { cliRig, volumes } from '../support/cli-rig.ts';
import { folderRig } from '../support/folder-rig.ts';

const VOLUME = 'openstack_blockstorage_volume_v3';
const volume = (name: string, body = '') =>
  `resource "${VOLUME}" "${name}" {\nname = "${name}"\nsize = 1\n${body}\n}\n`;
const refusal = (text: string) => ({ status: 2, stderr: expect.stringContaining(text) });
const oneLine = (result) => ({ status: result.status, stderr: result.stderr.replace(/\s+/g, ' ') });

async function rigWith(files: Record<string, string>) {
  const rig = await folderRig(files);
  const path = join(rig.folder, 'tfplan');
  const save = (...args: string[]) => rig.must('plan', `-out=${path}`, ...args);
  const applySaved = async (...args: string[]) => oneLine(await rig.pawl('apply', ...args, path));
  return { ...rig, path, save, applySaved };
}

describe('a saved plan', () => {
  test('is applied once, as it was planned, with no variables and no question', async () => {
    const variables = 'variable "word" { sensitive = true }\n';
    const { save, applySaved, pawl, write, path, held, must } = await rigWith({
      'main.tf': `${variables}${volume('a', 'description = var.word\nmetadata = { at = timestamp() }')}${volume('b')}`,
    });
    const plan = await save('-var', 'word=horse-battery');
    expect(readFileSync(path, 'utf8')).not.toContain('horse-battery');
    expect(statSync(path).mode & 0o077).toBe(0);
    expect((await pawl('show', path, '-json')).json).toEqual(plan);
    expect((await pawl('show', path)).stdout).toContain('2 to create');
    write({ 'main.tf': volume('b') });
    expect(await applySaved('-var', 'word=x')).toEqual(refusal('Give --var to "pawl plan"'));
    expect(await applySaved('-input=false')).toMatchObject({ status: 0 });
    const { at } = plan.changes[0].fields.find(({ field }) => field === 'metadata').to;
    expect(held().find(({ name }) => name === 'a')).toMatchObject({ description: 'horse-battery', metadata: { at } });
    expect(await applySaved()).toEqual(refusal('was applied already, as revision 1 of shop'));

    await save();
    expect((await pawl('apply', '--plan', path)).stdout).toContain('1 deleted');
    await save('-destroy');
    expect(await applySaved()).toMatchObject({ status: 0 });
    expect([held(), (await must('plan')).changes.length]).toEqual([[], 1]);
  });

  test('is refused, with nothing changed, if the cloud, the project, the store or the stack is another', async () => {
    const { save, applySaved, must, write, held, start, path, folder, changingCalls } = await rigWith({
      'main.tf': volume('a'),
    });
    const withEnv = async (env) => oneLine(await start(['apply', path], { env }).done);
    await save();
    const admin = { OS_USERNAME: 'admin', OS_PASSWORD: 'admin-password', OS_PROJECT_NAME: 'admin' };
    expect(await withEnv(admin)).toEqual(refusal('for another cloud, project, region or store'));
    expect(await applySaved()).toMatchObject({ status: 0 });

    write({ 'more.tf': volume('b') });
    await save();
    expect(await withEnv({ PAWL_STATE: join(folder, 'other') })).toEqual(refusal('saved with another store'));
    held()[0].name = 'drifted';
    expect(await applySaved()).toEqual(refusal(`would now differ in ${VOLUME}.a.`));
    // Intake holds an event to its plan by itself.
    const { event } = JSON.parse(readFileSync(path, 'utf8'));
    const published = await start(['publish', '-', '--json'], { input: JSON.stringify({ ...event, id: 'other' }) })
      .done;
    expect(published.json.error.code).toBe('plan_mismatch');
    held()[0].name = 'a';
    await must('apply', '-target', `${VOLUME}.a`);
    expect(await applySaved()).toEqual(refusal('out of date'));
    expect(changingCalls()).toHaveLength(1);
  });

  test('that is damaged, edited or foreign gets a clear error, and no other file is written over', async () => {
    const { save, applySaved, path, inFolder, root, changingCalls } = await rigWith({ 'main.tf': volume('a') });
    await save();
    const text = readFileSync(path, 'utf8');
    for (const [content, error] of [
      [text.slice(0, -40), 'is damaged'],
      [text.replace('"size":1', '"size":9'), 'has been changed'],
      [text.replace('"version":1', '"version":2'), 'has format 2'],
      ['PK\u0003\u0004\u0014\u0000', 'a plan of Terraform'],
      ['{"format_version":"1.2","terraform_version":"1.9.0"}', 'a plan of Terraform'],
      ['stack: web\n', 'is no saved plan'],
      ['', 'is no saved plan'],
    ]) {
      writeFileSync(path, content);
      expect(await applySaved()).toEqual(refusal(error));
    }
    expect(oneLine(await inFolder('plan', '--out', join(root, 'main.tf')))).toEqual(refusal('does not write over'));
    expect((await inFolder('plan', '--out', path, '--replace', 'no.such')).status).toBe(1);
    expect([readFileSync(path, 'utf8'), changingCalls()]).toEqual(['', []]);
    writeFileSync(path, `\uFEFF${JSON.stringify(JSON.parse(text), null, 2).replaceAll('\n', '\r\n')}`);
    expect(await applySaved()).toMatchObject({ status: 0 });
  });

  test('runs local steps from its folder, which must be unchanged, with the variables of the plan', async () => {
    const main = (command: string) => `variable "word" {}
      variable "unset" { default = "default" }
      ${volume('a', `provisioner "local-exec" { command = "${command} \${var.word} \${var.unset} > ran" }\nprovisioner "local-exec" {\nwhen = destroy\ncommand = "touch gone"\n}`)}
      resource "local_file" "note" {
        filename = "note.txt"
        content  = "\${file("head.txt")} \${uuid()}"
      }`;
    const files = { 'main.tf': main('echo'), 'head.txt': 'one' };
    const { save, applySaved, write, path, root } = await rigWith(files);
    await save('-var', 'word=pelican');
    expect(readFileSync(path, 'utf8')).not.toMatch(/pelican|echo/);
    for (const edit of [{ 'main.tf': main('printf') }, { 'head.txt': 'two' }]) {
      write({ ...files, ...edit });
      expect(await applySaved()).toEqual(refusal('is not as it was when the plan was saved'));
    }
    write({ ...files, 'terraform.tfvars': 'unset = "late"' });
    expect(await applySaved()).toMatchObject({ status: 0 });
    expect(readFileSync(join(root, 'ran'), 'utf8')).toBe('pelican default\n');
    await save('-destroy');
    expect(await applySaved()).toMatchObject({ status: 0 });
    expect(['gone', 'note.txt'].map((it) => existsSync(join(root, it)))).toEqual([true, false]);
  });

  test("takes a provider block's password from the apply, and keeps it nowhere", async () => {
    const { save, applySaved, held, path } = await rigWith({
      'main.tf': `variable "password" {}
        variable "user" {}
        provider "openstack" {
          user_name   = var.user
          tenant_name = var.user
          password    = var.password
        }
        ${volume('a')}`,
    });
    await save('-var', 'user=admin', '-var', 'password=admin-password');
    expect(readFileSync(path, 'utf8')).not.toContain('admin-password');
    expect(await applySaved()).toEqual(refusal('password'));
    expect(await applySaved('-var', 'password=admin-password')).toMatchObject({ status: 0 });
    expect(held()).toHaveLength(1);
  });

  test("runs the provisioners of a manifest's module, which must be unchanged", async () => {
    const main = (command: string) =>
      `variable "word" {}\n${volume('a', `provisioner "local-exec" { command = "${command} \${var.word} > ran" }`)}`;
    const modules = { part: { source: './part', inputs: { word: '${var.word}' } } };
    const { save, applySaved, write, root } = await rigWith({
      'pawl.yaml': JSON.stringify({ stack: 'shop', vars: { word: null }, modules, resources: {} }),
      'part/main.tf': main('echo'),
    });
    await save('--var', 'word=pelican');
    write({ 'part/main.tf': main('printf') });
    expect(await applySaved()).toEqual(refusal('is not as it was when the plan was saved'));
    write({ 'part/main.tf': main('echo') });
    expect(await applySaved()).toMatchObject({ status: 0 });
    expect(readFileSync(join(root, 'ran'), 'utf8')).toBe('pelican\n');
  });

  test('holds one round, and says so', async () => {
    const { inFolder, applySaved, path, names, must } = await rigWith({
      'main.tf': volume('a') + volume('b', `count = length(${VOLUME}.a.id) > 0 ? 1 : 0`),
    });
    expect(await inFolder('plan', '-out', path)).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('only this round'),
    });
    expect([(await applySaved()).status, names()]).toEqual([0, ['a']]);
    await must('apply');
    const made = (await must('apply', '-replace', `${VOLUME}.a`, '-auto-approve')).resources[`${VOLUME}.a`];
    expect([made.phase, names(), (await must('plan')).changes]).toEqual(['ready', ['a', 'b'], []]);
  });

  test("of a manifest keeps --replace and --target, and a Google project's place", async () => {
    const { pawl, web, apply, held, folder } = await cliRig();
    const disk = { kind: 'google.disk', spec: { size: 10 } };
    await apply(volumes(2));
    const [before, path] = [held().map(({ id }) => id), join(folder, 'plan')];
    const next = web({ ...volumes(3), disk });
    expect((await pawl('apply', ...web(volumes(2)), '--replace', 'data[0]')).stderr).toContain('--allow-delete');
    const asked = ['--target', 'data[0]', '--target', 'disk', '--replace', 'data[0]', '--batch', '2'];
    const planned = await pawl('plan', ...next, ...asked, '--out', path, '--detailed-exitcode');
    expect([planned.status, planned.stdout]).toEqual([2, expect.stringContaining('The plan is partial')]);
    expect(JSON.parse(readFileSync(path, 'utf8')).event.data.batch).toBe(2);
    expect((await pawl('apply', path)).stdout).toMatch(/1 created, 1 replaced.*The result is partial/s);
    expect(held().map(({ id }) => before.includes(id))).toEqual([true, false]);
    expect((await pawl('destroy', 'web', '--target', 'data', '--yes')).stdout).toContain('partial');
    expect([held(), (await pawl('status', 'web', '--json')).json.resources.disk.phase]).toEqual([[], 'ready']);
  });
});

describe('after kill -9, the same command', { timeout: 120_000 }, () => {
  /** Kills the built command once `hasCome` holds, and runs it again. */
  async function killedAndRerun({ env, root }, args: string[], hasCome: () => boolean, between = async () => {}) {
    const options = { env: { ...env, PAWL_SETTLE_SECONDS: '1' }, cwd: root };
    const { child, done } = await startCli(args, options);
    await vi.waitUntil(hasCome, { timeout: 60_000, interval: 5 });
    child.kill('SIGKILL');
    expect((await done).status).toBe(null);
    await between();
    return runCli(args, options);
  }
  const paused = (after: string) =>
    `resource "time_sleep" "pause" {\ncreate_duration = "2s"\ntriggers = { id = ${VOLUME}.${after}.id }\n}\n`;

  test.each(['-replace', 'a saved plan'])('carries on with %s, and replaces once', async (way) => {
    const rig = await rigWith({ 'main.tf': volume('a') });
    await rig.must('apply');
    rig.write({ 'more.tf': paused('a') });
    const replacing = `-replace=${VOLUME}.a`;
    await rig.save(replacing);
    const creates = () => rig.changingCalls().filter(({ method }) => method === 'POST').length;
    const args = way === '-replace' ? ['apply', replacing, '-auto-approve', '--stack', 'shop'] : ['apply', rig.path];
    const again = await killedAndRerun(rig, args, () => creates() === 2);
    expect([again.status, creates(), rig.names()], again.stderr).toEqual([0, 2, ['a']]);
  });

  test('does not replace again what a server has finished meanwhile, and the one after it does', async () => {
    const rig = await rigWith({ 'main.tf': volume('a') });
    await rig.must('apply');
    rig.write({ 'more.tf': paused('a') });
    const creates = () => rig.changingCalls().filter(({ method }) => method === 'POST').length;
    const args = ['apply', `-replace=${VOLUME}.a`, '-auto-approve', '--stack', 'shop'];
    const finish = async () => {
      const serve = rig.start(['serve', '--port', '0'], {
        env: { PAWL_TOKEN: 'a'.repeat(32), PAWL_SETTLE_SECONDS: '1' },
      });
      const isReady = async () => (await rig.pawl('status', 'shop', '--json')).json.phase === 'ready';
      await vi.waitUntil(isReady, { timeout: 60_000, interval: 200 });
      await serve.interrupt();
      await serve.done;
    };
    const again = await killedAndRerun(rig, args, () => creates() === 2, finish);
    expect([again.status, again.stderr, creates()]).toEqual([0, expect.stringContaining('replaced already'), 2]);
    expect(await rig.planned(args[1])).toContain(`replace ${VOLUME}.a`);
  });

  test("does not run a saved plan's provisioner a second time", async () => {
    const command = 'echo once >> ran; sleep 2';
    const rig = await rigWith({ 'main.tf': volume('a', `provisioner "local-exec" { command = "${command}" }`) });
    await rig.save();
    const ran = join(rig.root, 'ran');
    const again = await killedAndRerun(rig, ['apply', rig.path], () => existsSync(ran));
    expect([again.status, again.stdout]).toEqual([1, expect.stringMatching(/cut off.*make a new plan/s)]);
    expect(readFileSync(ran, 'utf8')).toBe('once\n');
    expect(await rig.planned()).toEqual([`replace ${VOLUME}.a`]);
  });
});
