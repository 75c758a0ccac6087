import * as z from 'zod';
import { equalSets, type Json, ProviderError } from '../../../../base/index.ts';
import { text, textList, textMap } from '../../../../sdk/fields.ts';
import { type Blocker, Conflict, type Context, defineKind, type Holder, type Observed } from '../../../../sdk/index.ts';
import { type CloudError, path, unlessMissing } from '../../client.ts';
import { restMembers } from '../rest/index.ts';
import { keptBy } from '../support/owning.ts';
import { asList, filled, inPlace } from '../support/rules.ts';
import { description, id, idFilter, region, timeOf, writtenTime } from '../support/schemas.ts';
import * as designate from './designate.ts';
import { dnsName, type Entry, entriesAt, isSameName, RECORDSET, ttl, ZONE } from './designate.ts';

const MOST_NAMED = 3;
const zoneType = z.enum(['PRIMARY', 'SECONDARY']);

const schema = z.strictObject({
  ...designate.args,
  name: dnsName().describe('The domain, with a dot at its end.'),
  email: text(z.string().trim().min(1))
    .optional()
    .describe('The contact in its SOA record. Designate needs one for a primary zone.'),
  type: zoneType.optional().describe('`PRIMARY` by default. A `SECONDARY` zone copies its records from `masters`.'),
  ttl: ttl().optional().describe('How many seconds a record with no `ttl` of its own may be cached.'),
  masters: textList().optional().describe("A secondary zone's primary servers, as `ADDRESS` or `ADDRESS:PORT`."),
  attributes: textMap().optional().describe('Hints by which the cloud picks a pool of name servers.'),
});
type Spec = z.infer<typeof schema>;

const withoutUsualPort = (masters: Json | undefined): string[] => asList(masters).map((it) => it.replace(/:53$/, ''));

const time = (meaning: string, field: string): { meaning: string; read(raw: Entry): Json } => ({
  meaning,
  read: (raw) => writtenTime(timeOf(String(raw[field]))) || null,
});

/** Designate would delete these with the zone. A secondary zone's are only copies. */
async function recordsetsIn(context: Context, { id, raw }: Observed<Entry>): Promise<Blocker[]> {
  if (raw.type !== 'PRIMARY') return [];
  const all = (await unlessMissing(entriesAt(context, path`/zones/${id}/recordsets`, 'recordsets'))) ?? [];
  return all
    .filter((it) => !designate.isDesignates(it) && it.action !== 'DELETE')
    .map((it) => ({
      name: `the ${it.type} record set ${it.name} (${id}/${it.id})`,
      resources: [{ kind: RECORDSET, id: `${id}/${it.id}` }],
    }));
}

async function zonesBelow(context: Context, { raw }: Observed<Entry>): Promise<Holder[]> {
  const suffix = `.${raw.name}`.toLowerCase();
  return (await entriesAt(context, '/zones', 'zones', { name: `*${suffix}` }))
    .filter(({ name, pool_id }) => name.toLowerCase().endsWith(suffix) && pool_id === raw.pool_id)
    .slice(0, MOST_NAMED)
    .map(({ id, name, action }) => ({
      ...keptBy({ name: `zone ${id}`, why: `${name} is below it, and must go first` }, { kind: ZONE, id }),
      busy: action === 'DELETE',
    }));
}

async function nameTaken(error: CloudError, context: Context, name = ''): Promise<ProviderError> {
  const rival = (await entriesAt(context, '/zones', 'zones', { name })).find((it) => isSameName(it.name, name));
  if (rival?.action === 'DELETE') return error.as('busy', 'retry', `The earlier zone ${name} is still being deleted`);
  if (rival)
    return new Conflict({ kind: ZONE, id: rival.id }, `The zone ${name} exists already, as ${rival.id}. Import it`);
  return error.as('already_exists', 'final', `Another project has the zone ${name}. ${error.message}`);
}

const members = restMembers({
  name: ZONE,
  description: 'A DNS zone in Designate. Pawl does not delete one that still has record sets.',
  ...designate.declared,
  dialect: { ...designate.declared.dialect, edit: (body) => ({ method: 'PATCH', body }) },
  path: '/zones',
  schema,
  fields: {
    ...designate.rules,
    name: { same: ({ from, to }) => isSameName(String(from), to) },
    email: inPlace(),
    ttl: inPlace(),
    masters: { inPlace: true, same: ({ from, to }) => equalSets(withoutUsualPort(from), withoutUsualPort(to)) },
  },
  outputs: {
    pool_id: 'The pool of name servers that has it.',
    status: 'The status.',
    serial: 'The serial number in its SOA record.',
    version: 'How often it has changed.',
    created_at: time('When it was made.', 'created_at'),
    updated_at: time('When it last changed.', 'updated_at'),
    transferred_at: time('When a secondary zone last copied its records.', 'transferred_at'),
  },
  coexists: (changed) => changed.includes('name'),
  // A secondary zone takes neither, as they come from its primary.
  specOf: ({ fields }) => filled(fields.type === 'SECONDARY' ? { ...fields, email: null, ttl: null } : fields),
  // Any change to a record set leaves the zone `PENDING` too, so only its create is waited for.
  settling: async (_, { raw }, spec) =>
    raw.action === 'CREATE' && !spec.disable_status_check ? designate.AWAITING_NAME_SERVERS : undefined,
  holders: zonesBelow,
  blockers: recordsetsIn,
  refused(error, { context, spec }) {
    if (error.type === 'duplicate_zone') return nameTaken(error, context, spec.name);
    return /^zone_(has_sub_zone|shared)$/.test(error.type ?? '') ? error.as('in_use', 'final') : undefined;
  },
  lookup: {
    schema: z.strictObject({
      region,
      id: idFilter,
      name: dnsName().optional().describe('The domain, with a dot at its end.'),
      project_id: id().optional().describe('The project that owns it: your own, or one that shares it with you.'),
      email: text().optional().describe('The contact in its SOA record.'),
      description: description().optional().describe('The description.'),
      status: text().optional().describe('The status, such as `ACTIVE`.'),
      type: zoneType.optional().describe('The type.'),
      ttl: ttl().optional().describe('Its `ttl`.'),
    }),
    filters: { name: designate.nameFilter },
  },
});

export const dnsZone = defineKind<Spec, Entry>({
  ...members,
  async delete(context, observed, spec) {
    const left = (await recordsetsIn(context, observed)).map(({ name }) => name);
    if (left.length === 0) return members.delete(context, observed, spec);
    const more = left.length > MOST_NAMED ? ` and ${left.length - MOST_NAMED} more` : '';
    const message = `The zone ${observed.raw.name} still has ${left.slice(0, MOST_NAMED).join(', ')}${more}, which would go with it. Delete that first`;
    throw new ProviderError('in_use', message);
  },
});
