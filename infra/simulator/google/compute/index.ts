import { type Answer, type Call, empty, json } from '../../core/http.ts';
import { nodesInGroup } from '../container/nodes.ts';
import { bodyOf, invalidField, notFound, notReady, refusal } from '../errors.ts';
import { pageOf, trimmed } from '../json.ts';
import type { Google } from '../state.ts';
import { addresses } from './addresses.ts';
import { isOffered, isPublic, offerOf, publicImages } from './catalog.ts';
import { disks } from './disks.ts';
import { firewalls } from './firewalls.ts';
import { instanceGroupManagers } from './groups.ts';
import { imageAt, images, snapshots } from './images.ts';
import { instances } from './instances.ts';
import { networks, subnetworks } from './networks.ts';
import { operate } from './operations.ts';
import { homeOf, lastOf, link, projectOf } from './paths.ts';
import { type Body, type Entry, entriesOf, get } from './store.ts';
import { instanceTemplates } from './templates.ts';
import type { Collection, Request } from './work.ts';

const COLLECTIONS = new Map(
  Object.entries({
    disks,
    snapshots,
    images,
    instances,
    instanceTemplates,
    instanceGroupManagers,
    networks,
    subnetworks,
    firewalls,
    addresses,
  }) as [string, Collection][],
);

const PATH =
  /^\/(projects\/[^/]+(?:\/(global|aggregated|(?:zones|regions)\/[^/]+(?=\/)))?)\/([^/]+)(?:\/([^/]+))?(?:\/([^/]+))?$/;

/** Every project exists, and has the `default` network. */
export function compute(google: Google, call: Call): Answer {
  const body = answer(google, call);
  return body ? json(200, trimmed(body)) : empty(404);
}

function answer(google: Google, call: Call): object | undefined {
  const { method, query } = call;
  const [, home = '', place = '', asked = '', name, action] = PATH.exec(call.path) ?? [];
  const [scope = '', location] = place.split('/');
  if (location && !isOffered(home)) throw invalidField(scope.slice(0, -1), location, `Unknown ${scope.slice(0, -1)}.`);
  // A managed group and its instance group are one thing here.
  const collection = asked === 'instanceGroups' && action === 'setNamedPorts' ? 'instanceGroupManagers' : asked;
  const id = `${home}/${collection}/${name}`;
  if (scope === 'zones' && method === 'POST' && action === 'listManagedInstances') return nodesInGroup(google, id);
  // Backend services cannot be made here, but a test may add one.
  if (scope === 'aggregated' && collection === 'backendServices') return list(google, call, home, collection);
  const known = COLLECTIONS.get(collection);
  if (!known || (scope !== 'aggregated' && !known.scopes.includes(scope)))
    return method === 'GET' ? fixture(google, home, collection, name) : undefined;

  if (method === 'GET' && !name) return list(google, call, home, collection);
  if (method === 'GET' && collection === 'images' && (isPublic(projectOf(home)) || (name === 'family' && action))) {
    return imageAt(google, action ? `${id}/${action}` : id);
  }
  if (method === 'GET')
    return action ? undefined : viewOf(google, collection, id, known.given?.(google, id) ?? get(google, id).body);
  if (isPublic(projectOf(home))) throw refusal(403, 'forbidden', `Required permission for '${projectOf(home)}'`);

  const request: Request = { google, home, query, body: bodyOf(call) };
  if (!name) return method === 'POST' ? operate(request, call.path, 'insert', () => known.insert(request)) : undefined;
  const key = action ? `${method} ${action}` : method;
  const read = known.reads?.[key];
  if (read) return read(request, get(google, id));
  const change = key === 'DELETE' ? known.remove : known.methods?.[key];
  if (!change) return undefined;
  const operationType = action ?? (method === 'PUT' ? 'update' : method.toLowerCase());
  return operate(request, `${method} ${call.path}`, operationType, () => {
    const entry = get(google, id);
    if (entry.busy) throw notReady(id);
    return change(request, entry);
  });
}

const viewOf = (google: Google, collection: string, id: string, body: Body): Body =>
  COLLECTIONS.get(collection)?.view?.(google, id, body) ?? body;

/** Operations, and what Google offers to every project. */
function fixture(google: Google, home: string, collection: string, name: string | undefined): object | undefined {
  const id = `${home}/${collection}/${name}`;
  const view = (each: string): object => ({
    kind: `compute#${collection.slice(0, -1)}`,
    name: each,
    selfLink: link(`${home}/${collection}/${each}`),
  });
  const offer = offerOf(collection);
  if (!name) return offer && { items: offer.map(view) };
  if (!offer && collection !== 'operations') return undefined;
  const found = offer ? isOffered(id) && view(name) : google.operations.get(id);
  if (!found) throw notFound(id);
  return found;
}

/** Of Google's filters, only `name eq "(a|b)"`, `labels.KEY = "VALUE"` and `labels.KEY:*` are known here. */
function filterOf({ query, list }: Call): (body: Body) => boolean {
  const filter = query.get('filter');
  if (!filter || list.unfiltered) return () => true;
  const names = /^name eq "\(([-\w.|]+)\)"$/.exec(filter)?.[1]?.split('|');
  if (names) return ({ name }) => names.includes(name);
  const [, key, value] = /^labels\.([-\w]+)(?: = "([-\w]+)"|:\*)$/.exec(filter) ?? [];
  if (!key) throw invalidField('filter', filter, 'Invalid list filter expression.');
  return ({ labels = {} }) => key in labels && (value ?? labels[key]) === labels[key];
}

function list(google: Google, call: Call, home: string, collection: string): object {
  const noun = collection.slice(0, -1);
  const isAggregated = lastOf(home) === 'aggregated';
  const fits = filterOf(call);
  const offered =
    collection === 'images'
      ? publicImages(google, home).map((body) => ({ id: `${home}/images/${body.name}`, body, createdAt: 0 }))
      : [];
  const all: Pick<Entry, 'id' | 'body' | 'createdAt'>[] = [...entriesOf(google, collection), ...offered];
  const here = all.filter(
    ({ id, body }) => (isAggregated ? projectOf(id) === projectOf(home) : homeOf(id) === home) && fits(body),
  );
  const { items: page, nextPageToken } = pageOf(google.world, call, here);
  const items = page.map(({ id, body }) => ({ id, body: viewOf(google, collection, id, body) }));
  if (!isAggregated) return { kind: `compute#${noun}List`, items: items.map(({ body }) => body), nextPageToken };
  const places: Record<string, Record<string, object[]>> = {};
  for (const { id, body } of items) {
    const place = homeOf(id).split('/').slice(2).join('/');
    places[place] = { [collection]: [...(places[place]?.[collection] ?? []), body] };
  }
  return { kind: `compute#${noun}AggregatedList`, items: places, nextPageToken };
}
