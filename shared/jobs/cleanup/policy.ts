import * as z from 'zod';
import { isObject, type Json, type JsonObject } from '../../base/index.ts';
import { check } from '../../config/manifest/check.ts';
import { bytesOf } from '../../config/manifest/plain.ts';
import { type Path, type Problems, quote, showBytes } from '../../config/manifest/problems.ts';
import { cloudId, cloudName, duration, label, positiveDuration } from '../../config/manifest/scalars.ts';
import { type Checking, checkOrphans, checkPolicy } from './policy-checks.ts';
import { ORPHANS } from './records.ts';

const MOST_BYTES = 64 * 1024;
const LONGEST_PATTERN = 255;

const some = (one: z.ZodType<string>): z.ZodType<string | string[]> => z.union([one, z.array(one).min(1)]);

/** What a paste or a mistake leaves in a text, which then looks right and matches nothing. */
const LOOKALIKES: [RegExp, string][] = [
  [/^[“”„‘’]|[“”‘’]$/, 'has curly quotes. Remove them'],
  [/(?! )[\p{Z}\p{Default_Ignorable_Code_Point}]/u, 'has a no-break space or an invisible character. Type it again'],
  [/[\u2010-\u2015\u2212]/, 'has a typographic dash. Type a plain "-"'],
  [/,/, 'has a comma, but is one text. Write a list as [a, b], or give each its own entry'],
];

function asTyped(text: z.ZodString, wayOut: string): z.ZodString {
  return text.superRefine((value, context) => {
    const [, fault] = LOOKALIKES.find(([sign]) => sign.test(value)) ?? [];
    if (fault) context.addIssue(`${quote(value)} ${fault}. If the resource really has that character, ${wayOut}`);
  });
}

const exact = (text: z.ZodString): z.ZodString => asTyped(text, 'pick it by "name", in which ? fits any one character');

