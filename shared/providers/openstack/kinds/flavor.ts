import * as z from 'zod';
import { flag, integer, number, text } from '../../../sdk/fields.ts';
import type { Findable, Observed } from '../../../sdk/index.ts';
import { locate, service } from '../client.ts';
import { matching } from './support/rules.ts';
import { answerMap, answerText, basicFilters, idFilter, region } from './support/schemas.ts';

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
  'os-flavor-access:is_public': z.boolean().default(true),
  extra_specs: answerMap,
});

const schema = z.strictObject({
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

/** 2.55 shows the description, and 2.61 the extra specs. */
const version = { max: '2.61' };

export const flavor: Findable = {
  name: 'openstack.flavor',
  description: 'A size of server that the operator offers.',
  locate,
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
    rx_tx_factor: 'The factor for network bandwidth.',
    is_public: 'Whether every project may use it.',
    extra_specs: 'Its extra specs, as far as the cloud shows them.',
  },
  lookup: {
    schema,
    async find(context, filters) {
      const { min_ram = 0, min_disk = 0, ...exact } = schema.parse(filters);
      const options = { query: { is_public: 'none' }, version };
      const all = await service(context, 'compute').list('/flavors/detail', 'flavors', answer, options);
      const largeEnough = all.filter(({ ram, disk }) => ram >= min_ram && disk >= min_disk);
      const found = largeEnough.map((raw): Observed => {
        const { rxtx_factor: rx_tx_factor, 'os-flavor-access:is_public': is_public, ...same } = raw;
        const outputs = { ...same, flavor_id: raw.id, region: context.place.region, rx_tx_factor, is_public };
        return { id: raw.id, state: 'ready', status: 'present', fields: {}, outputs, raw };
      });
      return matching(found, exact);
    },
  },
};
