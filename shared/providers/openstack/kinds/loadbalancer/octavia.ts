import * as z from 'zod';
import { equalSets, type Json, type JsonObject, objectsIn } from '../../../../base/index.ts';
import { text, textList } from '../../../../sdk/fields.ts';
import { asLastSent, type Change, type State } from '../../../../sdk/index.ts';
import { type Dialect, type Field, type Item, inTags, item, tagsInBody } from '../rest/index.ts';
import { anyOrder, asList, descriptionRule, inPlace, nameRule } from '../support/rules.ts';
import {
  adminStateUp,
  basicFilters,
  filterableTag,
  optionalDescription,
  optionalName,
  region,
  tags,
  tenantId,
} from '../support/schemas.ts';

// What Octavia's kinds have in common.

export const octavia = {
  service: 'load-balancer',
  inProject: (project) => ({ project_id: project }),
} satisfies Dialect;

export const answer = item.extend({ provisioning_status: z.string() });
export type Answer = z.infer<typeof answer>;

export const tagged = { dialect: octavia, mark: inTags, answer };

/** The same for every object. Octavia's other provisioning statuses are those of amphorae. */
export const STATES: Record<string, State> = {
  ACTIVE: 'ready',
  PENDING_CREATE: 'pending',
  PENDING_UPDATE: 'pending',
  PENDING_DELETE: 'deleting',
  ERROR: 'failed',
  DELETED: 'gone',
};

/** One of these words, in any letter case. */
export function word<const T extends string>(...words: [T, ...T[]]): z.ZodType<T> {
  return z.preprocess((value) => (typeof value === 'string' ? value.trim().toUpperCase() : value), z.enum(words));
}

const someOf = (...words: [string, ...string[]]): z.ZodType<string[]> =>
  z.preprocess((value) => (typeof value === 'string' ? [value] : value), z.array(z.enum(words)).min(1));

export const args = {
  region,
  tenant_id: tenantId,
  admin_state_up: adminStateUp,
  tags: tags(filterableTag).optional().describe('Tags. Those that others add are left alone.'),
};

export const namedArgs = { ...args, name: optionalName };
export const describedArgs = { ...namedArgs, description: optionalDescription };

export const tlsArgs = {
  alpn_protocols: someOf('http/1.0', 'http/1.1', 'h2').optional().describe('The ALPN protocols, best first.'),
  tls_ciphers: text(z.string().trim().min(1).max(2048))
    .optional()
    .describe("The ciphers, in OpenSSL's form with colons between them."),
  tls_versions: someOf('TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3').optional().describe('The TLS versions to allow.'),
};

/** A list in any order, which Octavia shows as null when it is empty. */
export function setOf(field: string, cleared?: []): Field<unknown> {
  const read = (raw: Item): Json => asList(raw[field]);
  return { ...inPlace(cleared), ...anyOrder, read };
}

/** A kind has those that its schema names. */
export const rules = {
  tenant_id: { api: 'project_id' },
  admin_state_up: inPlace(true),
  tags: tagsInBody,
  name: nameRule,
  description: descriptionRule,
  // Terraform sends them in no set order, so an import must not find that to be a change.
  alpn_protocols: { ...inPlace(), same: (change: Change) => asLastSent(change) && equalSets(change.from, change.to) },
  tls_ciphers: inPlace(),
  tls_versions: setOf('tls_versions'),
};

export const outputs = {
  project_id: 'The project that owns it.',
  provisioning_status: "Octavia's status for the last change.",
  operating_status: 'Its health when Pawl last read it, such as `ONLINE`. Only a roll waits for it.',
};

/** The ids in a list such as `listeners: [{ id }]`. */
export const idsIn = (list: unknown): string[] => objectsIn(list).map((each) => String(each.id));

export const filters = {
  region,
  name: basicFilters.name,
  tags: textList().optional().describe('Tags that it must all have.'),
};

/** The fields but these, for an import whose printed spec must not repeat itself or pin what Octavia chose. */
export function without(fields: JsonObject, ...names: string[]): JsonObject {
  return Object.fromEntries(Object.entries(fields).filter(([field]) => !names.includes(field)));
}
