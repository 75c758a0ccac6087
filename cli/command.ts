import type { Host } from '../shared/base/index.ts';
import type { Inputs } from '../shared/config/terraform/inputs.ts';
import type { Terminal } from './terminal/terminal.ts';

export interface Flag {
  about: string;
  short?: string;
  /** What its value is called in help. Without one, it is a switch. */
  value?: string;
  repeats?: boolean;
  /** Flags that cannot be given with this one, in camel case. */
  conflicts?: string[];
  /** With this flag, the command takes these in place of its own. */
  operands?: string[];
}

export interface Command {
  about: string;
  /** More for `pawl help COMMAND`. */
  details?: string[];
  /** One in brackets may be left out. */
  operands?: string[];
  flags?: Record<string, Flag>;
  /** Imported on demand, so that a command loads only what it uses. `run` gives the exit status. */
  load(): Promise<{ run(invocation: Invocation): Promise<number> }>;
}

export interface Flags {
  has(name: string): boolean;
  get(name: string): string | undefined;
  all(name: string): string[];
  /** The values of several flags, each with its flag, in the order given. */
  inOrder(names: string[]): [name: string, value: string][];
}

/** All that a command may use of the process. */
export interface Invocation {
  operands: string[];
  flags: Flags;
  env: Host['env'];
  terminal: Terminal;
  /** The current folder before `--chdir`. */
  startedIn: string;
  /** The configuration is to be read as it was for a saved plan. */
  replay?: { stack: string; workspace: string; inputs: Inputs };
  /** Aborts on Ctrl-C, with an `Interrupt` as its reason. */
  signal: AbortSignal;
}
