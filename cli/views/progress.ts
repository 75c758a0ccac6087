import { getOrAdd } from '../../shared/base/index.ts';
import type { ResourceProgress } from '../../shared/service/index.ts';
import type { Terminal } from '../terminal/terminal.ts';
import { clip, columns, dim, green, type Line, paragraph, red } from '../terminal/text.ts';
import { paintOf, showDuration, showPhase, showTally, signOf } from './words.ts';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
export const FRAME_MS = 100;
const BAR = 24;
/** What a row needs besides the name, and what the name gets however narrow the window is. */
const ROOM = { others: 60, name: 40 };

/** Shows a request's resources as they move: redrawn in place on a terminal, and as plain lines elsewhere. */
export class Progress {
  readonly #terminal: Terminal;
  readonly #started: number;
  readonly #told = new Map<string, Set<string>>();
  #parts: ResourceProgress[] = [];
  #shown: ResourceProgress[] = [];
  #footer: Line = '';

  constructor(terminal: Terminal, started: number) {
    this.#terminal = terminal;
    this.#started = started;
  }

  update(all: ResourceProgress[]): void {
    // Nothing is deleted when a lookup goes, and it must not look so.
    const parts = all.filter(({ isLookup, phase }) => !(isLookup && phase === 'deleted'));
    this.#parts = parts;
    if (!this.#terminal.isLive) {
      this.#terminal.say(...this.#news());
      return;
    }
    const listed = parts.filter(({ isUntouched, ended }) => !isUntouched || ended === undefined);
    this.#shown = mostTelling(listed, Math.max(1, this.#terminal.size.height - 5));
    const done = parts.filter(({ ended }) => ended !== undefined).length;
    const filled = Math.floor((BAR * done) / Math.max(1, parts.length));
    const hidden = listed.length - this.#shown.length;
    this.#footer = [
      ['  ', green('━'.repeat(filled)), dim('─'.repeat(BAR - filled)), `  ${done}/${parts.length}`],
      hidden > 0 ? dim(`  ${showTally(parts.map(({ phase }) => phase).sort())}`) : '',
    ];
  }

  tick(now: number): void {
    if (!this.#terminal.isLive || this.#parts.length === 0) return;
    this.#terminal.draw([
      ...rows(this.#shown, now, this.#terminal.size.width),
      '',
      [this.#footer, dim(`  ${showDuration(now - this.#started)}`)],
    ]);
  }

  /** Leaves what was changed on the screen. */
  finish(now: number): void {
    if (!this.#terminal.isLive) return;
    const { width, height } = this.#terminal.size;
    const touched = this.#parts.filter(({ isUntouched }) => !isUntouched);
    const shown = mostTelling(touched, Math.max(10, height - 8));
    const more = touched.length > shown.length ? [dim(`    and ${touched.length - shown.length} more`)] : [];
    const lines = rows(shown, now, width).map((line) => clip(line, width - 1));
    this.#terminal.say(...paragraph([...lines, ...more]));
  }

  /** Read from the histories, so that no step is missed however seldom the records are. */
  #news(): Line[] {
    const news = this.#parts.flatMap((part) => {
      const told = getOrAdd(this.#told, part.name, () => new Set<string>());
      return part.steps.flatMap((step) => {
        const holdsRollUp = part.isRolling && step.phase === 'waiting' && step.note && step === part.steps.at(-1);
        const isQuiet = !holdsRollUp && (part.isUntouched || step.at < (part.began ?? 0) || step.phase === 'waiting');
        // The cloud's own word often just repeats the phase.
        const note = step.note.toLowerCase() === step.phase ? '' : step.note;
        const key = `${step.revision} ${step.phase} `;
        if (isQuiet || told.has(key + note)) return [];
        told.add(key).add(key + note);
        return { step: { ...step, note }, part };
      });
    });
    return news
      .sort((a, b) => a.step.at - b.step.at)
      .map(({ step: { at, phase, note }, part: { name, id, began = at } }) => {
        const took = at > began && !phase.endsWith('ing') ? ` after ${showDuration(at - began)}` : '';
        const detail = phase === 'ready' ? id : note;
        const when = dim(showDuration(at - this.#started).padStart(7));
        return [when, `  ${name}: `, showPhase(phase), took, detail ? dim(` (${detail})`) : ''];
      });
  }
}

/** What fits the window: trouble first, then work under way, then what is done. They stay in name order. */
function mostTelling(parts: ResourceProgress[], room: number): ResourceProgress[] {
  if (parts.length <= room) return parts;
  const rank = ({ isTroubled, isUntouched, ended }: ResourceProgress): number =>
    isTroubled ? 0 : isUntouched ? 3 : ended === undefined ? 1 : 2;
  const chosen = new Set(parts.toSorted((a, b) => rank(a) - rank(b)).slice(0, room));
  return parts.filter((part) => chosen.has(part));
}

/** An address loses its middle, as its module and its end are what tell it from the others. */
function shortened(name: string, room: number): string {
  const characters = [...name];
  if (characters.length <= room) return name;
  const start = Math.floor(room / 2);
  return `${characters.slice(0, start).join('')}…${characters.slice(start + 1 - room).join('')}`;
}

function rows(parts: ResourceProgress[], now: number, width: number): Line[] {
  const spinner = SPINNER.charAt(Math.floor(now / FRAME_MS) % SPINNER.length);
  return columns(
    parts.map(({ name, kind, id, phase, note, began, ended, isTroubled }) => [
      [
        ended === undefined && phase !== 'waiting' ? paintOf(phase)(spinner) : signOf(phase),
        ' ',
        shortened(name, Math.max(ROOM.name, width - ROOM.others)),
      ],
      dim(kind.replace(/^\w+\./, '')),
      paintOf(phase)(phase.padEnd('detaching'.length)),
      (began === undefined ? '' : showDuration((ended ?? now) - began)).padStart(5),
      isTroubled ? red(note) : dim(ended === undefined && note !== phase ? note : (id ?? '')),
    ]),
  );
}
