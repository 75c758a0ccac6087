import * as z from 'zod';
import { integer, textList } from '../../../../sdk/fields.ts';
import { defineKind } from '../../../../sdk/index.ts';
import { item, restMembers } from '../rest/index.ts';
import { anyOrder, asList, inPlace } from '../support/rules.ts';
import { advertisersOf, asAssociation, asPolicy, associationsOf, type End, policiesOn } from './cascades.ts';
import { markedName, ownerOf, withMarkInName } from './name-mark.ts';
import { args, filters, neutron, removedFilters } from './neutron.ts';
import { preflightOf } from './preflight.ts';

// Neutron keeps each list in one column, and answers 500 to one that does not fit.
const fits = (all: string[]): boolean => all.join().length <= 255;

const targets = (meaning: string): z.ZodOptional<z.ZodType<string[]>> =>
  textList(z.string().regex(/^[\d.]+:\d+$/, 'Must be like 64512:1 or 192.0.2.1:1'))
    .refine(fits, 'Neutron takes at most 255 characters for the whole list, with a comma between entries')
    .optional()
    .describe(meaning);

const type = z.enum(['l2', 'l3']).optional();

const schema = z.strictObject({
  region: args.region,
  name: args.name,
  project_id: args.tenant_id,
  type: type.describe('`l3`, the default, or `l2`.'),
  vni: integer(1, 2 ** 24 - 1)
    .optional()
    .describe('The VXLAN id.'),
  local_pref: integer(0, 2 ** 32 - 1)
    .optional()
    .describe('The LOCAL_PREF of the routes that it advertises.'),
  route_distinguishers: targets('The route distinguishers to choose from.'),
  route_targets: targets('Route targets to import and export.'),
  import_targets: targets('More route targets to import.'),
  export_targets: targets('More route targets to export.'),
});

const list = { ...inPlace([]), ...anyOrder };
const ENDS: End[] = ['network', 'router', 'port'];

const members = restMembers({
  name: 'openstack.bgpvpn',
  description: 'A BGP VPN, which its associations join networks, routers and ports to. An administrator makes it.',
  dialect: neutron,
  path: '/bgpvpn/bgpvpns',
  one: 'bgpvpn',
  answer: item,
  schema,
  mark: { key: [] },
  linkedOutputs: ENDS.map((end) => `${end}s`),
  fields: {
    name: markedName,
    project_id: { read: ownerOf },
    local_pref: inPlace(null),
    route_distinguishers: list,
    route_targets: list,
    import_targets: list,
    export_targets: list,
  },
  outputs: {
    networks: 'The ids of its networks.',
    routers: 'The ids of its routers.',
    ports: 'The ids of its ports.',
    shared: { meaning: 'Whether it is shared with this project.', read: (raw) => Boolean(raw.shared) },
  },
  preflight: preflightOf('bgpvpn'),
  async takesWith(context, { id, outputs }) {
    const joined = ENDS.filter((end) => asList(outputs[`${end}s`]).length > 0).map(async (end) =>
      (await associationsOf(context, id, end)).map((each) => asAssociation(end, each)),
    );
    return [...(await Promise.all(joined)).flat(), ...(await policiesOn(context, id)).map(asPolicy)];
  },
  holders: (context, { id }) => advertisersOf(context, id),
  lookup: {
    schema: z.strictObject({
      region: filters.region,
      id: filters.id,
      name: filters.name,
      project_id: filters.tenant_id,
      type: type.describe('`l3` or `l2`.'),
    }),
    removed: removedFilters,
    filters: {
      project_id: ({ raw }, wanted, { place }) => (ownerOf(raw) ?? place.project) === wanted,
    },
  },
});

export const bgpvpn = defineKind(withMarkInName(members));
