import * as z from 'zod';
import { ProviderError } from '../../../base/index.ts';
import { type Context, defineKind, type Observed } from '../../../sdk/index.ts';
import { type CloudError, locate, path, service, unlessMissing } from '../client.ts';
import { id, region } from './support/schemas.ts';

const schema = z.strictObject({
  region,
  flavor_id: id().describe('The flavor, which must not be public.'),
  tenant_id: id().describe('The project that may use it.'),
});
type Spec = z.infer<typeof schema>;

const entry = z.object({ flavor_id: z.string(), tenant_id: z.string() });
type Access = z.infer<typeof entry>;

const idOf = ({ flavor_id, tenant_id }: Partial<Spec>): string => `${flavor_id}/${tenant_id}`;

async function read(context: Context, given: string): Promise<Observed<Access> | undefined> {
  const [flavor, project, ...more] = given.split('/');
  if (!flavor || !project || more.length > 0)
    throw new ProviderError(
      'invalid',
      `The id of a flavor's access is written FLAVOR_ID/PROJECT_ID, and "${given}" is not`,
    );
  const listing = service(context, 'compute').list(path`/flavors/${flavor}/os-flavor-access`, 'flavor_access', entry);
  const raw = (await unlessMissing(listing))?.find(({ tenant_id }) => tenant_id === project);
  const fields = { region: context.place.region, ...raw };
  return raw && { id: given, state: 'ready', status: 'present', fields, outputs: { id: given, ...fields }, raw };
}

export const flavorAccess = defineKind<Spec, Access>({
  name: 'openstack.flavor_access',
  description: 'Lets one project use a private flavor, for an administrator.',
  schema,
  outputs: {
    id: 'The id, as `FLAVOR_ID/PROJECT_ID`.',
    region: 'The region.',
    flavor_id: 'The flavor.',
    tenant_id: 'The project.',
  },
  identity: 'key',
  statuses: ['present'],
  locate,
  fields: {},
  idOf: (_, spec) => idOf(spec),
  partOf: (_, { flavor_id }) => [{ kind: 'openstack.flavor', id: flavor_id }],
  read,
  async find(context, spec) {
    const found = await read(context, idOf(spec));
    return found ? [found] : [];
  },
  async create(context, spec) {
    // From 2.7, a public flavor is a 409 too.
    const refused = (error: CloudError): CloudError | undefined => {
      if (error.status !== 409) return undefined;
      return /public/i.test(error.reason) ? error.as('bad_request', 'final') : error.as('already_exists', 'retry');
    };
    const [url, body] = [path`/flavors/${spec.flavor_id}/action`, { addTenantAccess: { tenant: spec.tenant_id } }];
    await service(context, 'compute').change('POST', url, body, { version: '2.7', refused });
    return { id: idOf(spec) };
  },
  async delete(context, { raw }) {
    const [url, body] = [path`/flavors/${raw.flavor_id}/action`, { removeTenantAccess: { tenant: raw.tenant_id } }];
    return (await unlessMissing(service(context, 'compute').change('POST', url, body))) ?? {};
  },
});
