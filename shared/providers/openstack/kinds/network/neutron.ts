import * as z from 'zod';
import { isObject, type Json, type JsonObject } from '../../../../base/index.ts';
import { anything, text, textList } from '../../../../sdk/fields.ts';
import { AnotherUsers, type Context, type State } from '../../../../sdk/index.ts';
import { type ChangeOptions, CloudError, loginAt, type Query, service } from '../../client.ts';
import {
  type Dialect,
  type Field,
  type Item,
  inDescription,
  keyAtEnd,
  markableText,
  projectIn,
} from '../rest/index.ts';
import { asList, bothEmpty, descriptionRule, inPlace, mergedSet, nameRule, tagsRule } from '../support/rules.ts';
import { basicFilters, filterableTag, id, optionalName, region, tenantId } from '../support/schemas.ts';
import { accepted } from './list-filters.ts';

// What Neutron's kinds have in common.

/** Makes a change count only if the resource is still as it was read, so that a merge loses nobody's edit. */
export function ifUnchanged({ revision_number }: Item): ChangeOptions {
  return typeof revision_number === 'number' ? { headers: { 'if-match': `revision_number=${revision_number}` } } : {};
}

/** Neutron answers 404 about another project's resource, except to an administrator. Octavia answers 403. */
export async function checkAbsence({ host, place }: Context, known: JsonObject): Promise<void> {
  const owner = projectIn(known) ?? place.project;
  if (owner === place.project || (await loginAt(host, place)).isAdmin) return;
  throw new AnotherUsers(
    `It belongs to project ${owner}, so Neutron hides it from credentials without the role "admin". ` +
      `Use an administrator's, or let go of it with "pawl forget"`,
  );
}

export const neutron = {
  service: 'network',
  checkAbsence,
  // Neutron changes a gateway in several transactions, and its own first write then fails the `If-Match`.
  edit: (body, raw) => {
    const movesGateway = isObject(body.router) && 'external_gateway_info' in body.router;
    return { method: 'PUT', body, options: movesGateway ? {} : ifUnchanged(raw) };
  },
  withIds: (ids) => ({ id: ids }),
  inProject: (project) => ({ tenant_id: project }),
  accepted,
} satisfies Dialect;

// `DOWN` only says that nothing is plugged in yet.
const STATES: Record<string, State> = { ACTIVE: 'ready', DOWN: 'ready', ERROR: 'failed' };

/** The statuses that all have, and a kind's own. Neutron takes a delete in any of them. */
export function statusWith(own: Record<string, State> = {}): { field: string; states: Record<string, State> } {
  return { field: 'status', states: { ...STATES, ...own } };
}

export const described = { dialect: neutron, mark: inDescription, deletesWhilePending: true };

export const args = {
  region,
  name: optionalName,
  description: markableText().optional().describe('A description. In the cloud, Pawl adds its mark at the end.'),
  tenant_id: tenantId,
  tags: textList(filterableTag, 50).optional().describe('Tags. Those that others add are left alone.'),
};

const { tenant_id: _tenant, ...unowned } = args;

/** For the newer kinds, whose owner the API and Terraform's provider call `project_id`. */
export const projectArgs = { ...unowned, project_id: tenantId };

export const valueSpecs = z
  .record(z.string(), anything)
  .optional()
  .describe('More fields for the create call. `"true"` and `"false"` are sent as booleans. Arguments win over these.');

export const zoneHints = textList(z.string().min(1)).optional().describe('The availability zones to schedule it in.');

/** The start of a create's body. */
export function extraFields({ value_specs = {} }: { value_specs?: JsonObject }): JsonObject {
  const sent = (value: Json | undefined): Json | undefined =>
    value === 'true' || value === 'false' ? value === 'true' : value;
  return Object.fromEntries(Object.entries(value_specs).map(([key, value]) => [key, sent(value)]));
}

/** No create takes tags. Their own call answers 500 to any `If-Match`, so this merge has no guard. */
const tags: Field<unknown> = {
  ...tagsRule,
  sendAlone(change, { context }, url) {
    const body = { tags: mergedSet(asList(change.from), change) };
    return service(context, 'network').change('PUT', `${url}/tags`, body);
  },
};

/** A kind has those that its schema names. */
export const rules = {
  name: nameRule,
  description: descriptionRule,
  tags,
  admin_state_up: inPlace(true),
  value_specs: { api: false },
} as const;

/** The rule for text of an extension. A cloud that lacks the extension refuses even an empty value. */
export const sentIfGiven: Field<unknown> = {
  same: bothEmpty,
  send: ({ field, to }, { observed }) => (to || observed ? { [field]: to } : {}),
};

export const allTags = {
  meaning: 'All its tags, whoever set them.',
  read: (raw: Item): Json => asList(raw.tags),
};

export const filters = {
  ...basicFilters,
  description: text(z.string().trim()).optional().describe("The exact description, without Pawl's mark."),
  tenant_id: id().optional().describe('The project that owns it.'),
  tags: textList().optional().describe('Tags that it must all have.'),
};

const { tenant_id: ownerFilter, ...otherFilters } = filters;

export const projectFilters = { ...otherFilters, project_id: ownerFilter };

export const revisionOutputs = {
  created_at: 'When it was made.',
  updated_at: 'When it last changed.',
  revision_number: "Neutron's count of its changes.",
};

/** The filter for a resource's project and this one: an administrator's whole list is the whole cloud's. */
export function nearTo({ place }: Context, { tenant_id }: Item): Query {
  return { tenant_id: [...new Set([place.project, String(tenant_id || place.project)])] };
}

export const statusFilter = text(z.string().toUpperCase()).optional().describe('The status, such as `ACTIVE`.');

const UNSORTED = 'A lookup matches one resource, or with "all: true" gives "ids" sorted by id. Leave it out';
export const removedFilters = { sort_key: UNSORTED, sort_dir: UNSORTED, sort_direction: UNSORTED };

/** The items that have these values, whatever the cloud made of the filter. */
export async function having<T extends Item>(
  context: Context,
  url: string,
  answer: z.ZodType<T>,
  values: Record<string, string>,
  query: Query = {},
): Promise<T[]> {
  const key = keyAtEnd(url);
  const options = { query: accepted(key, { ...values, ...query }) };
  const items = await service(context, 'network').list(url, key, answer, options);
  return items.filter((each) => Object.entries(values).every(([field, value]) => each[field] === value));
}

const EXHAUSTED = ['IpAddressGenerationFailure', 'ExternalIpAddressExhausted'];

/** Sends a create for each external subnet until one has an address left. A refused create has changed nothing. */
export async function onFirstWithRoom<T>(subnets: string[], create: (subnet: string) => Promise<T>): Promise<T> {
  const [first = '', ...others] = subnets;
  try {
    return await create(first);
  } catch (error) {
    const isFull = error instanceof CloudError && EXHAUSTED.includes(error.type ?? '');
    if (!isFull || others.length === 0) throw error;
    return onFirstWithRoom(others, create);
  }
}
