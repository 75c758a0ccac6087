import { createReadStream } from 'node:fs';
import * as z from 'zod';
import type { Host } from '../engine/ports.ts';
import { Failure } from '../engine/problem.ts';
import { httpUrl } from '../http/url.ts';
import { readUpTo } from '../streams.ts';
import { mapIn, parsed, type Source, wrong } from './document.ts';
import shipped from './releases.json' with { type: 'json' };

const MOST_RELEASE_BYTES = 2 ** 20;
const UPSTREAM = 'https://raw.githubusercontent.com/kubernetes/website/main/data/releases';

const DATE_RULE = 'Must be a date such as 2026-10-13';
const day = z
  .string(DATE_RULE)
  .trim()
  .transform((text) => text.replace(/[T ]00:00(:00(\.0+)?)?(Z|\+00:00)?$/, ''))
  .pipe(z.iso.date(DATE_RULE));
const minor = z.string().regex(/^\d+\.\d+$/, 'Must be a minor version such as 1.34');
const version = z.string().regex(/^\d+\.\d+\.\d+$/, 'Must be a version such as 1.34.2');
const days = z
  .string()
  .regex(/^\d{1,4}$/, 'Must be a whole number of days')
  .transform(Number);

const branchSchema = z.strictObject({
  end_of_life: day,
  /** The list of patches lacks none that came out before this day. */
  as_of: day.optional(),
  patches: z.record(version, day).optional(),
});
const ownSchema = z.strictObject({
  credit: z.string().optional(),
  limits: z.array(z.strictObject({ from: day, patch_days: days, critical_days: days.optional() })).optional(),
  releases: z
    .record(minor, branchSchema)
    .refine(
      (all) =>
        Object.entries(all).every(([name, it]) =>
          Object.keys(it.patches ?? {}).every((patch) => patch.startsWith(`${name}.`)),
        ),
      'Has a patch under another minor version than its own',
    )
    .optional(),
  /** Patches that fix a critical CVE. */
  critical: z.array(version).optional(),
});

const patchSchema = z.object({ release: z.string(), targetDate: day });
/** schedule.yaml and eol.yaml, as the Kubernetes project keeps them. */
const upstreamSchema = z.object({
  schedules: z
    .array(
      z.object({
        release: minor,
        releaseDate: day.optional(),
        endOfLifeDate: day,
        next: z.object({ targetDate: day.optional().catch(undefined) }).optional(),
        previousPatches: z.array(patchSchema.extend({ release: version })).default([]),
      }),
    )
    .default([]),
  branches: z.array(z.object({ release: minor, endOfLifeDate: day })).default([]),
});

export type Releases = Required<Omit<z.output<typeof ownSchema>, 'credit'>>;

/** The data that comes with Pawl, changed by each source in turn. */
export function readReleases(sources: Source[] = []): Releases {
  return sources.reduce(changedBy, { critical: [], limits: shipped.limits, releases: shipped.releases });
}

/** A file of the Kubernetes project's adds to the data. One in Pawl's own form replaces each part that it has. */
function changedBy(data: Releases, source: Source): Releases {
  const file = mapIn(source, MOST_RELEASE_BYTES, 'release data');
  if (!('schedules' in file || 'branches' in file)) {
    const { limits, releases, critical } = parsed(source, ownSchema, file);
    if (!(limits || releases || critical)) throw wrong(source, 'has none of "releases", "limits" and "critical"');
    return { limits: limits ?? data.limits, releases: releases ?? data.releases, critical: critical ?? data.critical };
  }
  const { schedules, branches } = parsed(source, upstreamSchema, file);
  if (schedules.length + branches.length === 0) throw wrong(source, 'lists no release');
  const releases = { ...data.releases };
  for (const { release, releaseDate, endOfLifeDate, next, previousPatches } of schedules) {
    const patches = Object.fromEntries(previousPatches.map((it) => [it.release, it.targetDate]));
    if (releaseDate) patches[`${release}.0`] = releaseDate;
    const known = releases[release];
    const dates = [next?.targetDate, known?.as_of, ...Object.values(patches)].filter((date) => date !== undefined);
    releases[release] = {
      end_of_life: endOfLifeDate,
      as_of: dates.sort().at(-1),
      patches: { ...known?.patches, ...patches },
    };
  }
  for (const { release, endOfLifeDate } of branches)
    releases[release] = { ...releases[release], end_of_life: endOfLifeDate };
  return { ...data, releases };
}

/** Reads what the operator named: `upstream`, an address, a file, or the data itself. */
export async function sourcesAt(host: Host, place: string): Promise<Source[]> {
  if (place === 'upstream')
    return Promise.all(['schedule', 'eol'].map((it) => fetched(host, new URL(`${UPSTREAM}/${it}.yaml`))));
  if (/^\{|\n|: /.test(place)) return [{ name: 'PAWL_CHECK_RELEASES', bytes: Buffer.from(place) }];
  const url = /^https?:/i.test(place) ? httpUrl(place) : undefined;
  if (url) return [await fetched(host, url)];
  const bytes = await readUpTo(createReadStream(place), MOST_RELEASE_BYTES).catch(({ code }: NodeJS.ErrnoException) => {
    throw wrong({ name: place }, `cannot be read (${code})`);
  });
  return [{ name: place, bytes }];
}

async function fetched(host: Host, url: URL): Promise<Source> {
  const name = url.origin + url.pathname;
  const { download } = await import('../http/download.ts');
  try {
    const answer = await download(host, url, {});
    try {
      if (answer.status !== 200) throw new Error(`HTTP ${answer.status}`);
      return { name, bytes: await readUpTo(answer.body, MOST_RELEASE_BYTES) };
    } finally {
      answer.close();
    }
  } catch (error) {
    throw new Failure('unreachable', `Cannot download ${name}: ${(error as Error).message}`);
  }
}
