import type * as z from 'zod';
import {
  closest,
  type Expression,
  getOrAdd,
  isExpression,
  isObject,
  isOutput,
  isSecret,
  type Json,
  type JsonObject,
} from '../../base/index.ts';
import { expectedTypes, explain, type Issue, UNWORDED } from './issues.ts';
import { childOf, writtenPath } from './plain.ts';
import { type Path, type Problems, quote } from './problems.ts';
import { booleanOf, numberOf } from './scalars.ts';
import { fieldsAt } from './zod-fields.ts';

interface CheckOptions {
  at: Path;
  problems: Problems;
  /** What to say of a field that the schema does not take, in place of a suggestion. */
  advice?(field: Path): string | undefined;
}

interface Checked<T> {
  /** As written, but with each scalar in the type that the schema wants: `"10"` for a number is 10. */
  written: Json;
  /** Missing if there is a mistake, or a reference that the schema cannot judge yet. */
  parsed?: T;
}

/** An issue with the place of its value in the input. */
interface Finding {
  issue: Issue;
  path: Path;
}

const MOST_PASSES = 6;
const PARSING = { error: (): string => UNWORDED };

/** Validates a value that may hold references, and reports whatever is wrong however those turn out. */
export function check<T>(schema: z.ZodType<T>, value: Json, options: CheckOptions): Checked<T> {
  let written = value;
  for (let pass = 1; ; pass++) {
    const result = schema.safeParse(withStandIns(written, new Map()), PARSING);
    if (result.success) return { written, parsed: result.data };
    const findings = findingsOf(result.error.issues, [], written);
    const converted = pass < MOST_PASSES ? withConversions(written, findings) : undefined;
    if (converted === undefined) {
      report(schema, written, findings, options);
      return { written };
    }
    written = converted;
  }
}

/** Validates what a program wrote: nothing is converted, and no reference is taken on trust. */
export function parseExactly<T>(schema: z.ZodType<T>, value: Json, options: CheckOptions): T | undefined {
  const { data, error } = schema.safeParse(value, PARSING);
  const findings = error?.issues.map((issue) => ({ issue, path: issue.path as Path }));
  if (findings) report(schema, value, findings, options);
  return data;
}

/** Like `check`, but gives each field that is right even if others are wrong. */
export function checkFields<S extends z.ZodObject>(
  schema: S,
  value: Json,
  options: CheckOptions,
): Partial<z.output<S>> {
  const { written, parsed } = check(schema, value, options);
  if (parsed !== undefined) return parsed as z.output<S>;
  const fields = Object.entries<z.ZodType>(schema.shape).map(([key, field]) => {
    const item = childOf(written, key);
    return [key, item === undefined || isExpression(item) ? undefined : field.safeParse(item).data];
  });
  return Object.fromEntries(fields);
}

/**
 * Any id, name or secret is as good as another, so a made-up one lets the rules between fields run. Every other
 * reference stays an expression, which fails its field's type, and zod then skips the refinements around it.
 */
function withStandIns(value: Json, ids: Map<string, string>): Json {
  if (isExpression(value)) {
    const nextId = (): string => `00000000-0000-4000-8000-${String(ids.size).padStart(12, '0')}`;
    return isOpaque(value) ? getOrAdd(ids, JSON.stringify(value), nextId) : value;
  }
  if (Array.isArray(value)) return value.map((item) => withStandIns(item, ids));
  if (!isObject(value)) return value;
  const copy: JsonObject = {};
  for (const [key, item] of Object.entries(value)) if (item !== undefined) copy[key] = withStandIns(item, ids);
  return copy;
}

function isOpaque({ $expr: [part, ...rest] }: Expression): boolean {
  if (typeof part !== 'object' || rest.length > 0) return false;
  // A sealed or computed value may be of any type, and a computed one may be null.
  return isSecret(part) || (isOutput(part) && /(^|_)id$|^name$/.test(String(part.path.at(-1))));
}

function holdsUnknown(value: Json | undefined): boolean {
  if (isExpression(value)) return !isOpaque(value);
  return typeof value === 'object' && value !== null && Object.values(value).some(holdsUnknown);
}

/** The value at a path, or the reference that the path runs into. */
function reach(root: Json, path: Path): Json | undefined {
  let value: Json | undefined = root;
  for (const step of path) value = isExpression(value) ? value : childOf(value, step);
  return value;
}

