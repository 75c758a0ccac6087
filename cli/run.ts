import { refuse, VERSION } from '../shared/base/index.ts';
import { quote } from '../shared/config/manifest/problems.ts';
import { readArguments } from './arguments.ts';
import { reportFailure } from './failure.ts';
import { describeCommands } from './table.ts';
import { type Streams, Terminal } from './terminal/terminal.ts';
import { withPawlSpellings } from './terraform-flags.ts';

/** Runs one command line, and gives its exit status. It never throws. */
export async function run(argv: string[], streams: Streams): Promise<number> {
  // Looked for first, so that they hold for a mistake in the other arguments too.
  const options = argv.includes('--') ? argv.slice(0, argv.indexOf('--')) : argv;
  const has = (name: string): boolean =>
    options.some((word) => [`-${name}`, `--${name}`, `-${name}=true`].includes(word));
  const { env, signal } = streams;
  const style = { json: has('json'), isPlain: has('no-color'), neverAsks: has('no-input') || has('input=false') };
  const terminal = new Terminal(streams, style);
  try {
    const line = readArguments(withPawlSpellings(argv));
    if (line.asks === 'run') {
      const { command, operands, flags } = line;
      const startedIn = enter(flags.get('chdir'));
      return await (await command.load()).run({ operands, flags, terminal, env, signal, startedIn });
    }
    if (line.asks === 'version') terminal.result({ version: VERSION }, () => [`pawl ${VERSION}`]);
    else terminal.result({ commands: describeCommands(line.name) }, () => line.text.trimEnd().split('\n'));
    return 0;
  } catch (error) {
    const status = reportFailure(terminal, error);
    return status === 2 && has('detailed-exitcode') ? 1 : status;
  }
}

/** Gives the folder that it leaves. */
function enter(folder: string | undefined): string {
  try {
    const left = process.cwd();
    if (folder !== undefined) process.chdir(folder);
    return left;
  } catch (error) {
    return refuse(
      'invalid',
      `Cannot work in the folder ${quote(folder ?? '.')} (${(error as NodeJS.ErrnoException).code})`,
    );
  }
}
