import * as z from 'zod';
import type { ProviderError } from '../../../../base/index.ts';
import { text, textList } from '../../../../sdk/fields.ts';
import { Conflict, type Context } from '../../../../sdk/index.ts';
import { type CloudError, path } from '../../client.ts';
import { restKind } from '../rest/index.ts';
import { anyOrder, inPlace } from '../support/rules.ts';
import { id, region } from '../support/schemas.ts';
import * as designate from './designate.ts';
import { dnsName, entriesAt, isSameName, RECORDSET, ttl } from './designate.ts';

const recordType = (): z.ZodType<string> => text(z.string().trim().toUpperCase().min(1));

const schema = z.strictObject({
  ...designate.args,
  zone_id: id().describe('The zone.'),
  name: dnsName().describe("The whole name, which ends in the zone's."),
  type: recordType().describe('The type, such as `A`, `AAAA`, `CNAME`, `MX` or `TXT`.'),
  records: textList(z.string().min(1)).describe('The values, in any order. Text with spaces needs quotes of its own.'),
  ttl: ttl().optional().describe("How many seconds it may be cached. By default, the zone's `ttl`."),
});

/** A name has one record set of each type, and a CNAME has its name to itself. */
async function nameTaken(
  error: CloudError,
  context: Context,
  { zone_id = '', name = '', type }: Partial<z.infer<typeof schema>>,
): Promise<ProviderError | undefined> {
  const rival = (await entriesAt(context, path`/zones/${zone_id}/recordsets`, 'recordsets', { name })).find(
    (it) => isSameName(it.name, name) && (it.type === type || [it.type, type].includes('CNAME')),
  );
  if (!rival || rival.action === 'DELETE') return error.as('busy', 'retry');
  const id = `${zone_id}/${rival.id}`;
  const advice = designate.isDesignates(rival) ? 'Only Designate changes it' : 'Import it, or choose another name';
  return new Conflict({ kind: RECORDSET, id }, `${name} has the ${rival.type} record set ${id} already. ${advice}`);
}

export const dnsRecordset = restKind({
  name: RECORDSET,
  description: 'The records of one name and type in a Designate zone.',
  ...designate.declared,
  path: '/zones/:zone_id/recordsets',
  schema,
  fields: {
    ...designate.rules,
    name: { same: ({ from, to }) => isSameName(String(from), to) },
    records: { ...inPlace(), ...anyOrder },
    ttl: inPlace(null),
  },
  outputs: { zone_name: "The zone's name." },
  coexists: (changed) => changed.includes('name') || changed.includes('zone_id'),
  listed: (raw) => !designate.isDesignates(raw),
  settling: async (_, { status }, spec) =>
    status === 'PENDING' && !spec.disable_status_check ? designate.AWAITING_NAME_SERVERS : undefined,
  refused(error, { action, context, spec }) {
    const isTaken = error.type === 'duplicate_recordset' || /may not share a name/.test(error.reason);
    if (action === 'create' && isTaken) return nameTaken(error, context, spec);
    // It goes with its zone.
    return action === 'delete' && /deleting zone/.test(error.reason) ? error.as('busy', 'retry') : undefined;
  },
  lookup: {
    schema: z.strictObject({
      region,
      zone_id: id().describe('The zone.'),
      name: dnsName().optional().describe('The whole name.'),
      type: recordType().optional().describe('The type.'),
    }),
    filters: { name: designate.nameFilter },
  },
});
