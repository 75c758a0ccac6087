import { type Code, type Diagnostic, ValidationError } from '../../base/index.ts';

export type Path = readonly (string | number)[];

/** A place in a field's text. */
export interface Within {
  text: string;
  offset: number;
}

/** Gives `file:line:column` for a field, or for the nearest one around it. */
export type Locate = (path: Path, within?: Within) => string;

/** One that is costly to make, as one with a suggestion is, can be a function. */
export type Message = string | (() => string);

const MOST_PROBLEMS = 200;
const MOST_IN_A_FIELD = 10;
const LONGEST_QUOTE = 80;

/** Collects what is wrong with one input, so that all of it is told at once. */
export class Problems {
  readonly #found = new Map<string, Diagnostic>();
  readonly #settled = new Set<string>();
  readonly #locate: Locate | undefined;
  readonly #recent = new Map<string, number>();
  #told = 0;

  /** How many mistakes were met, with the repeats that are not told. */
  met = 0;

  /** Gives what to add to each message about a field, such as where its value came from. */
  note: (path: Path) => string = () => '';

  constructor(locate?: Locate) {
    this.#locate = locate;
  }

  placeOf(path: Path, within?: Within): string | undefined {
    return this.#locate?.(path, within);
  }

  add(path: Path, message: Message, code: Code = 'invalid', within?: Within): void {
    this.met += 1;
    const field = showPath(path);
    const told = this.#recent.get(field) ?? 0;
    if (this.#settled.has(field) || told >= MOST_IN_A_FIELD) return;
    this.#recent.set(field, told + 1);
    const at = this.placeOf(path, within);
    const text = (typeof message === 'string' ? message : message()) + this.note(path);
    this.addPlaced({ code, message: text, ...(at ? { at } : {}), ...(field ? { field } : {}) });
  }

  addPlaced(problem: Diagnostic): void {
    const message = printable(problem.message);
    this.#found.set(`${problem.at}\n${problem.field}\n${message}`, { ...problem, message });
    if (++this.#told < MOST_PROBLEMS) return;
    throw new ValidationError([
      ...this.#inOrder(),
      { code: 'invalid', message: `Stopped after ${MOST_PROBLEMS} mistakes` },
    ]);
  }

  /** The fields that have a problem get no more, so that a counted resource's mistake is told once. */
  settle(): void {
    for (const field of this.#recent.keys()) this.#settled.add(field);
    this.#recent.clear();
  }

  /** Ends the reading, for what cannot or must not be read any further. */
  stop(path: Path, message: string, code: Code = 'too_large'): never {
    this.#settled.clear();
    this.#recent.clear();
    this.add(path, message, code);
    throw new ValidationError(this.#inOrder());
  }

  throwIfAny(): void {
    if (this.#found.size > 0) throw new ValidationError(this.#inOrder());
  }

  #inOrder(): Diagnostic[] {
    const place = ({ at }: Diagnostic): number => {
      const [, line = 0, column = 0] = /:(\d+):(\d+)$/.exec(at ?? '') ?? [];
      return Number(line) * 1e7 + Number(column);
    };
    return [...this.#found.values()].sort((a, b) => place(a) - place(b));
  }
}

export function showPath(path: Path): string {
  const steps = path.map((step, index) => {
    if (typeof step === 'number') return `[${step}]`;
    if (step.length > LONGEST_QUOTE || !/^[\w$-]+$/.test(step)) return `[${quote(step)}]`;
    return index === 0 ? step : `.${step}`;
  });
  return steps.join('');
}

/** A user's text, short and safe to show. */
export function quote(text: string): string {
  return `"${printable(text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text)}"`;
}

/** Spells out the characters that a terminal would act on or hide. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\u00a0]/gu,
    (character) => `\\u${(character.codePointAt(0) ?? 0).toString(16).padStart(4, '0')}`,
  );
}

export function showBytes(bytes: number): string {
  return bytes >= 1024 * 1024 ? `${Number((bytes / 1024 / 1024).toFixed(1))} MiB` : `${bytes / 1024} KiB`;
}
