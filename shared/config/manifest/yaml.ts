import { Composer, type CST, type Document, LineCounter, Parser, type YAMLError } from 'yaml';
import { type Code, decodeText, type Json, LIMITS, ValidationError } from '../../base/index.ts';
import { causeOf, typoInPlain } from '../../base/syntax/yaml.ts';
import { lexemesOf } from '../../base/syntax/yaml-lexemes.ts';
import { childOf, TOO_DEEP, writtenPath } from './plain.ts';
import { type Locate, Problems, printable, showBytes, type Within } from './problems.ts';
import { excessIn } from './yaml-size.ts';
import { Converter, type Placer } from './yaml-values.ts';

const MOST_ERRORS = 1000;

interface YamlFile {
  /** Numbers that would not print as they were typed, such as `010` and `1.10`, are text. `check` converts them. */
  data: Json;
  /** Places each problem in the file. It may hold some already, so end with `throwIfAny`. */
  problems: Problems;
  locate: Locate;
}

function refuseAt(at: string, message: string, code: Code = 'invalid'): never {
  throw new ValidationError([{ code, message, at }]);
}

/**
 * Reads one document of YAML or JSON, within the stated limits. Throws a `ValidationError` if it cannot be read at all.
 * A file of comments alone is refused too, unless `ifOnlyComments` gives its data.
 */
export function readYaml(bytes: Uint8Array, file: string, ifOnlyComments?: Json): YamlFile {
  const name = printable(file);
  const tooLarge = `The file is larger than ${showBytes(LIMITS.manifestBytes)}`;
  // UTF-16 takes two bytes for what UTF-8 holds in one.
  if (bytes.length > LIMITS.manifestBytes * 2 + 2) refuseAt(name, tooLarge, 'too_large');
  const text = decodeText(bytes, (what) => refuseAt(name, `The file ${what}`));
  const excess = text.length > LIMITS.manifestBytes ? tooLarge : excessIn(text);
  if (excess) refuseAt(name, excess, 'too_large');
  const lines = new LineCounter();
  const place = (offset: number): string => {
    const { line, col } = lines.linePos(offset);
    return `${name}:${line}:${col}`;
  };
  let data: Json = null;
  const locate: Locate = (path, within) => {
    let [value, offset]: [Json | undefined, number] = [data, document?.contents?.range[0] ?? 0];
    for (const step of writtenPath(data, path)) {
      offset = converter.offsetOf(value, step) ?? offset;
      value = childOf(value, step);
    }
    const written = within && within.text === value && converter.textAt(offset);
    return place(written ? written[0] + offsetIn(text.slice(...written), within) : offset);
  };
  const problems = new Problems(locate);
  const document = onlyDocument(text, lines, place, problems);
  const converter = new Converter(place, problems);
  if (document) data = converter.convert(document.contents, []);
  else if (ifOnlyComments !== undefined && text.trim()) data = ifOnlyComments;
  else refuseAt(place(0), 'The file is empty');
  return { data, problems, locate };
}

/** Finds a place in a text as it is written, where quotes, escapes and indents lie between its characters. */
function offsetIn(written: string, { text, offset }: Within): number {
  let found = -1;
  for (const character of text.slice(0, offset + 1).replace(/\s/g, '')) {
    const next = written.indexOf(character, found + 1);
    if (next < 0) break;
    found = next;
  }
  return Math.max(0, found);
}

function onlyDocument(
  text: string,
  lines: LineCounter,
  place: Placer,
  problems: Problems,
): Document.Parsed | undefined {
  // The library's own check for repeated keys takes quadratic time.
  const composer = new Composer({ schema: 'core', resolveKnownTags: false, merge: false, uniqueKeys: false });
  limitErrors(composer);
  const documents: Document.Parsed[] = [];
  const told = new Set<number>();
  for (const document of composer.compose(tokens(text, lines, place), true, text.length)) {
    const unknownTags = document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED');
    for (const error of [...document.errors, ...unknownTags]) {
      const { line } = lines.linePos(error.pos[0]);
      // After one syntax error the parser complains of all that follows on the line.
      if (told.has(line)) continue;
      told.add(line);
      const source = text.slice(lines.lineStarts[line - 1], lines.lineStarts[line]);
      const advice = ownAdvice(error, source);
      // The lines after such a value are misread too.
      if (advice && error.code === 'BLOCK_AS_IMPLICIT_KEY') refuseAt(place(error.pos[0]), advice);
      // Only the first error is traced, as those after it mostly follow from it.
      const cause = advice || told.size > 1 ? undefined : causeOf(error, text);
      if (cause) refuseAt(place(cause.offset), cause.message);
      const message = advice ?? `Not valid YAML: ${error.message.slice(0, 200)}`;
      problems.addPlaced({ code: 'invalid', message, at: place(error.pos[0]) });
    }
    const [start = 0, end = 0] = document.contents?.range ?? [];
    if (end > start && documents.push(document) > 1) {
      const message = 'A second YAML document starts here. Put each in a file of its own';
      problems.addPlaced({ code: 'invalid', message, at: place(start) });
      break;
    }
  }
  problems.throwIfAny();
  return documents[0];
}

/** What only a file of Pawl's own gets wrong. */
function ownAdvice({ code }: YAMLError, line: string): string | undefined {
  if (code === 'TAG_RESOLVE_FAILED') return 'Pawl reads no YAML tags. If "!" starts a text, put the text in quotes';
  if (code === 'BLOCK_AS_IMPLICIT_KEY' && /\$\{[^}]{0,2000}:\s/.test(line.slice(0, 4000)))
    return `YAML takes ": " for the end of a key. Put single quotes around this value, as in '\${a ? "b" : "c"}'`;
  const isBare =
    /^(UNEXPECTED_TOKEN|MISSING_CHAR)$/.test(code) &&
    /[:,[]\s*[\w./-]*\$\{/.test(line.slice(0, 2000).replace(/"[^"]*"|'[^']*'/g, '""'));
  return isBare ? 'Inside { } or [ ], a reference needs quotes around it, as in "${box.id}"' : undefined;
}

/** An error takes a kilobyte, and a text can have one for each character. The library has no option for this. */
function limitErrors(composer: Composer): void {
  const reporter = composer as unknown as { onError(...error: unknown[]): void };
  const { onError } = reporter;
  let [errors, warnings] = [0, 0];
  reporter.onError = (source, code, message, isWarning) => {
    const isHarmless = isWarning && code !== 'TAG_RESOLVE_FAILED';
    if ((isHarmless ? warnings++ : errors++) < MOST_ERRORS) onError(source, code, message, isWarning);
  };
}

/** Watches the depth while parsing, as the composer recurses, and stops at what would parse as it was not meant. */
function* tokens(text: string, lines: LineCounter, place: Placer): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  let errors = 0;
  for (const { source, offset, type } of lexemesOf(text)) {
    for (const token of parser.next(source)) {
      yield token;
      if (token.type === 'error' && ++errors === MOST_ERRORS) return;
    }
    const typo = type === 'plain' && typoInPlain(source, offset);
    if (typo) refuseAt(place(typo.offset), typo.message);
    if (parser.stack.length > LIMITS.nesting + 8) refuseAt(place(parser.offset), TOO_DEEP, 'too_large');
  }
  yield* parser.end();
}
