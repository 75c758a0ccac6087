import * as z from 'zod';
import { isObject, type Json, type JsonObject } from '../../../../base/index.ts';
import { blocks, flag, text, textList, textMap } from '../../../../sdk/fields.ts';
import { asMap, type Context, mapRule } from '../../../../sdk/index.ts';
import { loginAt, service } from '../../client.ts';
import { type Field, type Item, inDescription, item, markableText } from '../rest/index.ts';
import { keptBy } from '../support/owning.ts';
import { descriptionRule, nameRule } from '../support/rules.ts';
import { addIssue, basicFilters, id, optionalName, region } from '../support/schemas.ts';
import { directoryKind, domainFilter, domainId, enabledField } from './directory.ts';
import { KEYSTONE, LOGGED_IN } from './keystone.ts';

/** Keystone keeps `extra` beside these. */
const OWN_KEYS = new Set(
  'id name description domain_id default_project_id enabled password password_expires_at options links federated extra project_id tenant_id owner'.split(
    ' ',
  ),
);

const extra = textMap().superRefine((map, context) => {
  for (const key of Object.keys(map)) if (OWN_KEYS.has(key)) addIssue(context, key, `"${key}" cannot be set in extra`);
});

const schema = z.strictObject({
  region,
  name: optionalName,
  description: markableText().optional().describe('A description.'),
  domain_id: domainId,
  default_project_id: id().optional().describe('The project of a login that names none. It grants no role there.'),
  enabled: flag().optional().describe('Whether the user can log in. They can, by default.'),
  password: text(z.string().min(1))
    .optional()
    .describe('The password. It must be a `${secret.NAME}` or a sensitive value.')
    .meta({ secret: true }),
  extra: extra.optional().describe('Further attributes, such as `email`. Those that others add are left alone.'),
  ignore_change_password_upon_first_use: flag().optional().describe('Whether the first password may be kept.'),
  ignore_password_expiry: flag().optional().describe('Whether the password never expires.'),
  ignore_lockout_failure_attempts: flag().optional().describe('Whether wrong passwords never lock the account.'),
  multi_factor_auth_enabled: flag().optional().describe('Whether a login must meet one of the rules.'),
  multi_factor_auth_rule: blocks(z.strictObject({ rule: textList().describe('Methods that are needed together.') }))
    .optional()
    .describe('The ways to log in with several factors.'),
});
type Spec = z.infer<typeof schema>;

const FLAGS = [
  'ignore_change_password_upon_first_use',
  'ignore_password_expiry',
  'ignore_lockout_failure_attempts',
  'multi_factor_auth_enabled',
] as const;

const optionsIn = ({ options }: Item): JsonObject => (isObject(options) ? options : {});

function optionsFor(spec: Spec): JsonObject {
  const flags = Object.fromEntries(FLAGS.map((name) => [name, spec[name]]));
  return { ...flags, multi_factor_auth_rules: spec.multi_factor_auth_rule?.map(({ rule }) => rule) };
}

/** A create sends all the options together. Null takes one away. */
function option(api: string, cleared: Json, read: (value: Json | undefined) => Json): Field<Spec> {
  return {
    inPlace: true,
    cleared,
    read: (raw) => read(optionsIn(raw)[api]),
    sendAlone: (_, { context, spec }, url) =>
      service(context, 'identity').change('PATCH', url, {
        user: { options: { [api]: optionsFor(spec)[api] ?? null } },
      }),
  };
}

const loggedIn = async ({ host, place }: Context): Promise<string | undefined> => (await loginAt(host, place)).user;

export const user = directoryKind<Spec>({
  name: 'openstack.user',
  description: "A user in Keystone, for an administrator. The user's roles and credentials are deleted with it.",
  dialect: KEYSTONE,
  mark: inDescription,
  path: '/users',
  one: 'user',
  answer: item,
  schema,
  defaults: (spec) => ({ options: optionsFor(spec) }),
  fields: {
    domain_id: { whyReplaced: 'Keystone refuses to move a user to another domain.' },
    name: nameRule,
    description: descriptionRule,
    default_project_id: { inPlace: true, read: (raw) => String(raw.default_project_id ?? '') },
    enabled: enabledField(loggedIn),
    password: { inPlace: true, output: false },
    extra: {
      ...mapRule,
      read: (raw) =>
        Object.fromEntries(
          Object.entries(raw).flatMap(([key, it]) => (OWN_KEYS.has(key) || typeof it !== 'string' ? [] : [[key, it]])),
        ),
      send: ({ previous, to }) => ({
        ...Object.fromEntries(Object.keys(asMap(previous)).map((key) => [key, null])),
        ...asMap(to),
      }),
    },
    ...Object.fromEntries(FLAGS.map((name) => [name, option(name, false, (value) => value === true)])),
    multi_factor_auth_rule: option('multi_factor_auth_rules', [], (rules) =>
      Array.isArray(rules) ? rules.map((rule) => ({ rule })) : [],
    ),
  },
  outputs: { password_expires_at: 'When the password expires, if it does.' },
  holders: async (context, observed) => (observed.id === (await loggedIn(context)) ? [keptBy(LOGGED_IN)] : []),
  lookup: {
    schema: z.strictObject({
      ...basicFilters,
      domain_id: domainFilter,
      enabled: flag().optional().describe('Whether the user can log in.'),
    }),
  },
});