function findingsOf(issues: Issue[], prefix: PropertyKey[], root: Json): Finding[] {
  return issues.flatMap((issue) => {
    const full = [...prefix, ...issue.path];
    const path = writtenPath(root, full);
    const value = reach(root, path);
    if (isExpression(value) && issue.code !== 'invalid_key') {
      return isConflict(issue, root, path) ? [{ issue, path }] : [];
    }
    if (issue.code === 'custom' && holdsUnknown(value)) return [];
    if (issue.code !== 'invalid_union' || issue.errors.length === 0) return [{ issue, path }];
    const branches = issue.errors.map((branch) => findingsOf(branch, full, root));
    const wrongType = (found: Finding): boolean =>
      found.path.length === path.length && expectedTypes(found.issue).length > 0;
    const [nearest] = branches.filter((branch) => !branch.some(wrongType)).sort((a, b) => a.length - b.length);
    return nearest ?? [{ issue, path }];
  });
}

/** A rule that blames a reference and names a field beside it is about both being set, whatever their values. */
function isConflict(issue: Issue, root: Json, path: Path): boolean {
  const parent = reach(root, path.slice(0, -1));
  if (issue.code !== 'custom' || !isObject(parent) || holdsUnknown(parent)) return false;
  const words = issue.message.split(/\W+/);
  const own = String(path.at(-1));
  // A field such as `name` is also a plain word, so it counts only beside the blamed field's name.
  const isNamed = (key: string): boolean => words.includes(key) && (key.includes('_') || words.includes(own));
  return Object.keys(parent).some((key) => key !== own && isNamed(key));
}

/** A copy in which the values that were only spelt in another type are converted, if there are any. */
function withConversions(root: Json, findings: Finding[]): Json | undefined {
  let copy: Json | undefined;
  for (const { issue, path } of findings) {
    const step = path.at(-1);
    const value = reach(root, path);
    if (step === undefined || value === undefined || isExpression(value)) continue;
    const converted = convert(value, expectedTypes(issue));
    if (converted === undefined && (value !== null || typeof step === 'number')) continue;
    copy ??= JSON.parse(JSON.stringify(root)) as Json;
    const parent = reach(copy, path.slice(0, -1)) as Record<string | number, Json>;
    // An empty field is one that was left out.
    if (converted === undefined) delete parent[step];
    else parent[step] = converted;
  }
  return copy;
}

function convert(value: Json, expected: string[]): Json | undefined {
  if (value === null || Array.isArray(value) || expected.includes(typeof value)) return undefined;
  if (typeof value !== 'object' && expected.includes('string')) return String(value);
  if (typeof value === 'string' && expected.includes('boolean')) return booleanOf(value);
  if (typeof value === 'string' && (expected.includes('number') || expected.includes('int'))) return numberOf(value);
  return undefined;
}

function report(schema: z.ZodType, root: Json, findings: Finding[], { at, problems, advice }: CheckOptions): void {
  const meant = new Set<string>();
  for (const { issue, path } of findings) {
    if (issue.code !== 'unrecognized_keys') continue;
    const known = fieldsAt(schema, path);
    const unused = known.filter((field) => reach(root, [...path, field]) === undefined);
    for (const key of issue.keys) {
      const advised = advice?.([...path, key]);
      const near = advised ? undefined : (closest(key, unused) ?? closest(key, known));
      const match = near && byNameIfMeant(near, key, reach(root, [...path, key]), known);
      if (match) meant.add(JSON.stringify([...path, match]));
      const choices = known.length > 0 && known.length <= 16 ? `. The fields here are ${known.join(', ')}` : '';
      const hint = match ? ` (did you mean "${match}"?)` : choices;
      problems.add([...at, ...path, key], advised ?? `Unknown field ${quote(key)}${hint}`);
    }
  }
  for (const { issue, path } of findings) {
    const value = reach(root, path);
    // A misspelt field is one mistake, though it also leaves a required one missing.
    if (issue.code === 'unrecognized_keys' || (value === undefined && meant.has(JSON.stringify(path)))) continue;
    const isBlock = issue.code === 'invalid_type' && typeof value === 'string' && issue.message === UNWORDED;
    const fields = isBlock ? fieldsAt(schema, path) : [];
    const hint = fields.length > 0 && fields.length <= 16 ? `. The fields of one are ${fields.join(', ')}` : '';
    problems.add([...at, ...path], explain(issue, value) + hint);
  }
}

/** `image: ubuntu` is as near to `image_id` as to `image_name`, and only its value tells which. */
function byNameIfMeant(match: string, key: string, value: Json | undefined, known: string[]): string {
  const byName = match.replace(/_id$/, '_name');
  const isName = typeof value === 'string' && !/^[\da-f-]+$/i.test(value) && !/id$/i.test(key);
  return isName && known.includes(byName) ? byName : match;
}
