import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { startCli } from '../support/cli.ts';
import { folderRig } from '../support/folder-rig.ts';

const VOLUME = 'openstack_blockstorage_volume_v3';
const resource = (address: string, ...lines: string[]) =>
  `resource "${address.replace('.', '" "')}" {\n${lines.join('\n')}\n}\n`;
const exec = (command: string, ...lines: string[]) =>
  `provisioner "local-exec" {\ncommand = "${command}"\n${lines.join('\n')}\n}`;
const volume = (...lines: string[]) => resource(`${VOLUME}.v`, 'size = 1', ...lines);

async function rigWith(text: string, files: Record<string, string> = {}) {
  const rig = await folderRig({ 'main.tf': text, ...files });
  Object.assign(rig.env, { PATH: process.env.PATH });
  const path = join(rig.root, 'log');
  const log = () => (existsSync(path) ? readFileSync(path, 'utf8').trim().split('\n') : []);
  /** Sends the folder's event as a pipeline would, with no command at hand for its local steps. */
  const publish = async () => {
    const event = (await rig.inFolder('compile')).stdout;
    return { event, ...(await rig.pawl('publish', rig.file(event), '--yes')) };
  };
  return { ...rig, log, publish };
}

describe('local-exec', () => {
  test('runs once and in order, with its arguments, before any dependent', async () => {
    const { inFolder, must, planned, log, held } = await rigWith(
      volume(
        exec('sleep 0.3; echo ${self.id} ${random_id.r.hex} >> log; echo made > made; echo shown'),
        exec(
          'echo $0 $WORD >> ../log',
          'interpreter = ["bash", "-c"]',
          'working_dir = "sub"',
          'quiet = true',
          'environment = { WORD = file("made") }',
        ),
        exec('exit 3', 'on_failure = continue'),
      ) +
        resource('random_id.r', 'byte_length = 2') +
        resource('null_resource.after', `depends_on = [${VOLUME}.v]`, exec('echo after >> log')),
      { 'sub/keep': '' },
    );
    const { status, stdout, stderr } = await inFolder('apply');
    expect(status, stdout + stderr).toBe(0);
    expect(log()).toEqual([expect.stringMatching(`^${held()[0].id} [0-9a-f]{4}$`), 'bash made', 'after']);
    expect(stderr).toContain('(local-exec): shown');
    expect(stderr).not.toContain('$WORD');
    expect(stdout).toMatch(/main\.tf:\d+:1 failed: exit status 3/);
    expect(await planned()).toEqual([]);
    await must('apply');
    expect(log()).toHaveLength(3);
  });

  test('that fails taints its resource, which is replaced with consent', async () => {
    const { inFolder, must, write, log, held } = await rigWith(
      volume(exec('test -f ok')) +
        resource('null_resource.after', `depends_on = [${VOLUME}.v]`, exec('echo after >> log')),
    );
    const failed = await inFolder('apply');
    expect([failed.status, failed.stdout, log()]).toEqual([1, expect.stringContaining('It is tainted'), []]);
    const [{ id }] = held();
    write({ ok: '' });
    expect((await must('plan')).changes).toContainEqual(
      expect.objectContaining({ action: 'replace', id, reason: 'it is tainted: a provisioner failed' }),
    );
    expect((await inFolder('apply')).stderr).toContain('--allow-delete');
    await must('apply', '--allow-delete');
    expect([held().map((it) => it.id === id), log()]).toEqual([[false], ['after']]);
  });

  test('whose command is killed has an unknown outcome, and the plan says so', async () => {
    const { root, env, must, write, log } = await rigWith(
      resource('null_resource.a', exec('echo began >> log; test -f ok || kill -9 $PPID')),
    );
    const { child, done } = await startCli(['apply', '-f', root], { env });
    const { stdout, stderr } = await done;
    expect(child.signalCode, stdout + stderr).toBe('SIGKILL');
    expect((await must('plan')).changes).toMatchObject([
      { action: 'replace', reason: expect.stringContaining('cut off') },
    ]);
    write({ ok: '' });
    await must('apply', '--yes');
    expect(log()).toEqual(['began', 'began']);
  });

  test('is ended by Ctrl-C, whatever on_failure says', async () => {
    const { root, start, planned, log } = await rigWith(
      resource(
        'null_resource.a',
        exec('echo began >> log; exec sleep 200', 'on_failure = continue'),
        exec('echo next >> log'),
      ),
    );
    const running = start(['apply', '-f', root]);
    await vi.waitUntil(() => log().length > 0, 100_000);
    await running.interrupt();
    await running.done;
    expect([await planned(), log()]).toEqual([['replace null_resource.a'], ['began']]);
  });

  test('shows and stores nothing sensitive', async () => {
    const { inFolder, log, env } = await rigWith(
      resource('random_password.p', 'length = 24', 'special = false') +
        resource('null_resource.a', exec('echo ${random_password.p.result} | tee log; exit 1')),
    );
    const { stdout, stderr } = await inFolder('apply');
    const [password] = log();
    expect(password).toMatch(/^\w{24}$/);
    expect(stdout + stderr + readFileSync(join(env.PAWL_STATE, 'state.db'), 'latin1')).not.toContain(password);
  });

  test('may write a file that a data source reads', async () => {
    const { must, planned } = await rigWith(
      `${resource('null_resource.a', exec('printf word > made'))}
      data "local_file" "made" {\nfilename = "made"\ndepends_on = [null_resource.a]\n}
      ${volume('name = data.local_file.made.content')}`,
    );
    expect((await must('apply')).resources[`${VOLUME}.v`].outputs.name).toBe('word');
    expect(await planned()).toEqual([]);
  });

  test("runs in a manifest's module, and never without waiting", async () => {
    const { root, pawl, log } = await rigWith('', {
      'part/main.tf': resource(
        'null_resource.a',
        exec('echo ${path.module} >> log'),
        exec('echo gone >> log', 'when = destroy'),
      ),
      'web.yaml': 'stack: web\nmodules:\n  part: { source: ./part }\n',
    });
    const run = (...args: string[]) => pawl(...args, '-f', join(root, 'web.yaml'), '--yes');
    expect((await run('apply', '--no-wait')).stderr).toContain('Leave out --no-wait');
    await run('apply');
    await run('destroy');
    expect(log()).toEqual(['part', 'gone']);
  });

  test('is skipped on request, and the skip is recorded', async () => {
    const { must, log } = await rigWith(volume(exec('echo ran >> log')));
    await must('apply', '--skip-provisioners');
    const { warnings } = (await must('apply')).resources[`${VOLUME}.v`];
    expect([warnings, log()]).toEqual([['Its provisioners were skipped when it was made'], []]);
  });
});

