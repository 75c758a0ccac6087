import { CommanderError, InvalidArgumentError, Option, Command as Parser } from 'commander';
import { refuse, VERSION } from '../shared/base/index.ts';
import { printable } from '../shared/config/manifest/problems.ts';
import type { Command, Flag, Flags } from './command.ts';
import { COMMANDS, COMMON_FLAGS, usageOf } from './table.ts';
import { OTHER_COMMANDS } from './terraform-flags.ts';

export type CommandLine =
  | { asks: 'version' }
  /** Without a name, the help is that of the whole program. */
  | { asks: 'help'; name: string | undefined; text: string }
  | { asks: 'run'; name: string; command: Command; operands: string[]; flags: Flags };

/** Each flag that has a value, in the order given. */
type Values = [name: string, value: string][];

/** Prints nothing, and throws a `ValidationError` for a mistake. */
export function readArguments(argv: string[]): CommandLine {
  const values: Values = [];
  const program = programFor(argv, values);
  let parser = program;
  program.hook('preSubcommand', (_, chosen) => {
    parser = chosen;
  });
  const helpOn = (subject: Parser): CommandLine => ({
    asks: 'help',
    name: subject === program ? undefined : subject.name(),
    text: subject.helpInformation(),
  });
  try {
    program.parse(argv, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.code === 'commander.version') return { asks: 'version' };
    if (error.code.startsWith('commander.help')) return helpOn(parser.name() === 'help' ? program : parser);
    return refuse('invalid', describe(error, parser, argv));
  }
  const command = COMMANDS[parser.name()];
  if (command)
    return { asks: 'run', name: parser.name(), command, operands: parser.args, flags: flagsOf(parser, values) };
  if (parser.name() === 'version') return { asks: 'version' };
  return helpOn(program.commands.find((it) => it.name() === parser.args[0]) ?? program);
}

function programFor(argv: string[], values: Values): Parser {
  const program = new Parser('pawl')
    .description('A cloud provisioner that can be killed anywhere and leaks nothing. New here? Try "pawl demo".')
    .usage('COMMAND [options]')
    .version(VERSION, '-v, --version', 'Show the version')
    .helpOption('-h, --help', COMMON_FLAGS.help?.about)
    // Otherwise a mistyped `-vars` after a command would be read as `-v`.
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ writeOut: () => {}, writeErr: () => {} })
    .configureHelp({ helpWidth: 100, subcommandTerm: (it) => `${it.name()} ${it.usage()}`.trim() });
  addFlags(program, COMMON_FLAGS, argv, values);
  for (const [name, command] of Object.entries(COMMANDS)) {
    const { about, details = [], flags = {} } = command;
    const parser = program.command(name).summary(about).usage(usageOf(command).join(' '));
    // Every start pays for what is built here, and the list of commands needs no more.
    if (!argv.includes(name)) continue;
    parser.description([`${about}.`, ...details].join('\n'));
    addFlags(parser, { ...flags, ...COMMON_FLAGS }, argv, values);
    const form = Object.entries(flags).find(
      ([long, flag]) => flag.operands && argv.some((word) => word.split('=')[0] === `--${long}`),
    );
    const operands = form?.[1].operands ?? command.operands ?? [];
    for (const operand of operands) parser.argument(operand, '', notEmpty);
    if (form) parser.usage([...operands, `--${form[0]}`, form[1].value].join(' '));
  }
  const help = program.command('help').summary("Show a command's options").usage('[COMMAND]');
  help.addArgument(help.createArgument('[COMMAND]').choices([...Object.keys(COMMANDS), 'help']));
  for (const parser of [help, program.command('version', { hidden: true })])
    addFlags(parser, COMMON_FLAGS, argv, values);
  return program;
}

function addFlags(
  parser: Parser,
  { help: _builtIn, ...flags }: Record<string, Flag>,
  argv: string[],
  values: Values,
): void {
  for (const [long, { short, value, about, repeats, conflicts = [] }] of Object.entries(flags)) {
    const option = new Option(`${short ? `-${short}, ` : ''}--${long}${value ? ` <${value}>` : ''}`, about);
    // Left alone, commander takes the next flag as a forgotten value, and drops the first of two values.
    const collect = (text: string, earlier: string[] = []): string[] => {
      if (/^-./.test(text) && argv.includes(text)) throw new InvalidArgumentError('The value is missing.');
      if (earlier.length > 0 && !repeats) throw new InvalidArgumentError('The option is given twice.');
      values.push([long, notEmpty(text)]);
      return [...earlier, text];
    };
    if (value) option.argParser(collect);
    parser.addOption(option.conflicts(conflicts));
  }
}

/** An unset shell variable must not turn "this one" into "all of them". */
function notEmpty(text: string): string {
  if (text === '') throw new InvalidArgumentError('It is empty.');
  return text;
}

function flagsOf(parser: Parser, values: Values): Flags {
  const keyOf = (name: string): string =>
    parser.options.find(({ long }) => long === `--${name}`)?.attributeName() ?? '';
  const inOrder = (names: string[]): Values => values.filter(([name]) => names.includes(name));
  const all = (name: string): string[] => inOrder([name]).map(([, value]) => value);
  return {
    has: (name) => parser.getOptionValueSourceWithGlobals(keyOf(name)) === 'cli',
    get: (name) => all(name)[0],
    all,
    inOrder,
  };
}

function describe({ code, message }: CommanderError, parser: Parser, argv: string[]): string {
  const [name = ''] = parser.args;
  if (code === 'commander.unknownCommand' && OTHER_COMMANDS.has(name))
    return `Pawl has no command "${name}". ${OTHER_COMMANDS.get(name)}`;
  const cause = message.replace(/^error: /, '').replace(/\n(?=\(Did you mean)/, ' ');
  // Terraform's options have one dash, and commander reads `-file` as `-f ile`.
  const dashes = argv.some((word) => /^-[a-z][a-z-]{2,}(=|$)/.test(word))
    ? 'A long option starts with two dashes. '
    : '';
  const usage = parser.parent ? `Usage: pawl ${parser.name()} ${parser.usage()}` : '"pawl help" lists the commands';
  const isAsTerraform = parser.name() === 'import' && parser.args.length === 2 && name.includes('.');
  const block = isAsTerraform ? '. In a Terraform folder, write an import block and apply' : '';
  return printable(`${cause.replace(/\.$/, '')}. ${dashes}${usage.trim()}${block}`);
}
