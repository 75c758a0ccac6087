import * as z from 'zod';
import { objectsIn, ProviderError } from '../../../../base/index.ts';
import { blocks } from '../../../../sdk/fields.ts';
import { type Context, defineKind, type Observed, type Sent } from '../../../../sdk/index.ts';
import { CloudError, locate } from '../../client.ts';
import { canonical } from '../network/addresses.ts';
import { unlessFailed } from '../support/optional.ts';
import { filled } from '../support/rules.ts';
import { description, id, region } from '../support/schemas.ts';
import { together } from '../support/sharing.ts';
import { type Batch, batchTag, compare, inFull, ownOf, sendBatch, sendBeside, untagged } from './batch.ts';
import { CHILD_STATES, child, classifyConflict, overallStatus, parent, readAncestor } from './family.ts';
import { healthIn } from './health.ts';
import { memberArgs, membersOf, placeOf } from './member.ts';
import { type Answer, idsIn } from './octavia.ts';
import { withVersions } from './versions.ts';

const schema = z
  .strictObject({
    region,
    pool_id: id().describe('The pool.'),
    member: blocks(z.strictObject({ name: description().optional().describe('Its name.'), ...memberArgs }))
      .optional()
      .describe('The members, in any order.'),
  })
  .superRefine(({ member = [] }, context) => {
    const places = member.map(placeOf);
    const at = places.findIndex((place, index) => places.indexOf(place) < index);
    if (at >= 0)
      context.addIssue({ code: 'custom', path: ['member', at], message: 'This address and port are listed twice' });
  });

type Spec = z.infer<typeof schema>;

/** The pool and its members are two reads, and a change can fall between them. */
const LOOKS = 4;

async function readPool(context: Context, pool: string): Promise<{ above: Answer; members: Answer[] } | undefined> {
  for (let look = 0; look < LOOKS; look++) {
    const members = await membersOf(context, pool);
    const above = await readAncestor(context, 'pool', pool);
    if (!above) return undefined;
    // A batch that was built on part of the list would delete the rest.
    const listed = new Set(members.map((member) => member.id));
    const known = idsIn(above.members);
    if (known.length === listed.size && known.every((member) => listed.has(member))) return { above, members };
  }
  throw new ProviderError('busy', `The list of members does not match pool ${pool} yet`, { handling: 'retry' });
}

async function read(context: Context, pool: string): Promise<Observed<Batch> | undefined> {
  const found = await readPool(context, pool);
  if (!found) return undefined;
  const { above, members } = found;
  const raw = { pool, members, tag: batchTag(context) };
  const own = ownOf(raw, []);
  const overall = await overallStatus(context, above);
  const isBroken = overall === 'ACTIVE' && own.some((member) => member.provisioning_status === 'ERROR');
  const status = isBroken ? 'ERROR' : overall;
  const sorted = members.toSorted((a, b) => placeOf(a).localeCompare(placeOf(b), 'en', { numeric: true }));
  const place = { region: context.place.region, pool_id: pool };
  return {
    id: pool,
    status,
    state: CHILD_STATES[status] ?? 'pending',
    mark: own.length > 0 ? context.mark : undefined,
    fields: { ...place, member: sorted.map((member) => filled(inFull(member))) },
    outputs: { id: pool, ...place, member: sorted.map((member) => ({ id: member.id, ...filled(inFull(member)) })) },
    raw,
  };
}

/** Acts on the pool as it is now that this resource holds the parent lock. */
async function change(
  context: Context,
  pool: string,
  send: (batch: Batch) => Promise<Sent>,
  deleting?: Observed<Batch>,
): Promise<Sent> {
  const observed = await read(context, pool);
  if (!observed) throw new ProviderError('not_found', `There is no pool with the id "${pool}"`);
  if (observed.state === 'pending' || observed.state === 'deleting')
    throw new ProviderError('busy', `Its pool is in ${observed.status}`, { handling: 'retry' });
  try {
    return await send(observed.raw);
  } catch (error) {
    if (!(error instanceof CloudError)) throw error;
    throw (await classifyConflict(error, { context, action: deleting && 'delete', observed: deleting })) ?? error;
  }
}

const kind = defineKind<Spec, Batch>({
  name: 'openstack.lb_members',
  description: 'Many members of one pool, changed in one call. Members that others added to the pool are left alone.',
  schema,
  identity: 'key',
  locate,
  parent,
  outputs: {
    id: "The pool's id.",
    region: 'The region.',
    pool_id: 'The pool.',
    member: "All the pool's members, each with its `id`, by address and port.",
  },
  fields: {
    member: {
      inPlace: true,
      cleared: [],
      same({ to, previous }, { raw }) {
        const { lacking, surplus } = compare(raw, objectsIn(to), objectsIn(previous));
        return lacking.length + surplus.length === 0;
      },
    },
  },
  idOf: (_, spec) => spec.pool_id,
  knownOutputs: (_, { pool_id }) => ({ id: pool_id, pool_id }),
  read,
  health: (context, pool, addresses) =>
    healthIn(context, pool, async () => {
      const wanted = addresses?.map(canonical);
      const all = await together(context, `members of ${pool}`, () => membersOf(context, pool));
      return all.filter(({ address }) => wanted?.includes(canonical(address)) ?? true);
    }),
  statuses: Object.keys(CHILD_STATES),
  explain: child.explain,
  goesWith: child.goesWith,
  isReset: ({ raw }, spec) => ownOf(raw, spec.member ?? []).length === 0,
  async find(context, { pool_id = '' }) {
    const observed = await read(context, pool_id);
    return observed?.mark ? [observed] : [];
  },
  async create(context, { pool_id, member = [] }) {
    await change(context, pool_id, (batch) => sendBatch(context, batch, member, []));
    return { id: pool_id };
  },
  async update(context, observed, [{ previous } = { previous: [] }], { member = [] }) {
    await change(context, observed.id, (batch) => sendBatch(context, batch, member, objectsIn(previous)));
    return { changed: ['member'] };
  },
  // Asked only to take the tag off: an imported member gets it with the next batch.
  setMark: (context, observed) =>
    change(context, observed.id, (batch) => {
      const bare = ownOf(batch, []).map((member) => ({ ...inFull(member), tags: untagged(batch, member) }));
      return sendBeside(context, batch, bare);
    }),
  async delete(context, observed, { member = [] }) {
    const deleting = change(context, observed.id, (batch) => sendBatch(context, batch, [], member), observed);
    return (await unlessFailed(deleting, ['not_found'])) ?? {};
  },
});

export const members = withVersions(kind);
