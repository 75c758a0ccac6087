import { didYouMean, isObject, type Json, type JsonObject } from '../../base/index.ts';
import { ifManaged, type Managed } from '../../sdk/index.ts';
import { checkFields } from './check.ts';
import { type Declaration, kindOf, lookupOf, type Settings } from './declaration.ts';
import { type Path, type Problems, quote } from './problems.ts';
import type { Reading } from './reading.ts';
import type { Scope } from './scope.ts';
import { fieldsAt } from './zod-fields.ts';

const MANAGED_ONLY = ['spec', 'import', 'protect', 'snapshots', 'ignore_changes', 'rollout'];
const EXPANDED = [
  'cloud',
  'region',
  'protect',
  'timeouts',
  'snapshots',
  'import',
  'moved_from',
  'ignore_changes',
  'rollout',
];
const READ_ELSEWHERE = ['spec', 'lookup', 'depends_on', 'count', 'for_each', 'when'];

/** What a resource has beside its spec. */
export function readSettings({ fields, at, schema }: Declaration, scope: Scope, reading: Reading): Settings {
  const { problems, expander, kinds } = reading;
  const managed = ifManaged(kindOf(fields, kinds));
  const written: JsonObject = {};
  for (const [key, value = null] of Object.entries(fields)) {
    if (EXPANDED.includes(key)) {
      written[key] = expander.expand(inFull(key, value), [...at, key], { ...scope, allows: 'values' });
    } else if (!READ_ELSEWHERE.includes(key)) {
      expander.charge(key.length + (typeof value === 'string' ? value.length : 0), [...at, key]);
      written[key] = hollow(value);
    }
  }
  const advice = ([key, ...deeper]: Path): string | undefined => {
    if (deeper.length > 0) return undefined;
    if (key === 'lifecycle') return 'In place of "lifecycle", put "protect" and "ignore_changes" on the resource';
    if (key === 'type' && fields.kind === undefined) return 'Write "kind" in place of "type"';
    const isArgument = managed && fieldsAt(managed.schema).includes(String(key));
    return isArgument ? `${quote(String(key))} belongs under "spec"` : undefined;
  };
  if (typeof written.ignore_changes === 'string') written.ignore_changes = [written.ignore_changes];
  const settings = checkFields(schema, written, { at, problems, advice });
  if (lookupOf(fields)) {
    for (const key of MANAGED_ONLY.filter((key) => (fields[key] ?? false) !== false)) {
      problems.add([...at, key], `A lookup only finds a resource, so it takes no "${key}"`);
    }
    return settings;
  }
  if (settings.import !== undefined && managed?.builtin?.secretId)
    problems.add(
      [...at, 'import'],
      `The id of ${managed.name} is the secret itself, and would be stored`,
      'secret_in_clear',
    );
  if (settings.all) problems.add([...at, 'all'], '"all" goes with "lookup"');
  if (!managed || !settings.ignore_changes) return settings;
  const ignore_changes = ignored(settings.ignore_changes, managed, [...at, 'ignore_changes'], problems);
  return { ...settings, ignore_changes };
}

/** `moved_from: old[index]` is short for `old[${index}]`, as it is in `depends_on`. */
function inFull(key: string, value: Json): Json {
  if (key !== 'moved_from' || typeof value !== 'string') return value;
  return value.replace(/\[(index|(?:each|var)\.[\w.-]+)\]$/, (_, reference) => `[\${${reference}}]`);
}

/** Only the type of such a value matters, and walking it for each instance could take long. */
function hollow(value: Json): Json {
  if (Array.isArray(value)) return [];
  return isObject(value) ? {} : value;
}

function ignored(listed: string[], kind: Managed, at: Path, problems: Problems): string[] {
  const names = fieldsAt(kind.schema);
  if (listed.join() === 'all') return names;
  for (const [index, field] of listed.entries()) {
    if (names.includes(field)) continue;
    const whole = field.replace(/[.[].*/s, '');
    const hint = (): string =>
      names.includes(whole) ? `. Only a whole argument can be ignored, such as "${whole}"` : didYouMean(field, names);
    problems.add([...at, index], () => `${kind.name} has no argument ${quote(field)}${hint()}`);
  }
  return listed;
}
