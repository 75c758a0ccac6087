// What differs between the two sides of a planned change, for any front end to show. It does no I/O.

import { canonical, equal, getOrAdd, isExpression, isObject, type Json, type JsonObject } from '../../base/index.ts';
import type { FieldChange } from '../../engine/index.ts';
import { Aligner } from './alignment.ts';
import { isMask, linesOf, type Text, type TextLine, textIn, withContext } from './texts.ts';

/** An index is that in the new list or, for an item that is removed, in the old one. */
export type Path = (string | number)[];

export type Difference = { path: Path } & (
  | { type: 'added'; to: Json }
  | { type: 'removed'; from: Json }
  | { type: 'changed'; from?: Json; to?: Json }
  | { type: 'reordered' }
  /** With no lines, the two differ only in their line ends or their encoding. */
  | { type: 'text'; lines: TextLine[]; encoding?: Text['encoding'] }
);

/** Of the texts in one plan, once they are decoded. The rest are compared as any other value. */
const TEXT_BYTES = 32 * 2 ** 20;
/** How far ahead a list's new item is looked for among those that go. */
const PAIRING_REACH = 16;

const isMap = (value: Json | undefined): value is JsonObject =>
  isObject(value) && !isExpression(value) && !('$digest' in value);

/** One serves a whole plan, as it bounds the work. */
export class Comparer {
  readonly #aligner = new Aligner();
  /** The instances of a block mostly change alike. */
  readonly #known = new Map<string, Promise<Difference[]>>();
  #room = TEXT_BYTES;

  /** Never empty. Equal changes give the very same list. */
  compare({ field, from, to, unmanaged = [] }: FieldChange): Promise<Difference[]> {
    return getOrAdd(this.#known, JSON.stringify([field, { from, to }, unmanaged]), async (): Promise<Difference[]> => {
      // What no spec names is the change after all, if nothing else is.
      for (const ignored of unmanaged.length > 0 ? [unmanaged, []] : [[]]) {
        const found = await this.#values([field], from, to, new Set(ignored));
        if (found.length > 0) return found;
      }
      return [{ path: [field], type: 'changed', from, to }];
    });
  }

  async #values(path: Path, from: Json | undefined, to: Json | undefined, ignored: Set<string>): Promise<Difference[]> {
    if (equal(from, to) && !isMask(to)) return [];
    if (isMap(from) && isMap(to)) return this.#maps(path, from, to, ignored);
    if (Array.isArray(from) && Array.isArray(to)) return this.#lists(path, from, to, ignored);
    const text = await this.#texts(path, from ?? '', to ?? '');
    if (text) return [text];
    if (path.length > 1 && from === undefined && to !== undefined) return [{ path, type: 'added', to }];
    if (path.length > 1 && to === undefined && from !== undefined) return [{ path, type: 'removed', from }];
    return [{ path, type: 'changed', from, to }];
  }

  async #maps(path: Path, from: JsonObject, to: JsonObject, ignored: Set<string>): Promise<Difference[]> {
    const [was, is] = [new Map(Object.entries(from)), new Map(Object.entries(to))];
    const found: Difference[][] = [];
    for (const key of new Set([...is.keys(), ...was.keys()]))
      if (!ignored.has(key)) found.push(await this.#values([...path, key], was.get(key), is.get(key), ignored));
    return found.flat();
  }

  async #lists(path: Path, from: Json[], to: Json[], ignored: Set<string>): Promise<Difference[]> {
    const keyOf = (item: Json): string => canonical(without(item, ignored));
    const [was, is] = [from.map(keyOf), to.map(keyOf)];
    const edits = (await this.#aligner.align(was, is)).filter(({ isSame }) => !isSame);

    // What goes in one place and comes in another has only moved.
    const going = new Map<string | undefined, number[]>();
    for (const at of edits.flatMap(({ before }) => before)) getOrAdd(going, was[at], () => []).push(at);
    const moved = new Set<number>();
    const isNew = (at: number): boolean => {
      const origin = going.get(is[at])?.pop();
      if (origin !== undefined) moved.add(origin);
      return origin === undefined;
    };
    const coming = edits.map(({ after }) => after.filter(isNew));

    const found: Difference[][] = [];
    for (const [index, { before }] of edits.entries()) {
      const old = before.filter((at) => !moved.has(at));
      for (const [left, right] of paired(old, coming[index] ?? [], (a, b) => likeness(from[a], to[b]))) {
        const [before, after] = [left === undefined ? left : from[left], right === undefined ? right : to[right]];
        found.push(await this.#values([...path, right ?? left ?? 0], before, after, ignored));
      }
    }
    return [...found.flat(), ...(moved.size > 0 ? [{ path, type: 'reordered' } as const] : [])];
  }

  /** Undefined unless both are texts, and one has several lines. */
  async #texts(path: Path, from: Json, to: Json): Promise<Difference | undefined> {
    if (this.#room < 0) return undefined;
    const [was, is] = [textIn(from), textIn(to)];
    this.#room -= (was?.text.length ?? 0) + (is?.text.length ?? 0);
    if (!was || !is) return undefined;
    const [before, after] = [linesOf(was), linesOf(is)];
    const encoding = is.encoding ?? was.encoding;
    if (before.length < 2 && after.length < 2 && !encoding) return undefined;
    const lines = equal(before, after) ? [] : withContext(before, after, await this.#aligner.align(before, after));
    return { path, type: 'text', lines, encoding };
  }
}

function without(value: Json | undefined, ignored: Set<string>): Json | undefined {
  if (Array.isArray(value)) return value.map((item) => without(item, ignored) ?? null);
  if (!isMap(value)) return value;
  const kept = Object.entries(value).filter(([key]) => !ignored.has(key));
  return Object.fromEntries(kept.map(([key, item]) => [key, without(item, ignored)]));
}

/** How many attributes two blocks share. Blocks that share none, and plain values, are not one another's edits. */
function likeness(from: Json | undefined, to: Json | undefined): number {
  if (isMap(from) && isMap(to)) return Object.keys(to).filter((key) => equal(from[key], to[key])).length;
  const isText = (it: Json | undefined): boolean => typeof it === 'string' && it.includes('\n');
  return Number((Array.isArray(from) && Array.isArray(to)) || (isText(from) && isText(to)));
}

/** Pairs old items with the new ones most like them, in order. What has no partner stands alone. */
function paired(old: number[], fresh: number[], score: (a: number, b: number) => number): [number?, number?][] {
  const pairs: [number?, number?][] = [];
  let next = 0;
  for (const [at, left] of old.entries()) {
    const scores = fresh.slice(next, next + PAIRING_REACH).map((right) => score(left, right));
    const best = Math.max(0, ...scores);
    const partner = next + scores.indexOf(best);
    const rivals = old.slice(at + 1, at + PAIRING_REACH);
    if (best === 0 || rivals.some((rival) => score(rival, fresh[partner] ?? 0) > best)) pairs.push([left]);
    else {
      for (; next < partner; next++) pairs.push([undefined, fresh[next]]);
      pairs.push([left, fresh[next++]]);
    }
  }
  return [...pairs, ...fresh.slice(next).map((right): [number?, number?] => [undefined, right])];
}

export function showPath(path: Path): string {
  const steps = path.map((step, at) => {
    if (typeof step === 'number') return `[${step}]`;
    return /^[A-Za-z_][\w-]*$/.test(step) ? `${at > 0 ? '.' : ''}${step}` : `[${JSON.stringify(step)}]`;
  });
  return steps.join('');
}
