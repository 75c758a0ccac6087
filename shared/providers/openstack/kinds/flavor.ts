import * as z from 'zod';
import { ProviderError } from '../../../base/index.ts';
import { flag, integer, number, text, textMap } from '../../../sdk/fields.ts';
import { asMap, type Context, defineKind, type Mark, mapRule, type Observed, type Sent } from '../../../sdk/index.ts';
import { type CloudError, locate, loginAt, path, service } from '../client.ts';
import { inDescription, markableText } from './rest/index.ts';
import { nameTaken, onlyMarked } from './support/owning.ts';
import { changeTo, descriptionRule, matching } from './support/rules.ts';
import { answerMap, answerText, basicFilters, id, idFilter, optionalName, region } from './support/schemas.ts';

const KIND = 'openstack.flavor';

const answer = z.object({
  id: z.string(),
  name: answerText,
  description: answerText,
  vcpus: z.number(),
  ram: z.number(),
  disk: z.number(),
  // Before 2.75, no swap is empty text.
  swap: z.coerce.number().default(0),
  rxtx_factor: z.coerce.number().default(1),
  'OS-FLV-EXT-DATA:ephemeral': z.number().default(0),
  'os-flavor-access:is_public': z.boolean().default(true),
  extra_specs: answerMap,
});
type Flavor = z.infer<typeof answer>;
const one = z.object({ flavor: answer });

const schema = z.strictObject({
  region,
  flavor_id: id().optional().describe('The id. By default, Nova picks one.'),
  name: optionalName,
  description: markableText().optional().describe('A description.'),
  vcpus: integer(1).describe('The number of virtual CPUs.'),
  ram: integer(1).describe('The memory, in MB.'),
  disk: integer().describe('The root disk, in GB.'),
  swap: integer().optional().describe('The swap space, in MB.'),
  ephemeral: integer().optional().describe('A second local disk, in GB.'),
  rx_tx_factor: number().optional().describe('The factor for network bandwidth.'),
  is_public: flag().optional().describe('Whether every project may use it. They may, by default.'),
  extra_specs: textMap().optional().describe('Extra specs. Keys that others add are left alone.'),
});
type Spec = z.infer<typeof schema>;

const filterSchema = z.strictObject({
  region,
  flavor_id: idFilter,
  name: basicFilters.name,
  description: text().optional().describe('The exact description.'),
  vcpus: integer().optional().describe('The number of virtual CPUs.'),
  ram: integer().optional().describe('The memory, in MB.'),
  min_ram: integer().optional().describe('The least memory, in MB.'),
  disk: integer().optional().describe('The root disk, in GB.'),
  min_disk: integer().optional().describe('The least root disk, in GB.'),
  swap: integer().optional().describe('The swap space, in MB.'),
  rx_tx_factor: number().optional().describe('The factor for network bandwidth.'),
  is_public: flag().optional().describe('Whether every project may use it.'),
});

/** 2.55 has the description, and 2.61 shows the extra specs. A lookup does without both. */
const version = '2.61';

function toObserved({ place }: Context, raw: Flavor): Observed<Flavor> {
  const { id: flavor_id, name, vcpus, ram, disk, swap, extra_specs } = raw;
  const { own: description, mark } = inDescription.split(raw.description);
  const fields = {
    ...{ region: place.region, flavor_id, name, description, vcpus, ram, disk, swap, extra_specs },
    ephemeral: raw['OS-FLV-EXT-DATA:ephemeral'],
    rx_tx_factor: raw.rxtx_factor,
    is_public: raw['os-flavor-access:is_public'],
  };
  return { id: raw.id, state: 'ready', status: 'present', mark, fields, outputs: { id: raw.id, ...fields }, raw };
}

async function listAll(context: Context): Promise<Observed<Flavor>[]> {
  const options = { query: { is_public: 'none' }, version: { max: version } };
  const all = await service(context, 'compute').list('/flavors/detail', 'flavors', answer, options);
  return all.map((raw) => toObserved(context, raw));
}

function describe(context: Context, flavorId: string, own: unknown, mark: Required<Mark> | undefined): Promise<Sent> {
  const body = { flavor: { description: inDescription.join(own, mark) } };
  return service(context, 'compute').change('PUT', path`/flavors/${flavorId}`, body, { version });
}