// A regular expression would silently match nothing, and an exemption that matches nothing lets data be deleted.
const pattern = asTyped(label(LONGEST_PATTERN), 'write ? in its place').refine(
  (text) => !/^\^|\$$|^\/.*\/$|^\.[*+]|[-_]\.[*+]|\\|\[.*\]|\(.*\|/.test(text.slice(0, LONGEST_PATTERN)),
  'A pattern is not a regular expression. Write * for any text and ? for one character, as in ci-*',
);

const traits = {
  name: some(pattern).optional().describe('A pattern such as `ci-*`, or a list of which one must fit.'),
  status: some(exact(label(64)))
    .optional()
    .describe("The cloud's word for its state, or a list."),
  metadata: z
    .record(exact(z.string()), pattern)
    .optional()
    .describe('Metadata or labels that it must all have. A value may be a pattern.'),
  tags: some(exact(label(255)))
    .optional()
    .describe('Tags that it must all have.'),
};

const matchSchema = z.strictObject({
  ...traits,
  older_than: duration.optional().describe('Its least age. By default 1h.'),
  unattached_for: positiveDuration.optional().describe('How long sweeps must have seen it unattached.'),
  min_size_gb: z.number().min(0).optional().describe('Its least size.'),
  max_size_gb: z.number().min(0).optional().describe('Its greatest size.'),
});

const exemptionSchema = z.strictObject({
  ...traits,
  id: some(exact(cloudId)).optional().describe('An id, or a list.'),
});

const treatment = {
  action: z.enum(['report', 'delete']).optional().describe('By default `report`.'),
  grace: duration.optional().describe('How long it stays marked before it is deleted. By default 24h.'),
  max: z.int().min(0).max(100_000).optional().describe('With more matches, none is deleted. By default 100.'),
  exempt: z
    .union([z.array(exemptionSchema), exemptionSchema])
    .optional()
    .describe('What fits any of these is left alone.'),
};

const policySchema = z.strictObject({
  name: label(63).describe('Names it in reports.'),
  kind: z.string().describe('Such as `openstack.volume`.'),
  cloud: cloudName.optional().describe("A name in the operator's configuration."),
  region: cloudName.optional().describe('The region to look in.'),
  match: matchSchema.describe('Everything here must hold.'),
  ...treatment,
  snapshot: z.boolean().optional().describe('Keep a copy of its data before deleting it.'),
  snapshot_ttl: positiveDuration.optional().describe('How long that copy lives. By default 30d.'),
});

const rules = {
  policies: z.array(policySchema).max(100).optional().describe('Rules for what Pawl did not make.'),
  orphans: z
    .strictObject({
      ...treatment,
      older_than: matchSchema.shape.older_than,
      skip: some(pattern).optional().describe('Kinds not to list unless a policy does, such as `openstack.lb_*`.'),
    })
    .optional()
    .describe("What to do with resources that carry this installation's mark and have no record."),
};

export const fileSchema = z.strictObject({ ...rules, every: positiveDuration.optional() });

export const sweepSchema = z.strictObject({
  ...rules,
  dry_run: z.boolean().optional().describe('Report, and neither mark nor delete nor mend.'),
  approve: label(64).optional().describe("A report's id. What it would delete goes now, if it still matches."),
  ids: z.array(cloudId).min(1).max(100).optional().describe('With `approve`: only these resources.'),
  expire: z.boolean().optional().describe('Destroy the stacks that are past their `ttl` now, warned or not.'),
  installation: label(64).optional().describe("Only report, and count this installation's resources as orphans."),
});

export type Traits = z.output<typeof exemptionSchema>;
export type Policy = z.output<typeof policySchema>;
export type Settings = z.output<typeof fileSchema>;
export type Rules = Omit<Settings, 'every'>;
/** Durations are in milliseconds. */
export type SweepOptions = z.output<typeof sweepSchema>;

/** The result means nothing if a problem was added. */
export function readSweepOptions(data: JsonObject, at: Path, checking: Checking): SweepOptions {
  const options = readRules(sweepSchema, data, at, checking) ?? {};
  if (options.ids && !options.approve) checking.problems.add([...at, 'ids'], '"ids" goes with "approve"');
  if (options.approve && (options.policies || options.orphans))
    checking.problems.add([...at, 'approve'], 'An approval takes the policies of its report');
  return options;
}

export function readRules<T extends Rules>(
  schema: z.ZodType<T>,
  data: JsonObject,
  at: Path,
  checking: Checking,
): T | undefined {
  const { problems } = checking;
  if (bytesOf(data) > MOST_BYTES) problems.stop(at, `The policies are larger than ${showBytes(MOST_BYTES)}`);
  for (const [index, policy] of (Array.isArray(data.policies) ? data.policies : []).entries()) {
    if (isObject(policy)) refuseBlanks(policy, [...at, 'policies', index], problems);
  }
  if (isObject(data.orphans)) refuseBlanks(data.orphans, [...at, 'orphans'], problems);
  problems.settle();
  const { parsed } = check(schema, data, { at, problems });
  const names = new Set([ORPHANS, '__proto__']);
  for (const [index, policy] of (parsed?.policies ?? []).entries()) {
    const path = [...at, 'policies', index];
    if (names.has(policy.name)) problems.add([...path, 'name'], `The name ${quote(policy.name)} is taken`);
    names.add(policy.name);
    if (policy.action === 'delete' && isVacuous(policy.match))
      problems.add([...path, 'match'], 'This match would fit everything. Say what must hold, such as "older_than"');
    checkPolicy(policy, path, checking);
  }
  if (parsed?.orphans) checkOrphans(parsed.orphans, [...at, 'orphans'], checking);
  return parsed;
}

/** A lone star is what a prefix from an unset variable leaves. */
function isVacuous({ name = '*', min_size_gb = 0, ...others }: Policy['match']): boolean {
  return Object.keys(others).length === 0 && min_size_gb === 0 && [name].flat().some((it) => /^\*+$/.test(it));
}

/** Elsewhere an empty field is one left out. Here that would widen what is deleted, as with a variable that was unset. */
function refuseBlanks(map: JsonObject | Json[], at: Path, problems: Problems): void {
  for (const [key, value] of Object.entries(map)) {
    const path = [...at, Array.isArray(map) ? Number(key) : key];
    const isEmpty = value === null || (isObject(value) && Object.keys(value).length === 0);
    if (isEmpty && key === 'match') problems.add(path, 'An empty match would fit everything. Say what must hold');
    else if (isEmpty) problems.add(path, 'Cannot be empty. Give it a value, or remove it');
    else if (typeof value === 'object' && value !== null) refuseBlanks(value, path, problems);
  }
}
