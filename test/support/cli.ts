import { spawn } from 'node:child_process';
import { PassThrough } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { buildCli } from '../../scripts/build.ts';

type Env = Record<string, string | undefined>;

export interface CliOptions {
  /** All that the command gets, beside `PATH`. */
  env?: Env;
  cwd?: string;
  input?: string | Buffer;
}

export interface CliResult {
  status: number | null;
  stdout: string;
  stderr: string;
  /** Standard output, parsed. */
  readonly json: ReturnType<typeof JSON.parse>;
}

/** A command that a test starts downloads no release data. */
const OFFLINE = { PAWL_CHECK_UPSTREAM: 'none' };

let built: Promise<string> | undefined;

/** The built command's path. It is apart from `dist`, and no other build changes it. */
export function builtCli() {
  const folder = fileURLToPath(new URL('../../.tools/cli', import.meta.url));
  built ??= buildCli({ folder, pinned: true }).then(({ command }) => command);
  return built;
}

function collect(stdout: NodeJS.ReadableStream, stderr: NodeJS.ReadableStream, ended: Promise<number | null>) {
  const output = { stdout: '', stderr: '' };
  stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  let hasEnded = false;
  const done = ended.then((status): CliResult => {
    hasEnded = true;
    return Object.defineProperty({ status, ...output }, 'json', { get: () => JSON.parse(output.stdout) }) as CliResult;
  });
  /** Waits for a pattern on either stream, and throws if the command ends without it. */
  const printed = async (pattern: RegExp) => {
    for (;;) {
      const match = pattern.exec(output.stdout) ?? pattern.exec(output.stderr);
      if (match) return match;
      if (hasEnded) throw new Error(`It ended without printing ${pattern}:\n${output.stdout}${output.stderr}`);
      await new Promise((resolve) => setTimeout(resolve, 5));
    }
  };
  return { output, done, printed };
}

/** Starts the built command in a process of its own. */
export async function startCli(args: string[], { env, cwd, input }: CliOptions = {}) {
  const child = spawn(process.execPath, [await builtCli(), ...args], {
    cwd,
    env: { PATH: process.env.PATH, ...OFFLINE, ...env },
  });
  child.stdin.on('error', () => {}).end(input);
  const ended = new Promise<number | null>((resolve, reject) => child.on('close', resolve).on('error', reject));
  return { child, ...collect(child.stdout, child.stderr, ended) };
}

export async function runCli(args: string[], options?: CliOptions) {
  return (await startCli(args, options)).done;
}

export interface InlineOptions extends Omit<CliOptions, 'cwd'> {
  /** Makes every stream a terminal of this size. `input` is then what the user types. */
  terminal?: { columns: number; rows: number };
}

/** Runs a command from source in this process, which costs no start-up. */
export function startInline(args: string[], { env = {}, input, terminal }: InlineOptions = {}) {
  const stream = () => Object.assign(new PassThrough(), terminal && { isTTY: true, ...terminal });
  const [stdin, stdout, stderr] = [stream(), stream(), stream()];
  if (input !== undefined || !terminal) stdin.end(input);
  const interrupted = new AbortController();
  const ended = import('../../cli/run.ts').then(async ({ run }) => {
    const status = await run(args, { env: { ...OFFLINE, ...env }, stdin, stdout, stderr, signal: interrupted.signal });
    await Promise.all([stdout, stderr].map((it) => new Promise((resolve) => it.end().on('end', resolve))));
    return status;
  });
  const interrupt = async () => interrupted.abort(new (await import('../../cli/failure.ts')).Interrupt('SIGINT'));
  return { stdin, interrupt, ...collect(stdout, stderr, ended) };
}

export function runInline(args: string[], options?: InlineOptions) {
  return startInline(args, options).done;
}
