import { assert, describe, expect, test } from 'vitest';
import { readArguments } from '../../../cli/arguments.ts';
import { COMMANDS } from '../../../cli/table.ts';
import { VERSION } from '../../../shared/base/version.ts';
import { runInline } from '../../support/cli.ts';

const pawl = (line: string, input?: string | Buffer) => runInline(line.split(' ').filter(Boolean), { input });

describe('arguments', () => {
  test.each([
    ['aply', "unknown command 'aply' (Did you mean apply?)"],
    ['ls', '"pawl help" lists the commands'],
    ['constructor', 'unknown command'],
    ['help distroy', 'Allowed choices are plan, apply, destroy'],
    ['apply -f x --allow-delet', 'Did you mean --allow-delete?'],
    ['plan -files x', 'A long option starts with two dashes'],
    ['apply -f x -vars size=1', "unknown option '-vars'. A long option starts with two dashes"],
    ['destroy web --yes=no', "unknown option '--yes=no'"],
    ['apply', 'This folder has no .tf file and no pawl.yaml'],
    ['apply -f x --stack web', '--stack is for a Terraform folder'],
    ['plan --chdir nowhere', 'Cannot work in the folder "nowhere"'],
    ['plan stack.yaml', 'Usage: pawl plan [-f PATH]'],
    ['import web', "missing required argument 'NAME'"],
    ['import web a --terraform-state x', 'Usage: pawl import [STACK] --terraform-state FILE'],
    ['dead-letters --redrive --discard', "'--redrive' cannot be used with option '--discard'"],
    ['apply -f - --var-file -', 'Only one file can be standard input'],
    ['destroy web -f stack.yaml', "Give either a stack's name or --file"],
    ['publish -f event.json', 'Usage: pawl publish FILE'],
    ['extend web 2', 'DURATION "2": Must be a duration with a unit'],
    ['import web! a openstack.volume 1', 'STACK "web!": A stack\'s name'],
    ['import web a! openstack.volume 1', 'NAME "a!": Must be a name'],
    ['apply -f --yes', 'The value is missing'],
    ['apply -f a -f b', 'The option is given twice'],
    ['apply --file=', 'It is empty'],
    ['plan --file=-x', 'Cannot read "-x"'],
    ['apply -f x --var size', '--var takes NAME=VALUE'],
    ['delete', "missing required argument 'KIND'. Usage: pawl delete KIND ID"],
    ['destroy web api', 'too many arguments'],
    ['serve --port 70000', 'from 0 to 65535'],
    ['plan -f examples/analytic.yaml', 'no such file (did you mean "analytics.yaml"?)'],
    ['plan -f examples', 'The folder "examples" has no .tf file'],
  ])('pawl %s exits with 2: %s', async (line, message) => {
    expect(await pawl(line)).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining(message) });
    expect((await pawl(`--json ${line}`)).json.error).toEqual({
      code: 'invalid',
      message: expect.stringContaining(message),
    });
  });

  test('help names every command, and each has a page', async () => {
    const { status, stdout } = await pawl('');
    expect(status).toBe(0);
    for (const [name, { about }] of Object.entries(COMMANDS)) {
      expect(stdout).toContain(about);
      expect((await pawl(`${name} --help`)).stdout).toMatch(new RegExp(`^Usage: pawl ${name}.*--json`, 's'));
    }
  });

  test('help in JSON describes every command, or the one that is named', async () => {
    expect((await pawl('help --json')).json.commands).toHaveLength(Object.keys(COMMANDS).length);
    for (const line of ['help apply --json', '--json apply -h'])
      expect((await pawl(line)).json.commands).toMatchObject([{ name: 'apply', usage: 'pawl apply [PLAN] [-f PATH]' }]);
  });

  test.each([
    ['destroy web', []],
    ['-y destroy web', ['yes']],
    ['destroy --no-wait web --yes', ['yes', 'no-wait']],
  ])('pawl %s has the switches %j', (line, expected) => {
    const read = readArguments(line.split(' '));
    assert(read.asks === 'run');
    expect(read.operands).toEqual(['web']);
    expect(['yes', 'no-wait', 'fresh'].filter(read.flags.has)).toEqual(expected);
  });

  test('an empty operand is refused, and not taken as none', async () => {
    const { status, stderr } = await runInline(['dead-letters', '', '--discard', '--yes']);
    expect([status, stderr]).toEqual([2, expect.stringContaining("argument 'ID'. It is empty")]);
  });

  test.each([['\x1b[2J\n\x9b'], ['status', '--\x1b[2J\r\u202e']])('%j is echoed as plain text', async (...argv) => {
    const { stderr } = await runInline(argv);
    expect(stderr).toContain('\\u001b[2J');
    expect(stderr.trimEnd()).not.toMatch(/\p{C}/u);
  });

  test('--version', async () => {
    expect((await pawl('--version')).stdout).toBe(`pawl ${VERSION}\n`);
    expect((await pawl('--version --json')).json).toEqual({ version: VERSION });
  });
});

describe('a wrong manifest', () => {
  const manifest = [
    'stack: web',
    'resources:',
    '  one: { kind: openstack.volum, spec: {} }',
    '  two:',
    '    kind: openstack.volume',
    '    spec: { size: 1, nmae: two }',
  ].join('\n');

  test('shows every mistake with its place and its line', async () => {
    const { status, stderr } = await pawl('apply -f -', manifest);
    expect(status).toBe(2);
    expect(stderr).toContain('<stdin>:3:10: error: resources.one.kind: Unknown kind');
    expect(stderr).toContain(['   6 │     spec: { size: 1, nmae: two }', `     │ ${' '.repeat(21)}^^^^`].join('\n'));
    expect(stderr).toContain('2 mistakes');
    expect((await pawl('apply -f - --json', manifest)).json.problems).toMatchObject([
      { at: '<stdin>:3:10', field: 'resources.one.kind' },
      { at: '<stdin>:6:22', field: 'resources.two.spec.nmae' },
    ]);
  });

  test('reads the same from UTF-16 with CRLF', async () => {
    const saved = Buffer.from(`\ufeff${manifest.replaceAll('\n', '\r\n')}`, 'utf16le');
    expect(await pawl('plan -f -', saved)).toEqual(await pawl('plan -f -', manifest));
  });

  test('shows only what is near on a long line, and no control character', async () => {
    const line = `{ stack: web, x-a: "${'a'.repeat(5000)}\x9b\u202e", wrong: 1, x-b: "${'b'.repeat(5000)}", resources: {} }`;
    const { stderr } = await pawl('plan -f -', line);
    const [, source = '', caret = ''] = stderr.split('\n');
    expect(source.indexOf('wrong')).toBe(caret.indexOf('^'));
    expect(source.length).toBeLessThan(140);
    expect(stderr).not.toMatch(/[^\P{C}\n]/u);
  });

  test('is refused when it is too large', async () => {
    expect((await pawl('plan -f - --json', Buffer.alloc(9 << 20, ' '))).json.error.code).toBe('too_large');
  });
});
