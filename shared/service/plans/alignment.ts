// Lines two sequences up, within a bound on the work for a whole plan.

import { lazily } from '../../base/index.ts';

/** A stretch that both sides have, or else what takes the place of what. The numbers are indexes. */
export interface Stretch {
  isSame: boolean;
  before: number[];
  after: number[];
}

/** The search costs at most the edits that it finds, times the length of both sides. */
const MOST_EDITS = 1000;
const WORK_IN_PLAN = 50_000_000;

const library = lazily(() => import('diff/lib/diff/array.js'));

const indexes = (from: number, count: number): number[] => Array.from({ length: count }, (_, at) => from + at);

export class Aligner {
  #work = WORK_IN_PLAN;

  /** Past the bound, all that is between the common start and the common end counts as changed. */
  async align(before: string[], after: string[]): Promise<Stretch[]> {
    const shorter = Math.min(before.length, after.length);
    let [start, end] = [0, 0];
    while (start < shorter && before[start] === after[start]) start++;
    while (start + end < shorter && before.at(-1 - end) === after.at(-1 - end)) end++;
    const [was, is] = [before.slice(start, before.length - end), after.slice(start, after.length - end)];

    const stretches: Stretch[] = [];
    let [left, right] = [0, 0];
    const add = (isSame: boolean, removed: number, added: number): void => {
      if (removed + added === 0) return;
      const last = stretches.at(-1)?.isSame === isSame ? stretches.pop() : undefined;
      stretches.push({
        isSame,
        before: [...(last?.before ?? []), ...indexes(left, removed)],
        after: [...(last?.after ?? []), ...indexes(right, added)],
      });
      [left, right] = [left + removed, right + added];
    };
    add(true, start, start);
    const runs = await this.#search(was, is);
    if (!runs) add(false, was.length, is.length);
    for (const { added, removed, count } of runs ?? []) add(!added && !removed, added ? 0 : count, removed ? 0 : count);
    add(true, end, end);
    return stretches;
  }

  async #search(
    before: string[],
    after: string[],
  ): Promise<{ added: boolean; removed: boolean; count: number }[] | undefined> {
    if (before.length === 0 || after.length === 0 || before.length + after.length === 2) return undefined;
    const length = before.length + after.length;
    const maxEditLength = Math.min(MOST_EDITS, Math.floor(this.#work / length));
    const runs = (await library()).diffArrays(before, after, { maxEditLength });
    const edits = runs?.reduce((sum, { added, removed, count }) => sum + (added || removed ? count : 0), 0);
    this.#work -= (edits ?? maxEditLength) * length;
    return runs;
  }
}