describe('a destroy-time provisioner', () => {
  const items = (keys: string, word: string) =>
    resource(
      'null_resource.a',
      `for_each = toset(${keys})`,
      `triggers = { word = "${word}" }`,
      exec('echo ${each.key} ${self.triggers.word} >> log', 'when = destroy'),
    );

  test('runs with the old values, for what is removed, replaced or destroyed', async () => {
    const data = resource(
      'terraform_data.d',
      'count = 1',
      'input = "in"',
      exec('echo ${count.index} ${self.input} >> log', 'when = destroy'),
    );
    const { must, write, log } = await rigWith(items('["x", "y"]', 'one') + data);
    await must('apply');
    write({ 'main.tf': items('["x"]', 'two') + data });
    await must('apply', '--yes');
    expect(log().sort()).toEqual(['x one', 'y one']);
    await must('destroy', '--yes');
    expect(log().slice(2).sort()).toEqual(['0 in', 'x two']);
  });

  test('reads long texts as they were last applied, and a sensitive one stays sealed', async () => {
    const [input, trigger, secret] = ['i', 't', 's'].map((it) => it.repeat(2000));
    const data = (name: string, input: string, trigger: string) =>
      resource(
        `terraform_data.${name}`,
        `input = "${input}"`,
        `triggers_replace = ${trigger}`,
        exec('echo ${self.input} ${self.triggers_replace} >> log', 'when = destroy'),
      );
    const hidden = data('e', 'e', `sensitive("${secret}")`);
    const { must, write, log, env } = await rigWith(data('d', `${input}`, `"${trigger}"`) + hidden);
    await must('apply');
    expect(readFileSync(join(env.PAWL_STATE, 'state.db'), 'latin1')).not.toContain('s'.repeat(100));
    write({ 'main.tf': data('d', 'new', '"new"') + hidden });
    await must('apply', '--yes');
    await must('destroy', '--yes');
    expect(log().sort()).toEqual([`e ${secret}`, `${input} ${trigger}`, 'new new']);
  });

  test.each([
    ['by name', () => ['destroy', 'shop']],
    ['that skips it', (root: string) => ['destroy', '-f', root, '--skip-provisioners']],
  ])('that fails keeps its resource, but never from a destroy %s', async (_, args) => {
    const { root, must, inFolder, pawl, log, held } = await rigWith(
      volume(exec('echo ran >> log; exit 1', 'when = destroy')),
    );
    await must('apply');
    expect([(await inFolder('destroy', '--yes')).status, held().length]).toEqual([1, 1]);
    const { status, stdout } = await pawl(...args(root), '--yes');
    expect([status, stdout, held(), log()]).toEqual([
      0,
      expect.stringContaining('provisioners did not run'),
      [],
      ['ran'],
    ]);
  });

  test('never runs with a `self` that an event chose', async () => {
    const { must, write, log, publish, inFolder } = await rigWith(items('["x"]', 'mine'));
    await must('apply');
    write({ 'main.tf': items('["x"]', 'theirs') });
    expect((await publish()).status).toBe(0);
    write({ 'main.tf': items('["x"]', 'mine') });
    expect((await inFolder('apply', '--yes')).stdout).toContain('no pawl command applied it');
    expect(log()).toEqual([]);
  });
});