export const flavor = defineKind<Spec, Flavor>({
  name: KIND,
  description: 'A size of server. Anybody can look one up, and an administrator can make one.',
  namedBy: ['flavor_id', 'flavor_name', 'flavor', 'master_flavor'],
  schema,
  locate,
  // An id can be chosen, so another flavor can get it later.
  identity: 'name',
  statuses: ['present'],
  outputs: {
    id: 'The id.',
    flavor_id: 'The id.',
    region: 'The region.',
    name: 'The name.',
    description: "The operator's description.",
    vcpus: 'The number of virtual CPUs.',
    ram: 'The memory, in MB.',
    disk: 'The root disk, in GB.',
    swap: 'The swap space, in MB.',
    ephemeral: 'The second local disk, in GB.',
    rx_tx_factor: 'The factor for network bandwidth.',
    is_public: 'Whether every project may use it.',
    extra_specs: 'Its extra specs, as far as the cloud shows them.',
  },
  fields: {
    description: descriptionRule,
    extra_specs: mapRule,
    swap: { cleared: 0 },
    ephemeral: { cleared: 0 },
    is_public: { cleared: true },
  },

  async create(context, { flavor_id, name = context.defaultName, vcpus, ram, disk, swap, ...spec }) {
    const flavor = {
      ...{ id: flavor_id, name, vcpus, ram, disk, swap },
      description: inDescription.join(spec.description, context.mark),
      rxtx_factor: spec.rx_tx_factor,
      'OS-FLV-EXT-DATA:ephemeral': spec.ephemeral,
      'os-flavor-access:is_public': spec.is_public,
    };
    const refused = async (error: CloudError): Promise<ProviderError | undefined> => {
      if (error.status !== 409) return undefined;
      const isRival = ({ raw }: Observed<Flavor>): boolean =>
        raw.id === flavor_id || raw.name.toLowerCase() === name.toLowerCase();
      return nameTaken(error, context, KIND, (await listAll(context)).find(isRival));
    };
    const options = { version, schema: one, refused };
    return { id: (await service(context, 'compute').change('POST', '/flavors', { flavor }, options)).flavor.id };
  },

  coexists: (changed, { flavor_id }) => changed.includes('name') && (!flavor_id || changed.includes('flavor_id')),
  find: listAll,
  listStack: listAll,
  list: (context) => onlyMarked(listAll(context)),

  async read(context, flavorId) {
    const found = await service(context, 'compute').getOrMissing(path`/flavors/${flavorId}`, one, { version });
    return found && toObserved(context, found.flavor);
  },

  // Nova hides a private flavor from all but an administrator and the projects that have access.
  async checkAbsence({ host, place }, { is_public, id: flavorId }) {
    if (is_public === false && !(await loginAt(host, place)).isAdmin)
      throw new ProviderError('forbidden', `Only an administrator can tell whether flavor ${flavorId} is gone`);
  },

  async update(context, { raw }, changes, spec) {
    const change = changeTo(changes, 'extra_specs');
    if (!change) {
      await describe(context, raw.id, spec.description, context.mark);
      return { changed: ['description'] };
    }
    const [url, extra_specs] = [path`/flavors/${raw.id}/os-extra_specs`, asMap(change.to)];
    const isRemoved = (key: string): boolean => !Object.hasOwn(extra_specs, key) && Object.hasOwn(raw.extra_specs, key);
    const removed = Object.keys(asMap(change.previous)).find(isRemoved);
    const nova = service(context, 'compute');
    await (removed ? nova.remove(url + path`/${removed}`) : nova.change('POST', url, { extra_specs }));
    return { changed: removed ? [] : ['extra_specs'] };
  },

  setMark: (context, { raw, fields }, mark) => describe(context, raw.id, fields.description, mark),
  delete: (context, { raw }) => service(context, 'compute').remove(path`/flavors/${raw.id}`),

  lookup: {
    schema: filterSchema,
    async find(context, filters) {
      const { min_ram = 0, min_disk = 0, ...exact } = filterSchema.parse(filters);
      const largeEnough = (await listAll(context)).filter(({ raw }) => raw.ram >= min_ram && raw.disk >= min_disk);
      return matching(largeEnough, exact);
    },
  },
});
