import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import { equalSets, type Json, type ProviderError } from '../../../../base/index.ts';
import { blocks, flag, text, textList } from '../../../../sdk/fields.ts';
import { type Context, defineKind, type Observed } from '../../../../sdk/index.ts';
import { type CloudError, loginAt, path, type Query, service } from '../../client.ts';
import { inDescription, markableText } from '../rest/index.ts';
import { keptBy, nameTaken, onlyMarked } from '../support/owning.ts';
import { anyOrder, asList, filled } from '../support/rules.ts';
import { answerText, optionalName, region, timeOf } from '../support/schemas.ts';
import { LOGGED_IN, locateUser, userOf } from './keystone.ts';

const KIND = 'openstack.application_credential';

const accessRule = z.strictObject({
  service: text(z.string().min(1)).describe("The service's type, such as `compute`."),
  method: z.enum(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE']).describe('The HTTP method.'),
  path: text(z.string().min(1)).describe('The path. `*` stands for one segment, and `**` for any number.'),
});

const schema = z.strictObject({
  region,
  name: optionalName,
  description: markableText().optional().describe('A description.'),
  secret: text(z.string().min(1))
    .optional()
    .describe('The secret, as a `${secret.NAME}`. Without one, Pawl generates it.')
    .meta({ secret: true }),
  roles: textList().optional().describe('The names of its roles. By default, all that you have in the project.'),
  access_rules: blocks(accessRule).optional().describe('The only calls that it may make. By default, any.'),
  unrestricted: flag().optional().describe('Whether it may make and delete other credentials and trusts.'),
  expires_at: z.iso.datetime({ offset: true }).optional().describe('When it stops working, as in RFC 3339.'),
});
type Spec = z.infer<typeof schema>;

const answer = z.object({
  id: z.string(),
  name: z.string(),
  description: answerText,
  project_id: answerText,
  expires_at: answerText,
  unrestricted: z.boolean().nullish(),
  roles: z.array(z.object({ name: z.string() })).default([]),
  access_rules: z
    .array(z.object({ id: z.string(), service: z.string(), method: z.string(), path: z.string() }))
    .nullish(),
});
type Credential = z.infer<typeof answer>;
const one = z.object({ application_credential: answer });

const collectionOf = async (context: Context): Promise<string> =>
  path`/users/${await userOf(context)}/application_credentials`;

function toObserved({ place }: Context, raw: Credential): Observed<Credential> {
  const { id, name, project_id } = raw;
  const { own: description, mark } = inDescription.split(raw.description);
  const expiry = timeOf(raw.expires_at);
  const rules = raw.access_rules ?? [];
  const fields = {
    region: place.region,
    name,
    description,
    roles: raw.roles.map((role) => role.name).sort(),
    access_rules: rules.map(({ id: _id, ...rule }) => rule),
    unrestricted: raw.unrestricted === true,
    expires_at: expiry === undefined ? '' : new Date(expiry).toISOString().replace('.000Z', 'Z'),
  };
  const outputs = { ...fields, id, project_id, access_rules: rules };
  return { id, state: 'ready', status: 'present', mark, fields, outputs, raw };
}

async function search(context: Context, query: Query = {}): Promise<Observed<Credential>[]> {
  const url = await collectionOf(context);
  const all = await service(context, 'identity').list(url, 'application_credentials', answer, { query });
  return all.map((raw) => toObserved(context, raw));
}

const inThisProject = async (context: Context): Promise<Observed<Credential>[]> =>
  (await search(context)).filter(({ raw }) => raw.project_id === context.place.project);

const lowered = (names: Json | undefined): string[] => asList(names).map((name) => name.toLowerCase());

export const applicationCredential = defineKind<Spec, Credential>({
  name: KIND,
  description: 'A secret with which a program logs in as you, to this project alone. Any change replaces it.',
  schema,
  outputs: {
    id: 'The id, which goes with the secret to log in.',
    region: 'The region.',
    name: 'The name.',
    description: 'The description.',
    secret: 'The secret, if it was generated.',
    project_id: 'The project that it logs in to.',
    roles: 'Its roles, with those that they imply.',
    access_rules: 'Its access rules, each with its `id`.',
    unrestricted: 'Whether it may make and delete other credentials and trusts.',
    expires_at: 'When it stops working, or empty.',
  },
  sensitiveOutputs: ['secret'],
  identity: 'token',
  statuses: ['present'],
  locate: locateUser,
  fields: {
    description: { cleared: '' },
    unrestricted: { cleared: false },
    access_rules: { ...anyOrder, cleared: [] },
    expires_at: { cleared: '', same: ({ from, to }) => timeOf(String(from)) === timeOf(String(to)) },
    // Keystone adds the roles that these imply, so only the last spec tells that one was taken away.
    roles: {
      same: ({ from, to, previous = to }) =>
        equalSets(lowered(previous), lowered(to)) && lowered(to).every((name) => lowered(from).includes(name)),
    },
  },
  specOf: ({ fields }) => filled(fields),
  coexists: (changed) => changed.includes('name'),

  // Keystone keeps only a hash, and gives the secret in the answer to the create, which may be lost.
  generate: (_, { secret }) => (secret ? {} : { secret: randomBytes(48).toString('base64url') }),

  async create(context, { region: _region, name = context.defaultName, description, roles, ...rest }) {
    const application_credential = {
      ...rest,
      name,
      description: inDescription.join(description, context.mark),
      // Keystone takes no offset from UTC.
      expires_at: rest.expires_at && new Date(rest.expires_at).toISOString(),
      roles: roles?.map((role) => ({ name: role })),
    };
    const refused = async (error: CloudError): Promise<ProviderError | undefined> =>
      error.status === 409 ? nameTaken(error, context, KIND, (await search(context, { name }))[0]) : undefined;
    const url = await collectionOf(context);
    const options = { schema: one, refused };
    const made = await service(context, 'identity').change('POST', url, { application_credential }, options);
    return { id: made.application_credential.id };
  },

  find: (context) => search(context),
  listStack: inThisProject,
  list: (context) => onlyMarked(inThisProject(context)),

  async read(context, id) {
    const found = await service(context, 'identity').getOrMissing((await collectionOf(context)) + path`/${id}`, one);
    return found && toObserved(context, found.application_credential);
  },

  async holders({ host, place }, { id }) {
    return (await loginAt(host, place)).credential === id ? [keptBy(LOGGED_IN)] : [];
  },

  delete: async (context, { id }) => service(context, 'identity').remove((await collectionOf(context)) + path`/${id}`),
});
