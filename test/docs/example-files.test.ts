import { cpSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { understand } from '../../shared/chat/commands/index.ts';
import { EVERYTHING } from '../../shared/service/index.ts';
import { hasRoute } from '../support/api.ts';
import { startCli } from '../support/cli.ts';
import { filesIn, ROOT, textOf } from '../support/source.ts';
import { commandsIn } from './shell.ts';
import { PATIENCE_MS, simulatedShell } from './simulated-shell.ts';

/** A new user with a copy of the examples. No `pawl serve` runs. */
async function newUser() {
  const { home, env } = await simulatedShell();
  cpSync(join(ROOT, 'examples'), join(home, 'examples'), { recursive: true });

  const pawl = async (...args: string[]) => {
    const { child, done } = await startCli([...args, '--json'], { cwd: home, env });
    const timer = setTimeout(() => child.kill('SIGKILL'), PATIENCE_MS);
    const result = await done.finally(() => clearTimeout(timer));
    expect(result.status, `pawl ${args.join(' ')}\n${result.stdout}${result.stderr}`).toBe(0);
    return result.json;
  };
  return { pawl };
}

/** The variables that the file's own comment suggests, for the command line or for chat. */
function suggestedVars(text: string) {
  const [, line = ''] = /^#.*pawl (?:apply|up) (.*)$/m.exec(text) ?? [];
  // Chat takes a unit after a size, and the command line does not.
  return (line.match(/\w+=\S+/g) ?? []).flatMap((pair) => ['--var', pair.replace(/(?<=\d)GB$/, '')]);
}

async function manifest(path: string) {
  const { pawl } = await newUser();
  const file = ['-f', path, ...suggestedVars(textOf(path))];
  const { changes, problems } = await pawl('plan', ...file);
  expect([new Set(changes.map(({ action }) => action)), problems]).toEqual([new Set(['create']), []]);

  const applied = await pawl('apply', ...file);
  expect(applied.phase).toBe('ready');
  expect(Object.keys(applied.outputs)).toEqual(Object.keys(parse(textOf(path)).outputs));
  for (const { resource } of changes) expect(applied.resources[resource].id, resource).toBeTruthy();

  expect((await pawl('plan', ...file)).changes).toEqual([]);
  const idsOf = ({ resources }) => Object.entries(resources).map(([name, { id }]) => [name, id]);
  expect(idsOf(await pawl('apply', ...file))).toEqual(idsOf(applied));

  const destroyed = await pawl('destroy', applied.stack, '--yes');
  expect(destroyed.phase).toBe('destroyed');
  expect(new Set(Object.values(destroyed.resources).map(({ phase }) => phase))).toEqual(new Set(['deleted']));
  expect((await pawl('sweep')).candidates).toEqual([]);
}

async function project(path: string) {
  const { pawl } = await newUser();
  const inFolder = (...args: string[]) => pawl('--chdir', dirname(path), ...args);
  expect((await inFolder('plan')).changes).not.toEqual([]);
  expect((await inFolder('apply')).phase).toBe('ready');
  expect((await inFolder('plan')).changes).toEqual([]);
  expect(Object.keys(await inFolder('output'))).toEqual(
    [...textOf(path).matchAll(/^output "(.*)"/gm)].map(([, it]) => it),
  );
  expect((await inFolder('destroy', '--yes')).phase).toBe('destroyed');
}

/** Each command in the file's comment is run beside a live stack, which it must read and leave alone. */
async function policies(path: string) {
  const { pawl } = await newUser();
  const stack = ['-f', 'examples/chat/templates/scratch.yaml', '--var', 'name=kept'];
  await pawl('apply', ...stack);
  const commands = [...textOf(path).matchAll(/^# (pawl .*?) {2}/gm)].flatMap(([, line]) => commandsIn(line));
  expect(commands).not.toEqual([]);
  for (const [, ...args] of commands)
    expect(await pawl(...args)).toMatchObject({ phase: 'completed', problems: [], candidates: [] });
  expect((await pawl('plan', ...stack)).changes).toEqual([]);
}

/** Only Slack can install it. What it says about Pawl, the address and the commands of its hint, is checked here. */
async function slackApp(path: string) {
  const [{ command, url, usage_hint }] = parse(textOf(path)).features.slash_commands;
  expect(hasRoute('POST', new URL(url).pathname)).toBe(true);
  const asker = { user: 'U', scope: EVERYTHING, conversation: { system: 'slack', channel: 'C', command } };
  for (const text of usage_hint.split(' | ')) understand({ PAWL_CHAT_OPERATORS: 'U' }, { ...asker, text });
}

const RULES: [RegExp, (path: string) => Promise<void>][] = [
  [/^stack:/m, manifest],
  [/^output "/m, project],
  [/^policies:/m, policies],
  [/^display_information:/m, slackApp],
];

/** A Terraform project is run once, by way of the file that has its outputs. */
const isPartOfProject = (path: string) => /\.tf(tpl)?$/.test(path) && !/^output "/m.test(textOf(path));
const files = filesIn('examples', /./).filter((path) => statSync(join(ROOT, path)).isFile() && !isPartOfProject(path));

test.for(files)('%s works as it stands', { timeout: 5 * PATIENCE_MS }, async (path) => {
  const [, run] = RULES.find(([pattern]) => pattern.test(textOf(path))) ?? [];
  if (!run) throw new Error('No rule says how to run this example. Add one');
  await run(path);
});
