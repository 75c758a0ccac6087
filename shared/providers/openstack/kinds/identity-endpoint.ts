import * as z from 'zod';
import { text } from '../../../sdk/fields.ts';
import type { Context } from '../../../sdk/index.ts';
import { path, service } from '../client.ts';
import { KEYSTONE } from './identity/keystone.ts';
import { type Item, inDescription, item, restKind } from './rest/index.ts';
import { nameRule } from './support/rules.ts';
import { answerText, id, name, region } from './support/schemas.ts';
import { together } from './support/sharing.ts';

const face = z.enum(['public', 'internal', 'admin']);
const serviceAnswer = z.object({ service: z.object({ name: answerText, type: answerText }) });

async function withService(context: Context, raw: Item): Promise<Item> {
  const url = path`/services/${String(raw.service_id)}`;
  const found = await together(context, url, () => service(context, 'identity').getOrMissing(url, serviceAnswer));
  return { ...raw, name: raw.name ?? '', service_name: found?.service.name, service_type: found?.service.type };
}

export const identityEndpoint = restKind({
  name: 'openstack.identity_endpoint',
  description: "One address of a service in Keystone's catalog, for an administrator.",
  dialect: KEYSTONE,
  // Keystone keeps fields that it does not know.
  mark: inDescription,
  path: '/endpoints',
  one: 'endpoint',
  answer: item,
  complete: withService,
  schema: z.strictObject({
    region,
    name: name().optional().describe('The name. By default, one made from the stack and the resource.'),
    service_id: id().describe('The service.'),
    endpoint_region: name().describe(
      'The region that it serves. Keystone makes one that does not exist, and keeps it.',
    ),
    interface: face.optional().describe('Whom it is for. `public` by default.'),
    url: text(z.string().min(1)).describe('The address. It is not checked, as it may hold `%(project_id)s`.'),
  }),
  defaults: () => ({ interface: 'public' }),
  within: ['service_id'],
  fields: {
    name: nameRule,
    service_id: { inPlace: true },
    endpoint_region: { inPlace: true, api: 'region_id', send: ({ to }) => ({ region: to }) },
    interface: { inPlace: true, cleared: 'public' },
    url: { inPlace: true },
  },
  outputs: { service_name: "The service's name.", service_type: "The service's type." },
  // The catalog belongs to no project, so cleanup sees only what Pawl made.
  listed: (raw) => inDescription.split(raw.description).mark !== undefined,
  lookup: {
    schema: z.strictObject({
      region,
      name: name().optional().describe('The exact name.'),
      endpoint_region: name().optional().describe('The region that it serves.'),
      service_id: id().optional().describe('The service.'),
      service_name: name().optional().describe("The service's name."),
      service_type: name().optional().describe("The service's type."),
      interface: face.default('public').describe('Whom it is for. `public` by default.'),
    }),
  },
});
