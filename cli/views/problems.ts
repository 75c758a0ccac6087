import { cachePer, type Diagnostic } from '../../shared/base/index.ts';
import type { Terminal } from '../terminal/terminal.ts';
import { bold, cyan, dim, type Line, red, widthOf, yellow } from '../terminal/text.ts';

export interface Source {
  name: string;
  text(): string;
}

const BEFORE = 60;
const AFTER = 40;
const PLACE = /:(\d+):(\d+)$/;

export function problemLines(problems: Diagnostic[], source?: Source): Line[] {
  const needsText = problems.some(({ at, excerpt }) => !excerpt && PLACE.test(at ?? ''));
  const lines = needsText ? source?.text().split('\n') : undefined;
  const hasExcerpts = lines !== undefined || problems.some(({ excerpt }) => excerpt);
  const shown = problems.flatMap((problem): Line[] => [
    heading(problem),
    ...(hasExcerpts ? [...excerptLines(problem, lines), ''] : []),
  ]);
  if (!hasExcerpts) return shown;
  const files = new Set(problems.flatMap(({ at = '', excerpt }) => (excerpt ? [at.replace(PLACE, '')] : [])));
  if (source && lines) files.add(source.name);
  const count = `${problems.length} mistake${problems.length > 1 ? 's' : ''}`;
  return [...shown, `${count} in ${files.size > 1 ? `${files.size} files` : [...files].join()}. Nothing was changed.`];
}

const toldOn = cachePer((_: Terminal) => new Set<string>());

/** Each is said once, however often the configuration is compiled. */
export function sayWarnings(terminal: Terminal, warnings: Diagnostic[]): void {
  const told = toldOn(terminal);
  for (const { at, message } of warnings) {
    if (!told.has(`${at} ${message}`)) terminal.say([at ? bold(`${at}: `) : '', yellow('warning: '), message]);
    told.add(`${at} ${message}`);
  }
}

function heading({ at, field, message, request_id }: Diagnostic): Line {
  return [
    at ? [bold(`${at}: `), red('error: ')] : red('error: '),
    field ? [cyan(field), ': '] : '',
    message,
    request_id ? dim(` (request ${request_id})`) : '',
  ];
}

/** The line with a caret under the place. */
function excerptLines({ at = '', excerpt }: Diagnostic, lines: string[] = []): Line[] {
  const [, row = '', column] = PLACE.exec(at) ?? [];
  const { text, start, length } = excerpt ?? excerptAt(lines[Number(row) - 1] ?? '', Number(column) - 1);
  if (!text) return [];
  const gutter = row.padStart(4);
  const caret = '^'.repeat(Math.max(1, widthOf(text.slice(start, start + length))));
  return [
    [dim(`${gutter} │ `), text],
    [dim(`${' '.repeat(gutter.length)} │ `), ' '.repeat(widthOf(text.slice(0, start))), red(caret)],
  ];
}

/** Of a long line, such as a whole JSON file, only what is near. */
function excerptAt(text: string, offset: number): NonNullable<Diagnostic['excerpt']> {
  const before = offset > BEFORE ? `…${text.slice(offset - BEFORE, offset)}` : text.slice(0, offset);
  const room = AFTER + BEFORE - before.length;
  const after = text.length > offset + room ? `${text.slice(offset, offset + room)}…` : text.slice(offset);
  const word = /^("[^"]*"|'[^']*'|[^\s,:{}[\]]+)/.exec(after)?.[0] ?? '';
  return { text: `${before}${after}`, start: before.length, length: word.length };
}
