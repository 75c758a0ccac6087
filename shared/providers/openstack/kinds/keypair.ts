import { generateKeyPair } from 'node:crypto';
import { promisify } from 'node:util';
import * as z from 'zod';
import { authorizedKey } from '../../../base/keys/openssh.ts';
import { text, textMap } from '../../../sdk/fields.ts';
import { AnotherUsers, type Context, defineKind, type Observed } from '../../../sdk/index.ts';
import { type CloudError, locate, loginAt, path, service } from '../client.ts';
import { matching } from './support/rules.ts';
import { answerText, id, region, timeOf } from './support/schemas.ts';
import { together } from './support/sharing.ts';

const keyName = z
  .string()
  .trim()
  .regex(/^[\w @.-]{1,255}$/, 'A name takes 1 to 255 letters, digits, spaces and the signs - _ @ .');

const publicKey = z
  .string()
  .trim()
  .min(1)
  .refine((key) => !key.includes('PRIVATE KEY'), 'This is a private key. Give the public one, from the .pub file');

const schema = z.strictObject({
  region,
  name: text(keyName).optional().describe('The name. By default, one made from the stack and the resource.'),
  public_key: publicKey
    .optional()
    .describe('The public key, in OpenSSH format. Without one, Pawl generates an RSA pair.'),
  user_id: id().optional().describe('The user who owns it, if not you. For administrators.'),
  value_specs: textMap().optional().describe('Further fields for the create call, passed on as they are.'),
});
type Spec = z.infer<typeof schema>;

const filterSchema = z.strictObject({
  region,
  name: text().optional().describe('The name.'),
  fingerprint: text().optional().describe('The fingerprint of its key.'),
  user_id: id().optional().describe('The user who owns it, if not you. For administrators.'),
});

const answer = z.object({
  keypair: z.object({ name: z.string(), public_key: z.string(), fingerprint: answerText, created_at: answerText }),
});
type Keypair = z.infer<typeof answer>['keypair'];

/** 2.10 takes a user, 2.35 pages, and 2.92 allows `@` and `.` in a name. */
const version = { min: '2.35', max: '2.92' };

/** The id is the name, or `user/name` for another user's. */
function idOf(context: Context, { name, user_id }: Partial<Spec>): string {
  return (user_id ? `${user_id}/` : '') + (name ?? context.defaultName.replace(/[^\w-]/g, '-'));
}

function parseId(id: string): { name: string; user_id?: string } {
  const slash = id.indexOf('/');
  return slash < 0 ? { name: id } : { user_id: id.slice(0, slash), name: id.slice(slash + 1) };
}

function toObserved(context: Context, raw: Keypair, user_id?: string): Observed<Keypair> {
  const { name, fingerprint } = raw;
  const id = idOf(context, { name, user_id });
  const fields = { region: context.place.region, name, public_key: raw.public_key.trim(), user_id: user_id ?? '' };
  const outputs = {
    ...fields,
    id,
    fingerprint,
    owner_id: user_id ?? context.place.user ?? '',
    exact_public_key: raw.public_key,
  };
  return { id, state: 'ready', status: 'present', fields, outputs, createdAt: timeOf(raw.created_at), raw };
}

async function show(context: Context, id: string): Promise<Observed<Keypair> | undefined> {
  const { name, user_id } = parseId(id);
  const options = { query: { user_id }, version: '2.35' };
  const found = await service(context, 'compute').getOrMissing(path`/os-keypairs/${name}`, answer, options);
  return found && toObserved(context, found.keypair, user_id);
}

/** Under another user's login a name leads to a 404, or to that user's own keypair. */
async function isOwner({ host, place }: Context): Promise<boolean> {
  return !place.user || place.user === (await loginAt(host, place)).user;
}

async function read(context: Context, id: string): Promise<Observed<Keypair> | undefined> {
  if (parseId(id).user_id || (await isOwner(context))) return show(context, id);
  const advice = `Use that user's credentials, or let go of it with "pawl forget"`;
  throw new AnotherUsers(`Keypair ${id} belongs to user ${context.place.user}. ${advice}`);
}

async function listAll(context: Context, user_id?: string): Promise<Observed<Keypair>[]> {
  const all = await together(context, `keypairs ${user_id}`, () =>
    service(context, 'compute').list('/os-keypairs', 'keypairs', answer, { query: { user_id }, version: '2.35' }),
  );
  return all.map(({ keypair }) => toObserved(context, keypair, user_id));
}

export const keypair = defineKind<Spec, Keypair>({
  name: 'openstack.keypair',
  namedBy: ['key_pair', 'keypair', 'keypair_id'],
  description: 'An SSH public key that Nova can put on a server. It belongs to the user, not to the project.',
  schema,
  outputs: {
    id: "The name, or `user_id/name` for another user's.",
    region: 'The region.',
    name: 'The name.',
    public_key: 'The public key.',
    private_key: 'The private key in PEM format, if it was generated.',
    fingerprint: 'The fingerprint of the key.',
    user_id: 'The user that the spec names, or empty.',
    exact_public_key: 'The public key as Nova has it, with any line end that it was given.',
    owner_id: 'The user who owns it.',
  },
  sensitiveOutputs: ['private_key'],
  removed: { private_key: 'Give public_key, or leave that out to have the pair generated' },
  identity: 'key',
  statuses: ['present'],
  fields: {},
  idOf,
  read,
  // Nova never changes a keypair's key.
  isRemade: ({ raw }, { fingerprint, public_key }) =>
    fingerprint
      ? fingerprint !== raw.fingerprint
      : typeof public_key === 'string' && public_key.trim() !== raw.public_key.trim(),

  async locate(host, ...where) {
    const place = await locate(host, ...where);
    return { ...place, user: (await loginAt(host, place)).user };
  },

  // Nova gives a private key only in the answer to the create, which may be lost. Since 2.92 it makes none.
  async generate(_, spec) {
    if (spec.public_key) return {};
    const { publicKey, privateKey } = await promisify(generateKeyPair)('rsa', { modulusLength: 2048 });
    const private_key = String(privateKey.export({ type: 'pkcs1', format: 'pem' }));
    return { public_key: authorizedKey(publicKey), private_key };
  },

  async create(context, spec) {
    const id = idOf(context, spec);
    const keypair = { ...spec.value_specs, ...parseId(id), public_key: spec.public_key };
    // An earlier attempt may have landed since the engine looked, so it must look again.
    const refused = (error: CloudError): CloudError =>
      error.status === 409 ? error.as('already_exists', 'retry') : error;
    await service(context, 'compute').change('POST', '/os-keypairs', { keypair }, { version, refused });
    return { id };
  },

  async find(context, spec) {
    const found = await read(context, idOf(context, spec));
    return found ? [found] : [];
  },

  async readMany(context, ids) {
    return (await isOwner(context)) ? (await listAll(context)).filter(({ id }) => ids.includes(id)) : [];
  },

  async list(context) {
    // The list does not say when each was made, which cleanup must know.
    const all = await Promise.all((await listAll(context)).map(({ id }) => show(context, id)));
    return { items: all.filter((observed) => observed !== undefined) };
  },

  async delete(context, { id }) {
    const { name, user_id } = parseId(id);
    return service(context, 'compute').remove(path`/os-keypairs/${name}`, { query: { user_id }, version: '2.35' });
  },

  lookup: {
    schema: filterSchema,
    async find(context, filters) {
      const { name, user_id } = filterSchema.parse(filters);
      const found = name ? [await show(context, idOf(context, { name, user_id }))] : await listAll(context, user_id);
      return matching(found, filters);
    },
  },
});
