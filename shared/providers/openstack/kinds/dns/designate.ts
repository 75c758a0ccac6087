// What zones and record sets have in common.

import * as z from 'zod';
import { ProviderError } from '../../../../base/index.ts';
import { flag, integer, text, textMap } from '../../../../sdk/fields.ts';
import { asMap, type Context, option, type State } from '../../../../sdk/index.ts';
import { type Query, service } from '../../client.ts';
import { type Dialect, type Field, type Filter, inText, item, markableText } from '../rest/index.ts';
import { descriptionRule } from '../support/rules.ts';
import { answerText, id, region } from '../support/schemas.ts';

export const ZONE = 'openstack.dns_zone';
export const RECORDSET = 'openstack.dns_recordset';

const LONGEST_DESCRIPTION = 160;
/** Designate refuses any other filter. */
const FILTERS = ['name', 'type', 'ttl', 'email', 'description', 'limit'];

const DESIGNATE: Dialect = {
  service: 'dns',
  // A page has 20 items unless more are asked for.
  accepted: (_, query) => ({
    ...Object.fromEntries(Object.entries(query).filter(([name]) => FILTERS.includes(name))),
    limit: 'max',
  }),
};

/** Designate takes changes while the name servers catch up, so `PENDING` holds nothing up. */
const states: Record<string, State> = {
  ACTIVE: 'ready',
  PENDING: 'ready',
  ERROR: 'failed',
  DELETING: 'deleting',
  DELETED: 'gone',
};

/** A delete that is under way shows only in `action`. */
export const answer = item
  .extend({ name: z.string(), type: z.string(), status: z.string(), action: answerText })
  .transform((raw) => ({
    ...raw,
    status: raw.status === 'PENDING' && raw.action === 'DELETE' ? 'DELETING' : raw.status,
  }));
export type Entry = z.infer<typeof answer> & Record<string, unknown>;

export const declared = {
  dialect: DESIGNATE,
  answer: answer as z.ZodType<Entry>,
  status: { field: 'status', states },
  mark: {
    ...inText('description', LONGEST_DESCRIPTION),
    ofToken: ({ token }: { token: string }): Query => ({ description: `*${token}*` }),
    ofStack: (): Query => ({ description: '*pawl:*' }),
  },
};

export const dnsName = (): z.ZodType<string> =>
  text(z.string().trim().max(255).regex(/\.$/, 'Give the whole name, with a dot at its end, such as "example.org."'));

export const ttl = (): z.ZodType<number> => integer(0, 2 ** 31 - 1);

export const args = {
  region,
  description: markableText(LONGEST_DESCRIPTION).optional().describe('A description.'),
  project_id: id().optional().describe('The project that owns it, which must be that of the login.'),
  disable_status_check: flag().optional().describe('Whether it is ready before the name servers have it.'),
  value_specs: textMap().optional().describe('Further fields for the create call, passed on as they are.'),
};

export const rules = {
  description: descriptionRule,
  project_id: {
    send({ to }, { context: { place } }) {
      if (to === place.project) return {};
      throw new ProviderError('unsupported', `project_id: ${inOwnProject(String(to))}`);
    },
    refuse: ({ to }) => inOwnProject(String(to)),
  },
  disable_status_check: { ...option, api: false },
  value_specs: { api: false, send: ({ to }) => asMap(to) },
} satisfies Record<string, Field<unknown, Entry>>;

const inOwnProject = (project: string): string =>
  `Pawl manages DNS only in the project of its login. Log in to project ${project}`;

export const AWAITING_NAME_SERVERS = 'waiting for the name servers';

/** DNS knows no letter case. */
export const isSameName = (a: string, b: unknown): boolean => a.toLowerCase() === String(b).toLowerCase();

export function entriesAt(context: Context, address: string, key: string, query: Query = {}): Promise<Entry[]> {
  return service(context, 'dns').list(address, key, answer, { query: { ...query, limit: 'max' } });
}

/** Every zone comes with its SOA and NS record sets, which only Designate changes. */
export function isDesignates({ type, name, zone_name }: Entry): boolean {
  return type === 'SOA' || (type === 'NS' && isSameName(name, zone_name));
}

export const nameFilter: Filter<Entry> = {
  query: (name) => ({ name: String(name) }),
  keep: (found, name) => found.filter(({ raw }) => isSameName(raw.name, name)),
};
