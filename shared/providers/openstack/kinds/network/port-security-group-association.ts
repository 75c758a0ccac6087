import * as z from 'zod';
import { digest, equalSets, type Json, ProviderError } from '../../../../base/index.ts';
import { flag, textList } from '../../../../sdk/fields.ts';
import { type Context, defineKind, type Observed, option, type Sent } from '../../../../sdk/index.ts';
import { locate, path, service } from '../../client.ts';
import { asList } from '../support/rules.ts';
import { id, region } from '../support/schemas.ts';
import { groupTag, groupTagsOn, IMPORTED } from './group-tags.ts';
import { ifUnchanged } from './neutron.ts';
import { preflightOf } from './preflight.ts';
import { type Port, readPort } from './users.ts';

const schema = z.strictObject({
  region,
  port_id: id().describe('The port.'),
  security_group_ids: textList(z.string().regex(/^[\w-]+$/, 'Must be the id of a security group')).describe(
    'The ids of the security groups that it must have.',
  ),
  enforce: flag().optional().describe('Whether every other group is taken off the port. By default they stay.'),
});

type Spec = z.infer<typeof schema>;
type Association = { port: Port; owner: string };
type Goal = { wanted: string[]; enforce?: boolean; previous?: Json };
type Call = (context: Context) => Promise<Sent>;

/** A port may have several associations. Each goes by its stack and name, so it is found again without the store. */
const ownerIn = ({ mark }: Context): string => digest(mark.stack, mark.resource).slice(0, 8);

/** The groups that this association has added, and those that others have. */
function added({ port, owner }: Association): { own: string[]; others: string[] } {
  const tags = groupTagsOn(port);
  const groups = (isOwn: boolean): string[] => tags.flatMap((it) => ((it.owner === owner) === isOwn ? it.group : []));
  return { own: groups(true), others: groups(false) };
}

/** A group is tagged before it is added, and removed before its tag is. One that the port had anyway gets no tag. */
function nextCall(association: Association, { wanted, enforce, previous }: Goal): Call | undefined {
  const { port, owner } = association;
  const { own, others } = added(association);
  const held = port.security_groups ?? [];
  const tagUrl = (group: string): string => path`/ports/${port.id}/tags/${groupTag(owner, group)}`;

  const untagged = wanted.find((group) => !own.includes(group) && (!held.includes(group) || others.includes(group)));
  if (untagged) return (context) => service(context, 'network').change('PUT', tagUrl(untagged));

  const releasable = owner === IMPORTED ? [...own, ...asList(previous)] : own;
  const kept = enforce ? [] : held.filter((group) => !releasable.includes(group) || others.includes(group));
  const security_groups = [...new Set([...kept, ...wanted])];
  if (!equalSets(security_groups, held)) {
    const body = { port: { security_groups } };
    return (context) => service(context, 'network').change('PUT', path`/ports/${port.id}`, body, ifUnchanged(port));
  }
  const stale = own.find((group) => !wanted.includes(group));
  return stale === undefined ? undefined : (context) => service(context, 'network').remove(tagUrl(stale));
}

/** Reads the port anew, as another association may have had its turn since. False if there was nothing to do. */
async function advance(context: Context, portId: string, owner: string, goal: Goal): Promise<boolean> {
  const port = await readPort(context, portId);
  if (!port && goal.wanted.length > 0) throw new ProviderError('not_found', `There is no port with the id "${portId}"`);
  const call = port && nextCall({ port, owner }, goal);
  await call?.(context);
  return call !== undefined;
}

async function read(context: Context, given: string): Promise<Observed<Association> | undefined> {
  const [port_id = '', owner = IMPORTED] = given.split('/');
  const port = await readPort(context, port_id);
  if (!port) return undefined;
  const raw = { port, owner };
  const { own, others } = added(raw);
  const held = port.security_groups ?? [];
  const security_group_ids = [
    ...held.filter((group) => own.includes(group) || !others.includes(group)),
    ...own.filter((group) => !held.includes(group)).map((group) => `${group} (not on the port)`),
  ];
  const id = `${port_id}/${owner}`;
  const where = { region: context.place.region, port_id };
  const outputs = { ...where, id, all_security_group_ids: held };
  return { id, state: 'ready', status: 'present', fields: { ...where, security_group_ids }, outputs, raw };
}

const goalOf = ({ security_group_ids, enforce }: Partial<Spec>, previous?: Json): Goal => ({
  wanted: security_group_ids ?? [],
  enforce,
  previous,
});

export const portSecurityGroupAssociation = defineKind<Spec, Association>({
  name: 'openstack.port_security_group_association',
  description: 'Adds security groups to a port. Deleting it takes off only those that it added.',
  schema,
  outputs: {
    id: "The port's id, a slash, and a word that tells the port's associations apart.",
    region: 'The region.',
    port_id: 'The id of the port.',
    all_security_group_ids: "The ids of all the port's security groups.",
  },
  identity: 'key',
  link: true,
  fields: {
    enforce: option,
    security_group_ids: {
      inPlace: true,
      merges: true,
      same: ({ to, previous }, { raw }, _, spec) =>
        !nextCall(raw, { wanted: asList(to), enforce: spec?.enforce === true, previous }),
    },
  },
  locate,
  read,
  parent: ({ port_id }) => port_id && `port ${port_id}`,
  idOf: (context, { port_id }) => `${port_id}/${ownerIn(context)}`,
  isReset: ({ raw }, { security_group_ids }) => !nextCall(raw, goalOf({}, security_group_ids)),
  preflight: preflightOf(undefined, { port_id: 'port', security_group_ids: 'security group' }),
  specOf: ({ fields, raw }) => ({
    ...fields,
    security_group_ids: raw.owner === IMPORTED ? fields.security_group_ids : added(raw).own,
  }),

  async find(context, { port_id }) {
    const observed = await read(context, `${port_id}/${ownerIn(context)}`);
    return observed && added(observed.raw).own.length > 0 ? [observed] : [];
  },

  async create(context, spec) {
    await advance(context, spec.port_id, ownerIn(context), goalOf(spec));
    return { id: `${spec.port_id}/${ownerIn(context)}` };
  },

  async update(context, { raw }, [change], spec) {
    const isUnfinished = await advance(context, raw.port.id, raw.owner, goalOf(spec, change?.previous));
    return { changed: isUnfinished ? [] : ['security_group_ids'] };
  },

  async delete(context, { raw }, { security_group_ids }) {
    await advance(context, raw.port.id, raw.owner, goalOf({}, security_group_ids));
    return {};
  },
});
