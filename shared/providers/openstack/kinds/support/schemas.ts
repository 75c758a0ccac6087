import * as z from 'zod';
import { flag, integer, type TextMap, text, textList, textMap } from '../../../../sdk/fields.ts';
import { isReserved, RESERVED } from './marks.ts';

export const region = text(z.string().min(1))
  .optional()
  .describe("The region. By default `OS_REGION_NAME`, then the region of the cloud's entry.");

/** The cloud trims a name, so it is trimmed here too, or it would always differ. */
export function name(): z.ZodType<string> {
  return text(z.string().trim().min(1).max(255));
}

export function description(): z.ZodType<string> {
  return text(z.string().trim().max(255));
}

/** The id of something else. */
export function id(): z.ZodType<string> {
  return text(z.string().trim().min(1).max(255));
}

/** The id or address of something else, which empty text takes away. */
export const idOrEmpty = (): z.ZodType<string> => text(z.string().trim().max(255));

// Arguments and filters that many kinds have.
export const optionalName = name()
  .optional()
  .describe('The name. By default, one made from the stack and the resource.');
export const optionalDescription = description().optional().describe('A description.');
export const tenantId = id().optional().describe('The project that owns it. Only an administrator can name another.');
export const adminStateUp = flag().optional().describe('Whether it is switched on. It is, by default.');
export const idFilter = id().optional().describe('The id.');
export const mapFilter = textMap().optional().describe('Keys and values that it must have.');
export const basicFilters = { region, id: idFilter, name: name().optional().describe('The exact name.') };

/** For `superRefine`: notes a mistake in one field. */
export function addIssue(context: z.RefinementCtx, field: string, message: string): void {
  context.addIssue({ code: 'custom', path: [field], message });
}

export const reserved = (what: string): string =>
  `${what} that starts with "${RESERVED}" is kept for Pawl's ownership mark`;

/** `slash` says whether the service allows one in a key: Cinder does, and Nova does not. */
export function metadata({ slash }: { slash: boolean }): z.ZodOptional<z.ZodType<TextMap>> {
  const pattern = slash ? /^[\w:. /-]{1,255}$/ : /^[\w:. -]{1,255}$/;
  const rule = `A key takes 1 to 255 letters, digits, spaces and the signs - _ : .${slash ? ' /' : ''}`;
  const checked = z.record(z.string(), text(z.string().max(255))).superRefine((map, context) => {
    for (const key of Object.keys(map)) {
      if (!pattern.test(key)) addIssue(context, key, rule);
      if (isReserved(key)) addIssue(context, key, reserved('A key'));
    }
  });
  return checked.optional().describe('Keys and values. Keys that others add are left alone.');
}

/** A list call splits its tags at commas. */
export const filterableTag = z
  .string()
  .min(1)
  .max(255)
  .regex(/^[^,]*$/, 'A tag cannot hold a comma');

export const novaTag = z.string().regex(/^[^/,]{1,60}$/, 'A tag takes 1 to 60 characters, and no slash or comma');

export const portNumber = (): z.ZodType<number> => integer(1, 65535);

export function tags(tag: z.ZodString, max?: number): z.ZodType<string[]> {
  return textList(
    tag.refine((value) => !isReserved(value), reserved('A tag')),
    max,
  );
}

/** A check for `superRefine`: the spec may give only one of these fields. */
export function atMostOneOf<T extends object>(
  ...fields: (keyof T & string)[]
): (spec: T, context: z.RefinementCtx) => void {
  return (spec, context) => {
    const [first, ...others] = fields.filter((field) => spec[field] !== undefined);
    for (const field of others) addIssue(context, field, `Give ${first} or ${field}, not both`);
  };
}

/** Text in an answer, which clouds send as null, empty or not at all. */
export const answerText = z
  .string()
  .nullish()
  .transform((value) => value ?? '');

export const answerMap = z
  .record(z.string(), z.coerce.string())
  .nullish()
  .transform((value): TextMap => value ?? {});

/** Milliseconds, from a time that Cinder writes in UTC without saying so. */
export function timeOf(written: string): number | undefined {
  const time = Date.parse(/(Z|[+-]\d\d:?\d\d)$/.test(written) ? written : `${written}Z`);
  return Number.isNaN(time) ? undefined : time;
}

/** As RFC 3339 has it, in whole seconds. Empty for no time. */
export function writtenTime(time: number | undefined): string {
  return time ? new Date(time).toISOString().replace(/\.\d+/, '') : '';
}
