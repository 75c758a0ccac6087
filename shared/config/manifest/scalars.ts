import * as z from 'zod';
import { DAY, HOUR, LIMITS, lazily, MINUTE, SECOND } from '../../base/index.ts';
import { blockOf, isAddress, OLD_SUFFIX } from '../../engine/index.ts';

const BOOLEANS = new Map(Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false }));

export function booleanOf(text: string): boolean | undefined {
  return BOOLEANS.get(text.trim().toLowerCase());
}

export function numberOf(text: string): number | undefined {
  const trimmed = text.trim();
  if (trimmed.length > 40 || !/^([-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|0x[\da-f]+|0o[0-7]+)$/i.test(trimmed))
    return undefined;
  const value = Number(trimmed);
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : undefined;
}

const UNITS: Record<string, number> = { s: SECOND, m: MINUTE, h: HOUR, d: DAY, w: 7 * DAY };
const LONGEST_DURATION = 3650 * DAY;
const DURATION = /^ *(\d+(\.\d+)? ?[smhdw] *)+$/;

/** Milliseconds from text such as `90s`, `1h30m` or `7d`. Zero is allowed. */
export const duration = z
  .string()
  .max(100, { abort: true })
  .regex(DURATION, 'Must be a duration with a unit, such as 90s, 10m, 1h30m or 7d')
  .transform((text) => {
    const terms = [...text.matchAll(/([\d.]+) ?([a-z])/g)];
    return Math.round(terms.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNITS[unit] ?? 0), 0));
  })
  .refine((ms) => ms <= LONGEST_DURATION, 'Must be at most 3650d');

export const positiveDuration = duration.refine((ms) => ms > 0, 'Must be longer than 0s');

/** The words that start a reference to something other than a resource. */
export const RESERVED_NAMES = ['var', 'secret', 'each', 'index'];

const NAME = '[A-Za-z0-9_][A-Za-z0-9_-]*';
const KEY = '[A-Za-z0-9_][A-Za-z0-9_.-]*';
const NAME_RULE = 'may hold only letters, digits, "_" and "-", and cannot start with "-"';

export const NAME_PATTERN = new RegExp(`^${NAME}$`);
export const KEY_PATTERN = new RegExp(`^${KEY}$`);

export const stackName = z
  .string()
  .max(LIMITS.stackNameLength, { abort: true })
  .regex(
    /^[A-Za-z0-9][A-Za-z0-9_.-]*$/,
    'A stack\'s name starts with a letter or a digit, and may also hold "_", "-" and "."',
  );

/** A variable's or an output's. */
export const plainName = z.string().max(LIMITS.resourceNameLength).regex(NAME_PATTERN, `A name ${NAME_RULE}`);

const RESERVED = `${RESERVED_NAMES.join(', ')} have a meaning in references, so none can be a resource's name`;

export const resourceName = plainName.refine((name) => !RESERVED_NAMES.includes(name), RESERVED);

const IDENTIFIER = String.raw`[\p{ID_Start}_][\p{ID_Continue}-]*`;
const STEP = String.raw`${IDENTIFIER}(\[(\d+|"([^"\\\p{Cc}\p{Cs}]|\\["\\nrtuU])*")\])?`;

/** Patterns with Unicode's classes are slow to build, and most commands meet no address. */
const patternOf = (source: string): (() => RegExp) => lazily(() => new RegExp(`^${source}$`, 'u'));

export const identifierPattern = patternOf(IDENTIFIER);
export const addressPattern = patternOf(String.raw`${STEP}(\.${STEP})+`);

const PLAIN_PATTERN = new RegExp(`^${NAME}(\\[${KEY}\\])?$`);

/** What is wrong with a resource's name, which is a manifest's or an address of Terraform's. */
export function nameMistake(name: string): string | undefined {
  const longest = isAddress(name) ? LIMITS.addressLength : LIMITS.resourceNameLength;
  if (name.length > longest) return `Must be at most ${longest} characters long`;
  if (isAddress(name)) {
    if (addressPattern().test(name)) return undefined;
    return 'Must be a name such as box or data[0], or an address such as module.a.TYPE.NAME["key"], with its quotes';
  }
  if (!PLAIN_PATTERN.test(name)) return `Must be a name such as box, data[0] or data[logs]. A name ${NAME_RULE}`;
  return RESERVED_NAMES.includes(blockOf(name)) || name === '__proto__' ? RESERVED : undefined;
}

function nameEndingIn(suffix: string): z.ZodString {
  return z
    .string()
    .max(LIMITS.addressLength + suffix.length, { abort: true })
    .overwrite((name) => (isAddress(name) ? name : name.replace(/\[(["'])([\w.-]*)\1\]$/, '[$2]')))
    .superRefine((name, context) => {
      const message = nameMistake(suffix && name.endsWith(suffix) ? name.slice(0, -suffix.length) : name);
      if (message) context.addIssue({ code: 'custom', message });
    })
    .meta({ pattern: `^(${NAME}(\\[${KEY}\\])?${suffix && `(${suffix})?`}|[^[]*\\..*)$` });
}

/** A resource's name or address, with an index or a key if it has one. */
export const instanceName = nameEndingIn('');

/** As the status shows it, so it may be that of a resource whose name another has taken. */
export const shownName = nameEndingIn(OLD_SUFFIX);

/** An id, or the name of a cloud or a region. */
export function label(longest: number): z.ZodString {
  return z
    .string()
    .trim()
    .min(1)
    .max(longest)
    .refine((text) => !/[\p{Cc}\p{Cs}]/u.test(text), 'Cannot hold control characters');
}

export const cloudName = label(128);
export const cloudId = label(300);
