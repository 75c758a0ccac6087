// The fields of a planned change, and the outputs of a plan.

import type { Json } from '../../shared/base/index.ts';
import type { FieldChange } from '../../shared/service/index.ts';
import { Comparer, type Difference, showPath } from '../../shared/service/plans/differences.ts';
import { isMask, type TextLine } from '../../shared/service/plans/texts.ts';
import { clip, columns, dim, green, type Line, magenta, red } from '../terminal/text.ts';
import { counted, showValue } from './words.ts';

const LONGEST_VALUE = 160;
const LONGEST_LINE = 1000;
/** Of a text that is new as a whole. An edit is always shown in full. */
const MOST_NEW_LINES = 20;
/** What is kept of the start that two long values share. */
const LEAD = 20;

interface Row {
  cells: Line[];
  below: Line[];
}

const showField = (value: Json | undefined): string =>
  typeof value === 'string' && isMask(value) ? value : showValue(value);

/** One serves a whole plan, and shows each text's edit once. */
export class FieldView {
  readonly #comparer = new Comparer();
  readonly #shownFor = new Map<Difference, string>();

  /** `isNew` tells of a field whether it has only a value, and no earlier one to compare that with. */
  async lines(
    owner: string,
    fields: FieldChange[],
    indent: string,
    isNew: (it: FieldChange) => boolean,
  ): Promise<Line[]> {
    const rows: Row[] = [];
    for (const change of fields) {
      const { field, to, replaces } = change;
      const isWhole = isNew(change);
      const found = await this.#comparer.compare(isWhole ? { field, to } : change);
      for (const [at, difference] of found.entries()) {
        const isText = difference.type === 'text';
        const { cells, below } = isText ? this.#text(owner, difference, isWhole) : rowOf(difference, isWhole);
        const note = replaces && at === 0 ? magenta('  forces replacement') : '';
        rows.push({ cells: [dim(showPath(difference.path)), [cells, note]], below });
      }
    }
    const heads = columns(
      rows.map(({ cells }) => cells),
      indent,
    );
    return rows.flatMap(({ below }, at) => [heads[at] ?? '', ...below.map((line) => [indent, line])]);
  }

  #text(owner: string, difference: Extract<Difference, { type: 'text' }>, isWhole: boolean): Row {
    const { lines, encoding } = difference;
    if (lines.length === 0) return { cells: ['only its line ends or its encoding change'], below: [] };
    const earlier = this.#shownFor.get(difference);
    if (earlier !== undefined) return { cells: [`as for ${earlier}`], below: [] };
    this.#shownFor.set(difference, owner);
    const tally = (type: TextLine['type']): string[] => {
      const { length } = lines.filter((line) => line.type === type);
      return length > 0 ? [counted(length, 'line') + (isWhole ? '' : ` ${type}`)] : [];
    };
    const shown = isWhole ? lines.slice(0, MOST_NEW_LINES) : lines;
    const rest = shown.length < lines.length ? [dim(`  ┆ and ${lines.length - shown.length} more`)] : [];
    return {
      cells: [[...tally('removed'), ...tally('added')].join(', '), encoding ? dim(` (decoded from ${encoding})`) : ''],
      below: [...shown.map(textLine), ...rest],
    };
  }
}

function rowOf(difference: Exclude<Difference, { type: 'text' }>, isWhole: boolean): Row {
  const short = (text: string): Line => clip(text, LONGEST_VALUE);
  const row = (...cells: Line[]): Row => ({ cells, below: [] });
  if (difference.type === 'reordered') return row('is in another order');
  if (difference.type === 'added') return row(green('+ '), short(showField(difference.to)));
  if (difference.type === 'removed') return row(red('- '), short(showField(difference.from)));
  const [before, after] = [showField(difference.from), showField(difference.to)];
  if (isWhole) return row(short(after));
  // Cut at their ends alone, two long values might look the same.
  let shared = 0;
  while (shared < before.length && before[shared] === after[shared]) shared++;
  const isLong = Math.max(before.length, after.length) > LONGEST_VALUE && shared > 2 * LEAD && before !== after;
  const fromChange = (text: string): Line => short(isLong ? `…${text.slice(shared - LEAD)}` : text);
  return row(fromChange(before), dim(' → '), fromChange(after));
}

/** The bar keeps a text's own dashes and indentation apart from the signs. */
function textLine(line: TextLine): Line {
  if (line.type === 'skipped') return dim(`  ┆ ${counted(line.count, 'line')} the same`);
  const bare = line.text.trimEnd();
  const visible = (bare + line.text.slice(bare.length).replaceAll(' ', '·')).replaceAll('\t', '⇥');
  if (line.type === 'same') return clip([dim('  │ '), visible], LONGEST_LINE);
  return clip(line.type === 'added' ? green(`+ │ ${visible}`) : red(`- │ ${visible}`), LONGEST_LINE);
}
