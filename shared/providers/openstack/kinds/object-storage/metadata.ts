// The metadata of a container or an object, with Pawl's mark among it.

import * as z from 'zod';
import { equal, type Json } from '../../../../base/index.ts';
import type { TextMap } from '../../../../sdk/fields.ts';
import { asMap, type Change, type Context, type FieldRule, type Mark, mergedMap } from '../../../../sdk/index.ts';
import { addIssue } from '../support/schemas.ts';
import { atMostBytes, headerText } from './swift.ts';

export type Owner = 'container' | 'object';

const MARK = 'pawl-mark-';
const LONGEST_VALUE = 256;

/** A header's name has no letter case, and Swift or a gateway turns `_` into `-`, or drops the header. */
const keyFor = (key: string): string => key.toLowerCase().replaceAll('_', '-');

/** Whoever has its value can sign a link to any object of the container. */
export const isUrlKey = (key: string): boolean => /^temp-url-key(-2)?$/.test(keyFor(key));

export const metadataSchema = z
  .record(z.string(), headerText(atMostBytes(LONGEST_VALUE)))
  .superRefine((map, context) => {
    const seen = new Set<string>();
    for (const key of Object.keys(map)) {
      if (!/^[\w.-]{1,128}$/.test(key))
        addIssue(context, key, 'A key takes 1 to 128 letters, digits and the signs - _ .');
      if (keyFor(key).startsWith(MARK)) addIssue(context, key, "This key is kept for Pawl's ownership mark");
      if (seen.has(keyFor(key))) addIssue(context, key, 'Swift cannot tell this key from an earlier one');
      seen.add(keyFor(key));
    }
  })
  .optional()
  .describe('Keys and values. Keys that others add are left alone.');

const where = (map: TextMap, keeps: (key: string) => boolean): TextMap =>
  Object.fromEntries(Object.entries(map).filter(([key, value]) => value && keeps(key)));

export function metadataIn(owner: Owner, headers: TextMap): TextMap {
  const prefix = `x-${owner}-meta-`;
  const entries = Object.entries(where(headers, (name) => name.startsWith(prefix)));
  return Object.fromEntries(entries.map(([name, value]) => [keyFor(name.slice(prefix.length)), value]));
}

export function asHeaders(prefix: string, metadata: TextMap): TextMap {
  return Object.fromEntries(Object.entries(metadata).map(([key, value]) => [`x-${prefix}-meta-${key}`, value]));
}

export const withoutMarks = (metadata: TextMap): TextMap => where(metadata, (key) => !key.startsWith(MARK));

export const shown = (metadata: TextMap): TextMap => where(withoutMarks(metadata), (key) => !isUrlKey(key));

/** The metadata after a change. An empty value is no value. */
export function changed(metadata: TextMap, { previous, to }: Pick<Change, 'previous' | 'to'>): TextMap {
  const asStored = (map: Json | undefined): TextMap =>
    Object.fromEntries(Object.entries(asMap(map)).map(([key, value]) => [keyFor(key), value]));
  return where(mergedMap(metadata, { previous: asStored(previous), to: asStored(to) }), () => true);
}

export const metadataRule = (owner: Owner): FieldRule<TextMap> => ({
  inPlace: true,
  cleared: {},
  // What is shown lacks the secret keys.
  asksAlways: true,
  same: (change, { raw }) => equal(metadataIn(owner, raw), changed(metadataIn(owner, raw), change)),
});

/**
 * Swift takes the create of a container that exists, and merges the metadata. So each mark has a key of its own and
 * says when it was written, and a create that lands late cannot displace a later one's.
 */
export function asMetadata({ host }: Context, { installation, token, stack, resource }: Required<Mark>): TextMap {
  const proof = `${installation} ${Math.round(host.clock.now())}`;
  const whole = `${proof} ${stack} ${resource}`;
  return { [MARK + token]: /^[ -~]+$/.test(whole) && whole.length <= LONGEST_VALUE ? whole : proof };
}

/** The latest first. */
export function marksIn(metadata: TextMap): Mark[] {
  return Object.entries(where(metadata, (key) => key.startsWith(MARK)))
    .map(([key, value]) => {
      const [installation = '', time, stack, ...resource] = value.split(' ');
      const mark = { installation, token: key.slice(MARK.length), stack, resource: resource.join(' ') || undefined };
      return { mark, time: Number(time) };
    })
    .filter(({ time }) => Number.isFinite(time))
    .sort((a, b) => b.time - a.time)
    .map(({ mark }) => mark);
}
