// A container goes only once it is empty.

import { mapSome, ProviderError, SECOND } from '../../../../base/index.ts';
import type { TextMap } from '../../../../sdk/fields.ts';
import type { Blocker, Context, Observed, Reference, Sent } from '../../../../sdk/index.ts';
import type { CloudError } from '../../client.ts';
import type { ContainerSpec } from './container-schema.ts';
import { containerUrl, type Entry, entriesAt, headersAt, OBJECT, objectUrl, swift } from './swift.ts';

type Container = Observed<TextMap>;

const OBJECTS_IN_A_STEP = 500;
/** Well within a lease. */
const STEP_MS = 5 * SECOND;
const MOST_CHECKED = 5;
const WAY_OUT = 'Empty it, or apply it with force_destroy: true first';

/** With old versions, and the markers that stand for a delete. */
function someObjects(context: Context, { id }: Container): Promise<Entry[]> {
  return entriesAt(context, containerUrl(id), { versions: '', limit: OBJECTS_IN_A_STEP });
}

const namesOf = (entries: Entry[]): string[] => [...new Set(entries.map(({ name }) => name))];

/** An object that was stored while versioning was off has the version "null". */
const isVersion = ({ version_id = 'null' }: Entry): boolean => version_id !== 'null';

export async function remove(context: Context, container: Container, spec: Partial<ContainerSpec>): Promise<Sent> {
  const { id } = container;
  const { clock } = context.host;
  const doomed = spec.force_destroy ? await someObjects(context, container) : [];
  if (doomed.length === 0)
    return swift(context).remove(containerUrl(id), { refused: (error) => notEmpty(error, context, container) });
  const until = clock.now() + STEP_MS;
  for (const { name, version_id } of doomed) {
    await swift(context).remove(objectUrl(`${id}/${name}`), { query: { 'version-id': version_id } });
    if (clock.now() > until) break;
  }
  return {};
}

/** A container learns of a delete a little later, so what it lists may be gone. */
async function notEmpty(error: CloudError, context: Context, container: Container): Promise<ProviderError | undefined> {
  if (error.status !== 409) return undefined;
  for (const entry of (await someObjects(context, container)).slice(0, MOST_CHECKED)) {
    if (!isVersion(entry) && !(await headersAt(context, objectUrl(`${container.id}/${entry.name}`)))) continue;
    const held = `${isVersion(entry) ? 'versions of ' : ''}objects, such as ${JSON.stringify(entry.name)}`;
    return new ProviderError('in_use', `The container ${container.id} holds ${held}. ${WAY_OUT}`);
  }
  return undefined;
}

/** Only the objects that a stack manages. The rest may be millions, so a warning tells of them. */
export async function takesWith(
  context: Context,
  container: Container,
  spec: Partial<ContainerSpec>,
): Promise<Reference[]> {
  if (!spec.force_destroy) return [];
  const entries = await someObjects(context, container);
  const objects = namesOf(entries).map((name) => ({ kind: OBJECT, id: `${container.id}/${name}` }));
  const owners = await mapSome(objects, (object) => context.otherOwnerOf(object));
  const managed = objects.filter((_, at) => owners[at]);
  const count = Math.max(Number(container.raw['x-container-object-count']) || 0, objects.length) - managed.length;
  if (count > 0) context.warn(`force_destroy deletes ${count} object${count === 1 ? '' : 's'} along with it`);
  return managed;
}

export async function blockers(
  context: Context,
  container: Container,
  spec: Partial<ContainerSpec>,
): Promise<Blocker[]> {
  const entries = spec.force_destroy ? [] : await someObjects(context, container);
  if (entries.some(isVersion)) return [{ name: `the versions of its objects (${WAY_OUT})`, resources: [] }];
  return namesOf(entries).map((name) => ({
    name: `the object ${JSON.stringify(name)}`,
    resources: [{ kind: OBJECT, id: `${container.id}/${name}` }],
  }));
}
