import { createHash, randomBytes } from 'node:crypto';
import * as z from 'zod';
import { jsonIn } from '../../../../base/index.ts';
import { type Context, defineKind, type Observed } from '../../../../sdk/index.ts';
import { CloudError, path, type Query, service, unlessMissing } from '../../client.ts';
import { inDescription } from '../rest/index.ts';
import { onlyMarked } from '../support/owning.ts';
import { answerText, id, region } from '../support/schemas.ts';
import { locateUser, userOf } from './keystone.ts';

// The OS-EC2 call picks both keys itself and has no room for a mark. `/credentials` stores the same record, as given.

const schema = z.strictObject({
  region,
  project_id: id().optional().describe('The project that it opens. By default, that of the login.'),
  user_id: id().optional().describe('The user who owns it, if not you. For administrators.'),
});
type Spec = z.infer<typeof schema> & { access?: string; secret?: string };

/** It leaves the secret out. */
const blob = z.object({ access: answerText, trust_id: answerText, description: answerText });
const answer = z.object({
  type: z.string(),
  user_id: z.string(),
  project_id: answerText,
  blob: z.preprocess((it) => (typeof it === 'string' ? jsonIn(it) : it), blob.optional().catch(undefined)),
});
type Credential = z.infer<typeof answer>;

const urlOf = (access: string): string => `/credentials/${createHash('sha256').update(access).digest('hex')}`;
const newKey = (): string => randomBytes(16).toString('hex');

function toObserved({ place }: Context, raw: Credential): Observed<Credential> {
  const { access = '', trust_id = '', description } = raw.blob ?? {};
  const fields = { region: place.region, project_id: raw.project_id, user_id: raw.user_id };
  const { mark } = inDescription.split(description);
  const outputs = { ...fields, id: access, access, trust_id };
  return { id: access, state: 'ready', status: 'present', mark, fields, outputs, raw };
}

async function search(context: Context, filter: Query = {}): Promise<Observed<Credential>[]> {
  const query = { type: 'ec2', ...filter };
  const all = await service(context, 'identity').list('/credentials', 'credentials', answer, { query });
  return all.filter((raw) => raw.type === 'ec2' && raw.blob?.access).map((raw) => toObserved(context, raw));
}

/** Unlike `/credentials`, this list fails for a login that may not see the keys. */
async function accessKeysOf(context: Context, user: string): Promise<string[]> {
  const url = path`/users/${user}/credentials/OS-EC2`;
  const listing = service(context, 'identity').list(url, 'credentials', z.object({ access: answerText }));
  return ((await unlessMissing(listing)) ?? []).map(({ access }) => access);
}

/** Keystone answers 403 about a credential that does not exist, to all but an administrator. */
async function unlessGone<T>(context: Context, access: string, call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    const mayBeGone = error instanceof CloudError && error.status === 403;
    if (mayBeGone && !(await accessKeysOf(context, await userOf(context))).includes(access)) return undefined;
    throw error;
  }
}

export const ec2Credential = defineKind<Spec, Credential>({
  name: 'openstack.ec2_credential',
  description: 'An access key and its secret, for the S3 and EC2 APIs of the cloud.',
  schema,
  outputs: {
    id: 'The access key.',
    region: 'The region.',
    access: 'The access key.',
    secret: 'The secret key, if Pawl generated it or took it from a Terraform state.',
    project_id: 'The project that it opens.',
    user_id: 'The user who owns it.',
    trust_id: 'The trust that it was made under, or empty.',
  },
  sensitiveOutputs: ['secret'],
  identity: 'token',
  statuses: ['present'],
  locate: locateUser,
  fields: {},
  generate: () => ({ access: newKey(), secret: newKey() }),

  async create(context, { access = '', secret, user_id, project_id = context.place.project }) {
    const description = inDescription.join('', context.mark);
    const credential = {
      type: 'ec2',
      user_id: user_id ?? (await userOf(context)),
      project_id,
      blob: JSON.stringify({ access, secret, trust_id: null, description }),
    };
    // Only an earlier attempt can have the same access key.
    const refused = (error: CloudError): CloudError =>
      error.status === 409 ? error.as('already_exists', 'retry') : error;
    await service(context, 'identity').change('POST', '/credentials', { credential }, { refused });
    return { id: access };
  },

  find: async (context, { user_id }) => search(context, { user_id: user_id ?? (await userOf(context)) }),
  listStack: (context) => search(context),
  list: (context) =>
    onlyMarked(search(context).then((all) => all.filter(({ raw }) => raw.project_id === context.place.project))),

  async read(context, access) {
    const reading = service(context, 'identity').getOrMissing(urlOf(access), z.object({ credential: answer }));
    const found = await unlessGone(context, access, reading);
    return found && toObserved(context, found.credential);
  },

  async checkAbsence(context, { user_id }) {
    if (typeof user_id === 'string' && user_id !== context.place.user) await accessKeysOf(context, user_id);
  },

  delete: async (context, { id: access }) =>
    (await unlessGone(context, access, service(context, 'identity').remove(urlOf(access)))) ?? {},
});
