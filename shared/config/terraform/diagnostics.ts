import { type Code, cachePer, type Diagnostic, getOrAdd, ValidationError } from '../../base/index.ts';
import { LanguageError } from '../../language/errors.ts';
import { lineAt } from '../../language/syntax/lines.ts';
import { diagnosticOf } from '../../language/syntax/position.ts';
import type { Range, Source } from '../../language/syntax/source.ts';
import { printable } from '../manifest/problems.ts';

const MOST_TOLD = 200;
const MOST_AT_A_PLACE = 10;
const LONGEST_MESSAGE = 4000;
/** A login in an address, or a parameter that may be a token, as the source of a module can have. */
const CREDENTIALS = /:(?!\/\/git@)(\/\/)?[^\s"@:/]{1,500}@|[?&](?!ref=|depth=|archive=)[\w-]{1,80}=(?!=)/;
const NEAR = 2000;

interface Finding {
  range: Range | undefined;
  message: string;
  code: Code;
}

/** Collects what is wrong with a configuration, so that all of it is told at once. */
export class Diagnostics {
  readonly #errors = new Findings();
  readonly #warnings = new Findings();
  #count = 0;

  /** How many mistakes were met, with the repeats that are not told. */
  get count(): number {
    return this.#count;
  }

  get warnings(): Diagnostic[] {
    return this.#warnings.inOrder();
  }

  /** False once no more are kept, so that a costly message need not be made. */
  get takesWarnings(): boolean {
    return this.#warnings.size < MOST_TOLD;
  }

  /** The code `too_large` ends the run. */
  error(range: Range | undefined, message: string, code: Code = 'invalid'): void {
    this.#add({ range, message, code }, withoutKeys(message));
  }

  warn(range: Range | undefined, message: string): void {
    if (this.takesWarnings) this.#warnings.add({ range, message, code: 'invalid' }, withoutKeys(message));
  }

  /** Reports the `LanguageError` that the work throws. One for each place is told, whatever each instance says. */
  attempt<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof LanguageError)) throw error;
      const { range, message, code } = error;
      this.#add({ range, message, code }, range ? '' : message);
      return undefined;
    }
  }

  /** Ends the run, for input that is past a limit. */
  stop(range: Range | undefined, message: string): never {
    this.#count += 1;
    throw new ValidationError([...this.#errors.inOrder(), described({ range, message, code: 'too_large' })]);
  }

  throwIfAny(): void {
    if (this.#count > 0) throw this.failure();
  }

  failure(): ValidationError {
    return new ValidationError(this.#errors.inOrder());
  }

  #add(finding: Finding, identity: string): void {
    if (finding.code === 'too_large') this.stop(finding.range, finding.message);
    this.#count += 1;
    this.#errors.add(finding, identity);
    if (this.#errors.size < MOST_TOLD) return;
    const last: Diagnostic = { code: 'invalid', message: `Stopped after ${MOST_TOLD} mistakes` };
    throw new ValidationError([...this.#errors.inOrder(), last]);
  }
}

const privateCopyOf = cachePer((source: Source): Source => ({ ...source, isPrivate: true }));

/** The same place, for a line that may hold a password: an excerpt there shows no value. */
export function privately(range: Range): Range {
  return { ...range, source: privateCopyOf(range.source) };
}

class Findings {
  readonly #all: Finding[] = [];
  readonly #identities = new Map<string, Set<string>>();

  get size(): number {
    return this.#all.length;
  }

  add(finding: Finding, identity: string): void {
    const { range, message } = finding;
    const place = range ? `${range.source.name}:${range.start}:${range.end}` : message;
    const told = getOrAdd(this.#identities, place, () => new Set<string>());
    // An empty identity adds nothing to what has been said of the place.
    if (told.has(identity) || told.size >= (identity ? MOST_AT_A_PLACE : 1)) return;
    told.add(identity);
    this.#all.push(finding);
  }

  inOrder(): Diagnostic[] {
    const fileOf = ({ range }: Finding): string => range?.source.name ?? '';
    const compare = (a: Finding, b: Finding): number => {
      if (fileOf(a) !== fileOf(b)) return fileOf(a) < fileOf(b) ? -1 : 1;
      return (a.range?.start ?? 0) - (b.range?.start ?? 0);
    };
    return this.#all.toSorted(compare).map(described);
  }
}

/** Messages that differ only in the key of an instance tell of one mistake. */
function withoutKeys(message: string): string {
  return message.slice(0, LONGEST_MESSAGE).replace(/\[(\d+|"(?:[^"\\]|\\.)*")\]/g, '[]');
}

function described({ range, message, code }: Finding): Diagnostic {
  const short = message.length > LONGEST_MESSAGE ? `${message.slice(0, LONGEST_MESSAGE)}…` : message;
  const place = range && isNearCredentials(range) ? privately(range) : range;
  return { ...diagnosticOf(new LanguageError(short, place)), code, message: printable(short) };
}

function isNearCredentials({ source, start }: Range): boolean {
  const line = lineAt(source, start);
  return CREDENTIALS.test(source.text.slice(Math.max(line.start, start - NEAR), Math.min(line.end, start + NEAR)));
}
