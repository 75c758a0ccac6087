// Terraform's way of writing options, so that people's habits and scripts keep working.

import { refuse } from '../shared/base/index.ts';
import { COMMANDS, COMMON_FLAGS } from './table.ts';

const RENAMED: Record<string, string> = { 'auto-approve': 'yes' };

/** They steer locks, plugins and Terraform's own output, and nothing that Pawl has. */
const WITHOUT_EFFECT = /^-(lock|lock-timeout|parallelism|backend|lockfile)=|^-(compact-warnings|concise|reconfigure)$/;

const NOT_TAKEN: Record<string, string> = {
  target: 'Pawl applies the whole configuration',
  exclude: 'Pawl applies the whole configuration',
  replace: 'To replace a resource, remove it with "pawl delete" and apply again',
  out: 'Pawl saves no plan. Its apply plans again, and asks before it deletes',
  'refresh-only': 'Every plan reads the cloud, and there is no state to refresh',
  state: 'Pawl reads a state of Terraform only in "pawl import"',
};

/** The same arguments, with each of Terraform's options as Pawl's. */
export function withPawlSpellings(argv: string[]): string[] {
  const end = argv.includes('--') ? argv.indexOf('--') : argv.length;
  const name = argv.find((word) => Object.hasOwn(COMMANDS, word));
  const known = { ...COMMON_FLAGS, ...(name && COMMANDS[name]?.flags) };
  const spelt = (word: string): string[] => {
    const [, option = '', value] = /^-([a-z][a-z-]+)(?:=(.*))?$/s.exec(word) ?? [];
    if (WITHOUT_EFFECT.test(word)) return [];
    if (option === 'input') return value === 'false' ? ['--no-input'] : [];
    const flag = Object.hasOwn(RENAMED, option) ? (RENAMED[option] ?? '') : option;
    if (Object.hasOwn(NOT_TAKEN, flag)) refuse('unsupported', `Pawl does not take -${flag}. ${NOT_TAKEN[flag]}`);
    if (!Object.hasOwn(known, flag)) return [word];
    if (known[flag]?.value) return [value === undefined ? `--${flag}` : `--${flag}=${value}`];
    if (value === 'false') return [];
    return [value === undefined || value === 'true' ? `--${flag}` : word];
  };
  return [...argv.slice(0, end).flatMap(spelt), ...argv.slice(end)];
}
