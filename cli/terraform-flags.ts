// Terraform's way of writing a command line, so that people's habits and scripts keep working.

import { type Host, refuse } from '../shared/base/index.ts';
import { printable } from '../shared/config/manifest/problems.ts';
import { COMMANDS, COMMON_FLAGS } from './table.ts';

const RENAMED: Record<string, string> = { 'auto-approve': 'yes' };

/** They steer locks, backends, plugins and Terraform's own output, and nothing that Pawl has. */
const IDLE_SWITCHES = ['lock', 'backend', 'reconfigure', 'compact-warnings', 'concise', 'no-tests'];
const IDLE_WITH_VALUE = ['lock-timeout', 'parallelism', 'backend-config', 'lockfile', 'plugin-dir'];
/** What Pawl always does. */
const ALWAYS = /^--?(refresh|get)(=true)?$/;

const NO_REFRESH = 'Every plan reads the cloud, and there is no state to refresh';
const ONLY_IMPORT = 'Pawl reads a state of Terraform only in "pawl import"';

const NOT_TAKEN: Record<string, string> = {
  exclude: 'Name what is to be applied with -target',
  refresh: NO_REFRESH,
  'refresh-only': NO_REFRESH,
  state: ONLY_IMPORT,
  'migrate-state': ONLY_IMPORT,
  get: 'Its init only fetches modules, so leave it out',
};

const TO_SHOW = '"pawl status STACK" lists the resources, with their attributes under --json';

/** What to do in place of each of Terraform's other commands. */
export const OTHER_COMMANDS = new Map([
  [
    'workspace',
    'Choose one with --workspace or TF_WORKSPACE. It need not be created, and "pawl status" lists the stacks',
  ],
  ['state', `${TO_SHOW}. To rename one write a moved block, and to let go of one use "pawl forget"`],
  ['refresh', NO_REFRESH],
  ['taint', 'To replace a resource, run "pawl apply -replace=ADDRESS"'],
  ['get', '"pawl init" fetches modules'],
  ['force-unlock', 'A command that was killed leaves no lock, so run it again'],
]);

/** The same arguments, with each of Terraform's options as Pawl's. Terraform takes one dash or two. */
export function withPawlSpellings(argv: string[]): string[] {
  const end = argv.includes('--') ? argv.indexOf('--') : argv.length;
  const name = argv.find((word) => Object.hasOwn(COMMANDS, word));
  const known = { ...COMMON_FLAGS, ...(name && COMMANDS[name]?.flags) };
  const awaitsIdleValue = (word = ''): boolean => IDLE_WITH_VALUE.some((it) => [`-${it}`, `--${it}`].includes(word));
  const spelt = (word: string, at: number): string[] => {
    const [, option = '', value] = /^--?([a-z][a-z-]+)(?:=(.*))?$/s.exec(word) ?? [];
    if (awaitsIdleValue(argv[at - 1]) && !word.startsWith('-')) return [];
    if (IDLE_SWITCHES.includes(option) || IDLE_WITH_VALUE.includes(option) || ALWAYS.test(word)) return [];
    if (option === 'input') return value === 'false' ? ['--no-input'] : [];
    const flag = Object.hasOwn(RENAMED, option) ? (RENAMED[option] ?? '') : option;
    if (Object.hasOwn(NOT_TAKEN, flag)) {
      const refused = flag === 'refresh' || flag === 'get' ? word : `-${flag}`;
      refuse('unsupported', `Pawl does not take ${printable(refused)}. ${NOT_TAKEN[flag]}`);
    }
    if (!Object.hasOwn(known, flag)) return [word];
    if (known[flag]?.value) return [value === undefined ? `--${flag}` : `--${flag}=${value}`];
    if (value === 'false') return [];
    return [value === undefined || value === 'true' ? `--${flag}` : word];
  };
  return [...argv.slice(0, end).flatMap(spelt), ...argv.slice(end)];
}

/** The commands that Terraform has too, each with the one whose `TF_CLI_ARGS_NAME` it reads. */
const COUNTERPARTS = new Map([
  ...['plan', 'apply', 'destroy', 'validate', 'init', 'output', 'import'].map((name) => [name, name] as const),
  ['compile', 'apply'],
]);

function settingsFor(command: string): string[] {
  const counterpart = COUNTERPARTS.get(command);
  return counterpart ? [`TF_CLI_ARGS_${counterpart}`, 'TF_CLI_ARGS'] : [];
}

export function hasArgumentsInEnvironment(command: string, env: Host['env']): boolean {
  return settingsFor(command).some((setting) => env[setting]);
}

/** What `TF_CLI_ARGS` and `TF_CLI_ARGS_NAME` add to a command, in Terraform's order. */
export function argumentsInEnvironment(command: string, env: Host['env']): string[] {
  return settingsFor(command).flatMap((setting) => wordsIn(env[setting] ?? '', setting));
}

const QUOTED = /'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)/gs;
const WORD = new RegExp(`(?:${QUOTED.source}|[^\\s'"\\\\])+`, 'gs');

/** Splits as a shell does, and expands nothing. */
function wordsIn(text: string, setting: string): string[] {
  if (text.replace(WORD, '').trim()) refuse('invalid', `${setting} has a quote that is not closed, or ends in "\\"`);
  return (text.match(WORD) ?? []).map((word) =>
    word.replace(QUOTED, (_, single, double, escaped) => single ?? double?.replace(/\\(.)/gs, '$1') ?? escaped),
  );
}
