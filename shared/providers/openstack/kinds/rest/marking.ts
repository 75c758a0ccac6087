import * as z from 'zod';
import { type JsonObject, ProviderError } from '../../../../base/index.ts';
import { type TextMap, text } from '../../../../sdk/fields.ts';
import { isAdHoc, type Mark } from '../../../../sdk/index.ts';
import type { Query } from '../../client.ts';
import { markAsTags, markInTags, ownTags, stackTag, tokenTag } from '../support/marks.ts';
import { asList } from '../support/rules.ts';

/** Keeps the mark in one field of the API, beside what the user put there. */
export interface Marking {
  field: string;
  /** Parts the field's value into the mark and the user's own. */
  split(value: unknown): { mark?: Mark; own: string | string[] | TextMap };
  join(own: unknown, mark: Required<Mark> | undefined): string | string[] | TextMap;
  /** Filters for what one attempt made, and for a whole stack, where the API can tell. */
  ofToken?(mark: Mark): Query;
  ofStack?(mark: Required<Mark>): Query;
}

const LIMIT = 255;
const SUFFIX = /\s?\[pawl:([a-z0-9]{12})\.([a-z0-9]{12})(?: ([^\s/]+)\/(\S+))?\](?=\s|$)/;
const LONGEST_HINT = 64;

const roomIn = (limit: number): number => limit - ' [pawl:installation.token0123456]'.length;
const tooLong = (limit: number): string =>
  `It takes at most ${roomIn(limit)} characters, as Pawl's ownership mark needs the rest of the cloud's ${limit}`;

/** Text that leaves room for the mark. */
export function markableText(limit = LIMIT): z.ZodType<string> {
  const unmarked = (value: string): boolean => !SUFFIX.test(value);
  return text(
    z.string().trim().max(roomIn(limit), tooLong(limit)).refine(unmarked, "Leave out Pawl's ownership mark, [pawl:…]"),
  );
}

/** A suffix to a text field. It names the stack and the resource too, where they fit. */
export function inText(field: string, limit = LIMIT): Marking {
  return {
    field,
    split(value) {
      const whole = typeof value === 'string' ? value : '';
      const [, installation, token, stack, resource] = SUFFIX.exec(whole) ?? [];
      const own = whole.replace(SUFFIX, '').trim();
      return installation && token ? { own, mark: { installation, token, stack, resource } } : { own };
    },
    join(value, mark) {
      const own = String(value ?? '').replace(SUFFIX, '');
      if (!mark) return own;
      const room = roomIn(limit) - [...own].length;
      if (room < 0) throw new ProviderError('too_large', `Give a shorter ${field} in the spec. ${tooLong(limit)}`);
      const hint = ` ${mark.stack}/${mark.resource}`;
      const fits = hint.length <= Math.min(room, LONGEST_HINT) && /^ [!-.0-~]+\/[!-~]+$/.test(hint);
      return `${own} [pawl:${mark.installation}.${mark.token}${fits ? hint : ''}]`.trimStart();
    },
  };
}

export const inDescription = inText('description');

/** For an API whose create takes tags, and whose list filters by them. */
export const inTags: Marking = {
  field: 'tags',
  split: (value) => ({ mark: markInTags(asList(value)), own: ownTags(asList(value)) }),
  join: (own, mark) => [...ownTags(asList(own)), ...(mark ? markAsTags(mark) : [])],
  ofToken: (mark) => ({ tags: tokenTag(mark) }),
  ofStack: (mark) => ({ tags: stackTag(mark) }),
};

/** Whether a mark is sure to be another stack's. One with no room for names may be this stack's. */
export function isAnothers(mark: Mark | undefined, own: Required<Mark>): mark is Mark {
  if (!mark) return false;
  return mark.installation !== own.installation || isAdHoc(own.stack) || (mark.stack ?? own.stack) !== own.stack;
}

export function withMark(marking: Marking, body: JsonObject, mark: Required<Mark> | undefined): JsonObject {
  return { ...body, [marking.field]: marking.join(body[marking.field], mark) };
}
