import { didYouMean, holdsSealed, isCompute, type Json, type JsonObject, LIMITS, partsOf } from '../../base/index.ts';
import type { Condition, DesiredResource } from '../../engine/index.ts';
import { ifManaged, type Kind } from '../../sdk/index.ts';
import { unknownKind } from '../manifest/kind-names.ts';
import { bytesOf } from '../manifest/plain.ts';
import { type Path, type Problems, quote, showBytes } from '../manifest/problems.ts';
import type { Kinds } from '../manifest/reading.ts';
import { nameMistake } from '../manifest/scalars.ts';
import { fieldsAt } from '../manifest/zod-fields.ts';
import { scheduleFor } from '../snapshots.ts';
import { checkInput, noSuchResource, type Reachable, readValue } from './expressions.ts';
import type { CompiledResource } from './schema.ts';
import { readSpec } from './spec.ts';
import { given } from './write.ts';

/** What reading each resource of one compiled stack shares. */
export interface StackReading {
  kinds: Kinds;
  problems: Problems;
  targets: Reachable['targets'];
  /** The names by which whole blocks are needed. */
  groups: ReadonlySet<string>;
}

const MANAGED_ONLY = [
  'import',
  'protect',
  'snapshots',
  'ignore_changes',
  'ignore_parts',
  'create_first',
  'replace_triggers',
] as const;

/** One resource. After a mistake it is given all the same, so that cycles can be found. */
export function readResource(written: CompiledResource, at: Path, reading: StackReading): DesiredResource {
  const { kinds, problems, targets } = reading;
  const { name, cloud, lookup, protect, timeouts, renames, optional } = written;
  const kind = kinds.get(written.kind);
  if (!kind) problems.add([...at, 'kind'], () => unknownKind(written.kind, kinds));
  const dependencies = new Set(written.dependencies);
  if (!fits(written, dependencies.size, at, problems)) return { name, kind: written.kind, spec: {}, dependencies: [] };
  checkNames(written, at, reading);
  checkSettings(written, kind, at, problems);

  const reachable = { targets, dependencies };
  for (const [index, { resource, path = [] }] of (written.replace_triggers ?? []).entries())
    checkInput({ resource, path }, [...at, 'replace_triggers', index], reachable, problems);
  const specAt = [...at, 'spec'];
  const spec = readValue(written.spec as JsonObject, specAt, { ...reachable, takesSecrets: !lookup }, problems);
  const withItself = { targets, dependencies: written.postconditions && new Set([...dependencies, name]) };
  return given({
    name,
    kind: written.kind,
    cloud,
    spec: kind ? readSpec(spec as JsonObject, kind, lookup !== undefined, specAt, problems) : {},
    lookup,
    dependencies: [...dependencies],
    protect,
    timeouts,
    snapshots: scheduleFor(lookup ? undefined : kind, written.snapshots, (path, message) =>
      problems.add([...at, 'snapshots', ...path], message),
    ),
    rollout: written.rollout,
    import: written.import,
    generated: readGenerated(written, kind, [...at, 'generated'], problems),
    movedFrom: written.moved_from,
    renames,
    ignoreChanges: written.ignore_changes,
    ignoreParts: written.ignore_parts,
    createFirst: written.create_first,
    replaceTriggers: written.replace_triggers,
    preconditions: readConditions(written.preconditions, [...at, 'preconditions'], reachable, problems),
    postconditions: readConditions(written.postconditions, [...at, 'postconditions'], withItself, problems),
    optional,
    local: lookup ? undefined : written.local,
  });
}

function readGenerated(
  { generated, import: id }: CompiledResource,
  kind: Kind | undefined,
  at: Path,
  problems: Problems,
): JsonObject | undefined {
  if (id !== undefined && !generated && ifManaged(kind)?.builtin?.secretId)
    problems.add(
      at,
      `The id of ${kind?.name} is the secret itself. Give it sealed, under "generated"`,
      'secret_in_clear',
    );
  if (!generated || !kind) return undefined;
  const { generate, issued } = ifManaged(kind) ?? {};
  if (id === undefined || !(generate || issued))
    problems.add(at, '"generated" goes with the "import" of a kind that generates values');
  const values = readValue(generated as JsonObject, at, { targets: new Map() }, problems) as JsonObject;
  for (const [name, value] of Object.entries(values)) {
    if (!Object.hasOwn(kind.outputs, name)) problems.add(at, `${kind.name} has no output ${quote(name)}`);
    else if (partsOf(value).some(isCompute)) problems.add([...at, name], 'Must be a plain or a sealed value');
    else if (kind.sensitiveOutputs?.includes(name) && !holdsSealed(value))
      problems.add([...at, name], 'Must be a sealed value, as it is stored', 'secret_in_clear');
  }
  return values;
}

export function readConditions(
  conditions: CompiledResource['preconditions'],
  at: Path,
  reachable: Reachable,
  problems: Problems,
): Condition[] | undefined {
  return conditions?.map((condition, index) => {
    const [holds = null, message = null] = (['holds', 'message'] as const).map((field) =>
      readValue(condition[field] as Json, [...at, index, field], reachable, problems),
    );
    return given({ holds, message, at: condition.at });
  });
}

function fits({ renames: _, ...stored }: CompiledResource, needed: number, at: Path, problems: Problems): boolean {
  const bytes = bytesOf(stored);
  if (needed > LIMITS.dependencies) {
    problems.add(at, `A resource can refer to or depend on at most ${LIMITS.dependencies} others`, 'too_large');
  } else if (bytes > LIMITS.resourceBytes) {
    const sizes = `${showBytes(Math.ceil(bytes / 1024) * 1024)}, and the limit is ${showBytes(LIMITS.resourceBytes)}`;
    problems.add(at, `The resource takes ${sizes}`, 'too_large');
  } else return true;
  return false;
}

function checkNames(written: CompiledResource, at: Path, { problems, targets, groups }: StackReading): void {
  const { name, moved_from, renames = [], dependencies = [] } = written;
  const checkName = (text: string, ...path: Path): void => {
    const mistake = nameMistake(text);
    if (mistake) problems.add([...at, ...path], mistake);
  };
  checkName(name, 'name');
  if (moved_from !== undefined) checkName(moved_from, 'moved_from');
  if (moved_from !== undefined && renames.length > 0)
    problems.add([...at, 'renames'], 'Use either moved_from or renames, not both');
  for (const [index, former] of renames.entries()) checkName(former, 'renames', index);
  for (const [index, needed] of dependencies.entries()) {
    if (!targets.has(needed) && !groups.has(needed))
      problems.add([...at, 'dependencies', index], () => noSuchResource(needed, targets));
  }
}

function checkSettings(written: CompiledResource, kind: Kind | undefined, at: Path, problems: Problems): void {
  if (written.lookup) {
    for (const key of MANAGED_ONLY.filter((key) => [written[key]].flat().some(Boolean)))
      problems.add([...at, key], `A lookup only finds a resource, so it takes no "${key}"`);
    return;
  }
  if (written.optional) problems.add([...at, 'optional'], '"optional" goes with "lookup"');
  const managed = ifManaged(kind);
  const ignored = {
    ignore_changes: written.ignore_changes,
    ignore_parts: written.ignore_parts?.map(([it]) => `${it}`),
  };
  for (const [key, fields] of Object.entries(ignored)) {
    if (!managed || !fields) continue;
    const known = fieldsAt(managed.schema);
    for (const [index, field] of fields.entries()) {
      if (!known.includes(field))
        problems.add(
          [...at, key, index],
          () => `${managed.name} has no argument ${quote(field)}${didYouMean(field, known)}`,
        );
    }
  }
}
