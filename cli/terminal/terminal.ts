import { type Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Host, Prompter } from '../../shared/base/index.ts';
import { bold, clip, escapeHidden, type Line, render } from './text.ts';

type Output = Writable & { isTTY?: boolean; columns?: number; rows?: number };

export interface Streams {
  env: Host['env'];
  stdin: Readable & { isTTY?: boolean };
  stdout: Output;
  stderr: Output;
  signal: AbortSignal;
}

/** What the command line asks of the terminal. */
interface Style {
  json: boolean;
  isPlain?: boolean;
  neverAsks?: boolean;
}

/** Results go to standard output. Progress, questions and errors go to standard error. */
export class Terminal implements Prompter {
  readonly json: boolean;
  readonly #streams: Streams;
  readonly #style: Style;
  #frameHeight = 0;
  #hasDocument = false;
  #isUnattended = false;
  #isAsking = false;
  #lastQuestion: Promise<unknown> = Promise.resolve();

  constructor(streams: Streams, style: Style) {
    this.#streams = streams;
    this.#style = style;
    this.json = style.json;
  }

  get input(): Readable {
    return this.#streams.stdin;
  }

  /** Whether progress can be redrawn in place. Log lines would tear it. */
  get isLive(): boolean {
    const { stderr, env } = this.#streams;
    return stderr.isTTY === true && env.TERM !== 'dumb' && !env.PAWL_LOG;
  }

  get canAsk(): boolean {
    const { stdin, stderr } = this.#streams;
    if (this.#style.neverAsks || this.#isUnattended) return false;
    return stdin.isTTY === true && stdin.readable && stderr.isTTY === true;
  }

  /** For a server: nobody watches its terminal, even if it has one. */
  stopAsking(): void {
    this.#isUnattended = true;
  }

  get size(): { width: number; height: number } {
    const { stdout, stderr } = this.#streams;
    return { width: stderr.columns || stdout.columns || 100, height: stderr.rows || 24 };
  }

  /** The command's answer: the document with `--json`, and otherwise the lines. */
  result(document: object, lines: () => Line[]): void {
    if (this.json) this.document(document);
    else this.#write(this.#streams.stdout, lines());
  }

  /** With `--json`, the first document is the only one. */
  document(document: object): void {
    if (!this.json || this.#hasDocument) return;
    this.#hasDocument = true;
    this.erase();
    this.#streams.stdout.write(`${escapeHidden(JSON.stringify(document, null, 2))}\n`);
  }

  /** For text that must arrive unchanged, and that the caller has made safe. */
  verbatim(text: string): void {
    this.erase();
    this.#streams.stdout.write(text);
  }

  /** For a user's text. A program gets it unchanged, and a terminal gets nothing that it would act on. */
  raw(text: string): void {
    if (this.#streams.stdout.isTTY) this.print(...text.split('\n'));
    else this.verbatim(text);
  }

  /** For a result that comes bit by bit. With `--json` it counts as progress. */
  print(...lines: Line[]): void {
    this.#write(this.json ? this.#streams.stderr : this.#streams.stdout, lines);
  }

  say(...lines: Line[]): void {
    this.#write(this.#streams.stderr, lines);
  }

  /** For `jsonLog`, whose lines are safe already. */
  readonly log = (line: string): void => void this.#streams.stderr.write(line);

  /** Draws over the last frame. Anything else that is written takes the frame away. */
  draw(lines: Line[]): void {
    if (!this.isLive || this.#isAsking) return;
    const { stderr } = this.#streams;
    const { width, height } = this.size;
    const shown = lines.slice(0, Math.max(1, height - 1));
    const rows = shown.map((line) => `\x1b[2K${render(clip(line, width - 1), this.#hasColour(stderr))}\n`);
    // Wrapping is off meanwhile, so a line of wide characters still takes one row.
    stderr.write(`${this.#toTop()}\x1b[?7l${rows.join('')}\x1b[?7h\x1b[J`);
    this.#frameHeight = shown.length;
  }

  erase(): void {
    if (this.#frameHeight > 0) this.#streams.stderr.write(`${this.#toTop()}\x1b[J`);
    this.#frameHeight = 0;
  }

  /** Anything but a yes is a no. */
  async ask(question: string): Promise<boolean> {
    return /^\s*y(es)?\s*$/i.test(await this.#inTurn([bold(question), ' [y/N]'], false));
  }

  askSecret(question: string): Promise<string> {
    return this.#inTurn(bold(question), true);
  }

  async sleep(ms: number): Promise<void> {
    const { signal } = this.#streams;
    await sleep(ms, undefined, { signal }).catch(() => signal.throwIfAborted());
  }

  /** A login may need an answer while another question is open. */
  #inTurn(question: Line, isSecret: boolean): Promise<string> {
    const answer = this.#lastQuestion.then(() => this.#readAnswer(question, isSecret));
    this.#lastQuestion = answer.catch(() => {});
    return answer;
  }

  async #readAnswer(question: Line, isSecret: boolean): Promise<string> {
    const { stdin, stderr, signal } = this.#streams;
    const { createInterface } = await import('node:readline');
    signal.throwIfAborted();
    this.erase();
    // The terminal does the editing, so Ctrl-C stays a signal. For a secret the reader does, and its echo is dropped.
    const output = isSecret ? new Writable({ write: (_chunk, _encoding, done) => done() }) : undefined;
    const reader = createInterface({ input: stdin, output, terminal: isSecret, signal });
    reader.on('SIGINT', () => process.kill(process.pid, 'SIGINT'));
    stderr.write(`${render(question, this.#hasColour(stderr))} `);
    this.#isAsking = true;
    const { value } = await reader[Symbol.asyncIterator]().next();
    this.#isAsking = false;
    reader.close();
    signal.throwIfAborted();
    stderr.write('\n');
    return value ?? '';
  }

  #write(stream: Output, lines: Line[]): void {
    this.erase();
    const colour = this.#hasColour(stream);
    if (lines.length > 0) stream.write(lines.map((line) => `${render(line, colour)}\n`).join(''));
  }

  #toTop(): string {
    return this.#frameHeight > 0 ? `\r\x1b[${this.#frameHeight}A` : '';
  }

  #hasColour(stream: Output): boolean {
    const { NO_COLOR, FORCE_COLOR, TERM } = this.#streams.env;
    if (NO_COLOR || this.#style.isPlain) return false;
    return FORCE_COLOR ? !['0', 'false'].includes(FORCE_COLOR) : stream.isTTY === true && TERM !== 'dumb';
  }
}
