import { setMaxListeners } from 'node:events';
import { refuse, ValidationError, VERSION } from '../shared/base/index.ts';
import { quote } from '../shared/config/manifest/problems.ts';
import { type CommandLine, readArguments } from './arguments.ts';
import { reportFailure } from './failure.ts';
import { hasTerraformFiles } from './folder/find.ts';
import { describeCommands } from './table.ts';
import { type Streams, Terminal } from './terminal/terminal.ts';
import { argumentsInEnvironment, hasArgumentsInEnvironment, withPawlSpellings } from './terraform-flags.ts';

/** Runs one command line, and gives its exit status. It never throws. */
export async function run(given: string[], streams: Streams): Promise<number> {
  const { env, signal } = streams;
  // Each read that waits to be tried again listens to it, and Node 20 takes more than ten for a leak.
  setMaxListeners(0, signal);
  let argv = given;
  // Looked for first, so that they hold for a mistake in the other arguments too.
  const has = (name: string): boolean =>
    (argv.includes('--') ? argv.slice(0, argv.indexOf('--')) : argv).some((word) =>
      [name, `${name}=true`].some((it) => word === `-${it}` || word === `--${it}`),
    );
  const newTerminal = (): Terminal =>
    new Terminal(streams, {
      json: has('json'),
      isPlain: has('no-color'),
      neverAsks: has('no-input') || has('input=false'),
    });
  let terminal = newTerminal();
  try {
    let line = readArguments(withPawlSpellings(argv));
    const startedIn = line.asks === 'run' ? enter(line.flags.get('chdir')) : '';
    if (line.asks === 'run' && hasArgumentsInEnvironment(line.name, env) && isOnFolder(line)) {
      argv = argv.toSpliced(indexOfCommand(argv, line.name) + 1, 0, ...argumentsInEnvironment(line.name, env));
      terminal = newTerminal();
      line = readWithAdded(argv);
    }
    if (line.asks === 'run') {
      const { command, operands, flags } = line;
      return await (await command.load()).run({ operands, flags, terminal, env, signal, startedIn });
    }
    if (line.asks === 'version') terminal.result({ version: VERSION }, () => [`pawl ${VERSION}`]);
    else {
      const { name, text } = line;
      terminal.result({ commands: describeCommands(name) }, () => text.trimEnd().split('\n'));
    }
    return 0;
  } catch (error) {
    const status = reportFailure(terminal, error);
    return status === 2 && has('detailed-exitcode') ? 1 : status;
  }
}

/** Terraform's settings are not meant for a manifest, nor for a stack that is given by name. */
function isOnFolder({ name, operands, flags }: Extract<CommandLine, { asks: 'run' }>): boolean {
  const namesStack = operands.length > (name === 'output' ? 1 : 0);
  const isOfFolder = name === 'import' ? flags.has('file') : !namesStack;
  return isOfFolder && hasTerraformFiles(flags.get('file') ?? '.');
}

function indexOfCommand(argv: string[], name: string): number {
  return argv.findIndex((word, at) => word === name && !/^--?chdir$/.test(argv[at - 1] ?? ''));
}

/** The rest of the line has been read already, so a mistake comes of what the environment adds. */
function readWithAdded(argv: string[]): CommandLine {
  try {
    return readArguments(withPawlSpellings(argv));
  } catch (error) {
    if (!(error instanceof ValidationError)) throw error;
    throw new ValidationError(error.problems.map((it) => ({ ...it, message: `In TF_CLI_ARGS: ${it.message}` })));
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