describe('an event', () => {
  const steps = (word: string) =>
    volume(exec(`echo ${word} >> log`)) + resource('local_file.f', `filename = "${word}.txt"`, 'content = "text"');

  test('holds no command, runs nothing, and waits for a command that has its own', async () => {
    const { root, publish, must, write, log, held } = await rigWith(steps('theirs'));
    const { event, status, stdout } = await publish();
    expect(event).not.toContain('echo');
    expect([status, stdout]).toEqual([1, expect.stringContaining('No pawl command is at hand')]);
    const [{ id }] = held();
    write({ 'main.tf': steps('mine') });
    await must('apply', '--yes');
    expect([log(), held()[0].id]).toEqual([['mine'], id]);
    expect(['theirs.txt', 'mine.txt'].filter((it) => existsSync(join(root, it)))).toEqual(['mine.txt']);
  });

  test('gets nothing done by a command that is at work on its stack', async () => {
    const waits = resource('null_resource.waits', exec('echo began >> log; until test -f go; do sleep 0.1; done'));
    const { root, folder, inFolder, start, pawl, file, write, log } = await rigWith(waits);
    const theirs = join(folder, 'theirs.txt');
    write({
      'more.tf': volume(exec(`touch ${theirs}`)) + resource('local_file.f', `filename = "${theirs}"`, 'content = "x"'),
    });
    const event = (await inFolder('compile')).stdout;
    write({ 'more.tf': '' });
    const running = start(['apply', '-f', root]);
    onTestFinished(() => running.interrupt());
    await vi.waitUntil(() => log().length > 0, 100_000);
    const sent = await pawl('publish', file(JSON.stringify({ ...JSON.parse(event), time: undefined })), '--yes');
    expect(sent.stdout).toContain('No pawl command is at hand');
    await running.done;
    expect([existsSync(theirs), log()]).toEqual([false, ['began']]);
  });

  test('cannot write a file by naming its kind', async () => {
    const { folder, pawl, web } = await rigWith('');
    const filename = join(folder, 'written');
    const { stdout } = await pawl(
      'apply',
      ...web({ f: { kind: 'builtin.local_file', spec: { filename, content: 'x' } } }),
    );
    expect([stdout, existsSync(filename)]).toEqual([expect.stringContaining('only from a resource block'), false]);
  });
});

test.each([
  [
    'connection {\nhost = "127.0.0.1"\ntype = "winrm"\n}\nprovisioner "remote-exec" { inline = [] }',
    /no WinRM/,
    'main.tf:4:1',
  ],
  ['provisioner "chef" {}', /no provisioner "chef".*--skip-provisioners/, 'main.tf:2:1'],
  ['provisioner "file" {\ncontent = ""\ndestination = "a"\n}', /needs a connection/, 'main.tf:2:1'],
  [exec('${self.idd}'), /no attribute "idd"/, 'main.tf:3:'],
  [exec('${var.a}', 'when = destroy'), /only self, count.index and each.key/, 'main.tf:3:'],
  [exec('true', 'when = later'), /when is create or destroy/, 'main.tf:4:1'],
])('%j is refused with its position', async (text, message, at) => {
  const { inFolder } = await rigWith(`${resource('null_resource.a', text)}variable "a" { default = 1 }`);
  const { stderr } = await inFolder('validate');
  expect(stderr).toMatch(message);
  expect(stderr).toContain(at);
});
