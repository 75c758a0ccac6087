import * as z from 'zod';
import type { Answer } from '../../core/http.ts';
import { fault, notFound } from '../errors.ts';
import { newestFirst, PAGING_PARAMETERS, pagedList, type View } from '../paging.ts';
import type { Context } from '../service.ts';
import { parseTime, wholeSeconds } from '../timing.ts';
import type { Stored } from './state.ts';

type Test<T> = (item: T) => boolean;

/** By query parameter: what makes a test from its value. These are the defaults of `resource_filters.json`. */
export type Filters<T> = Record<string, (value: string) => Test<T>>;

const NOT_FILTERS = [...PAGING_PARAMETERS, 'all_tenants', 'with_count'];
const COMPARISONS: Record<string, (a: number, b: number) => boolean> = {
  gt: (a, b) => a > b,
  gte: (a, b) => a >= b,
  eq: (a, b) => a === b,
  neq: (a, b) => a !== b,
  lt: (a, b) => a < b,
  lte: (a, b) => a <= b,
};
const pairsSchema = z.record(z.string(), z.string());

export function equals<T>(field: keyof T): (value: string) => Test<T> {
  return (value) => (item) => String(item[field]) === value;
}

export function byTime(field: 'createdAt' | 'updatedAt'): (value: string) => Test<Stored> {
  return (value) => {
    const bounds = value.split(',').map((part) => {
      const [, operator = 'eq', text = ''] = /^(?:(gte?|lte?|n?eq):)?(.*)$/s.exec(part) ?? [];
      if (Number.isNaN(parseTime(text))) throw fault(400, `Invalid ${part} operator`);
      return { compare: COMPARISONS[operator], time: parseTime(text) };
    });
    return (item) => {
      const time = item[field];
      return time !== null && bounds.every((bound) => bound.compare?.(wholeSeconds(time), bound.time));
    };
  };
}

/** Cinder reads the value as a Python literal, so either kind of quote will do. */
export function byMetadata(value: string): Test<Stored> {
  for (const text of [value, value.replaceAll("'", '"')]) {
    try {
      const pairs = Object.entries(pairsSchema.parse(JSON.parse(text)));
      return ({ metadata }) => pairs.every(([key, wanted]) => metadata[key] === wanted);
    } catch {}
  }
  return () => false;
}

/** An unknown filter is dropped below microversion 3.31, and refused from then on. */
export function matcher<T>({ call, version }: Context, filters: Filters<T>): Test<T> {
  const given = [...call.query].filter(([key]) => !NOT_FILTERS.includes(key));
  const unknown = given.map(([key]) => key).filter((key) => !Object.hasOwn(filters, key));
  if (unknown.length > 0 && version >= 31) throw fault(400, `Invalid filters ${unknown} are found in query options.`);
  const tests = given.filter(([key]) => !unknown.includes(key)).map(([key, value]) => filters[key]?.(value));
  return (item) => tests.every((test) => test?.(item));
}

export function listStored<T extends Stored>(
  context: Context,
  noun: 'Volume' | 'Snapshot' | 'Backup',
  items: Map<string, T>,
  filters: Filters<T>,
  view: View<T>,
): Answer {
  const { call, token, version } = context;
  const everyProject = token.user.admin && call.query.has('all_tenants');
  const all = newestFirst(items);
  const visible = ({ projectId }: T): boolean => everyProject || projectId === context.projectId;
  const matches = matcher(context, filters);
  const isCounted = version >= 45 && isTrue(call.query.get('with_count'));
  return pagedList(context, `${noun.toLowerCase()}s`, {
    all,
    visible,
    matches,
    view,
    count: isCounted ? all.filter(visible).filter(matches).length : undefined,
    createdAt: ({ createdAt }) => createdAt,
    sortValue: (item, key) => item[key.replace('_at', 'At') as keyof T],
    badMarker: (marker) => notFound(noun, marker),
  });
}

export function isTrue(value: unknown): boolean {
  return /^(true|t|1|yes|y|on)$/i.test(String(value));
}
