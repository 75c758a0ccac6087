import { equalSets, type Json, type JsonObject, MINUTE } from '../../../../base/index.ts';
import { type Change, type Context, type Observed, option } from '../../../../sdk/index.ts';
import { tidy } from '../../errors.ts';
import { legalName, nameOf, pathOf, templateIdFrom } from '../../names.ts';
import { act } from '../../operations.ts';
import { computeKind } from '../support/compute-kind.ts';
import { goingWithGroup, membersOf, servicesUsing } from '../support/groups.ts';
import { markedDescription } from '../support/marks.ts';
import { checkExists, checkZones } from '../support/preflight.ts';
import {
  covers,
  filled,
  nameSetRule,
  only,
  referenceRule,
  sameResource,
  sameSet,
  snake,
  withCleared,
} from '../support/rules.ts';
import { groupBody, PATCHED, patch, patchFields } from './changes.ts';
import { type Group, type GroupSpec, groupAnswer, groupSchema, memberAnswer } from './schema.ts';

const LONGEST_BASE_NAME = 58;
const POLICY_WORDS = [
  'type',
  'minimal_action',
  'most_disruptive_allowed_action',
  'replacement_method',
  'instance_redistribution_type',
];
const BY_REFERENCE = { instance_template: sameResource, health_check: sameResource };

const rolls = ({ updatePolicy }: Group): boolean => updatePolicy.type === 'PROACTIVE';

function view(raw: Group): { status: string; fields: JsonObject; outputs: JsonObject } {
  const { updatePolicy: policy, versions } = raw;
  const fields = {
    base_instance_name: raw.baseInstanceName,
    target_size: raw.targetSize,
    instance_template: versions.length === 1 ? pathOf(versions[0]?.instanceTemplate) : '',
    version: versions.map(({ instanceTemplate, name = '', targetSize: size }) => ({
      instance_template: pathOf(instanceTemplate),
      name,
      target_size: size && (size.fixed ?? size.percent) !== undefined ? [size] : [],
    })),
    update_strategy: rolls(raw) ? 'ROLLING_UPDATE' : 'NONE',
    update_policy: [
      {
        ...snake(policy, POLICY_WORDS),
        max_surge_fixed: policy.maxSurge?.fixed,
        max_surge_percent: policy.maxSurge?.percent,
        max_unavailable_fixed: policy.maxUnavailable?.fixed,
        max_unavailable_percent: policy.maxUnavailable?.percent,
      },
    ],
    named_port: raw.namedPorts,
    auto_healing_policies: raw.autoHealingPolicies.map((each) => ({
      health_check: pathOf(each.healthCheck),
      initial_delay_sec: each.initialDelaySec,
    })),
    target_pools: raw.targetPools.map(pathOf),
    distribution_policy_zones: raw.distributionPolicy?.zones.map(({ zone }) => nameOf(zone)),
    distribution_policy_target_shape: raw.distributionPolicy?.targetShape,
  };
  return {
    status: raw.status.isStable ? 'STABLE' : 'CHANGING',
    fields,
    outputs: { instance_group: raw.instanceGroup, instance_group_manager_id: raw.id },
  };
}

/** A patch is done before any instance has changed, and the status may lag it, so a roll is judged by the instances. */
async function settling(context: Context, { id, raw }: Observed<Group>, spec: GroupSpec): Promise<string | undefined> {
  const { isStable, versionTarget } = raw.status;
  if (!rolls(raw) && (isStable || spec.wait_for_instances === false)) return undefined;
  const members = await membersOf(context, id, memberAnswer);
  const templates = raw.versions.map(({ instanceTemplate }) => pathOf(instanceTemplate));
  const done = members.filter(
    ({ currentAction, version }) =>
      currentAction === 'NONE' && (!rolls(raw) || templates.includes(pathOf(version?.instanceTemplate))),
  );
  const hasItsShare = ({ instanceTemplate, targetSize: size }: Group['versions'][number]): boolean => {
    const wanted = size?.fixed ?? (size?.percent === undefined ? undefined : (raw.targetSize * size.percent) / 100);
    const running = done.filter(({ version }) => pathOf(version?.instanceTemplate) === pathOf(instanceTemplate));
    // A percentage may be rounded either way.
    return wanted === undefined || Math.abs(running.length - Math.min(wanted, raw.targetSize)) < 1;
  };
  // Two versions with one template cannot be told apart by it.
  const isSpread = !rolls(raw) || new Set(templates).size < templates.length || raw.versions.every(hasItsShare);
  if (isStable && versionTarget?.isReached && done.length === members.length && isSpread) return undefined;
  const [error] = members.flatMap(({ lastAttempt }) => lastAttempt?.errors?.errors ?? []);
  if (error) context.warn(tidy(error.message));
  return `${done.length} of ${raw.targetSize} instances are ready${error ? `: ${tidy(error.message)}` : ''}`;
}

/** A group that rolls gives its instances a new template by itself, and one that begins to roll catches up. */
function disruption({ raw }: Observed<Group>, changes: Change[]): 'restart' | undefined {
  const to = (field: string): Json | undefined => changes.find((change) => change.field === field)?.to;
  const strategy = to('update_strategy');
  const policy = only(to('update_policy')).type ?? (strategy && (strategy === 'ROLLING_UPDATE' ? 'PROACTIVE' : 'NONE'));
  const willRoll = policy ? policy === 'PROACTIVE' : rolls(raw);
  const hasNewTemplate = changes.some(({ field }) => field === 'version' || field === 'instance_template');
  const isBehind = !rolls(raw) && raw.status.versionTarget?.isReached === false;
  return willRoll && (hasNewTemplate || isBehind) ? 'restart' : undefined;
}

export const regionInstanceGroupManager = computeKind<GroupSpec, Group>({
  name: 'google.region_instance_group_manager',
  role: 'node',
  description:
    'A managed group of instances across the zones of a region. With a rolling update, it is ready only when it is stable on the new template.',
  collection: 'instanceGroupManagers',
  scope: 'region',
  schema: groupSchema,
  answer: groupAnswer,
  markInDescription: true,
  timeouts: { create: 30 * MINUTE, update: 60 * MINUTE, delete: 30 * MINUTE },
  states: { STABLE: 'ready', CHANGING: 'ready' },
  removed: {
    rolling_update_policy: 'Use update_policy',
    wait_for_instances_status: 'A group that rolls always waits until every instance is updated',
  },
  outputs: {
    status: '`STABLE`, or `CHANGING` while instances come or go.',
    instance_group: 'The URL of the instance group, for a load balancer.',
    instance_group_manager_id: "Google's number for it.",
    base_instance_name: "The start of each instance's name.",
    target_size: 'How many instances it keeps.',
    update_policy: 'How instances get a new template.',
    named_port: 'The names of its ports.',
    distribution_policy_zones: 'The zones.',
    distribution_policy_target_shape: 'How instances are spread over the zones.',
    version: 'Each version, with its `instance_template`.',
  },
  fields: {
    description: { inPlace: true, cleared: '' },
    base_instance_name: { inPlace: true },
    target_size: { inPlace: true },
    instance_template: { ...referenceRule, inPlace: true },
    version: {
      inPlace: true,
      same: (change) => covers(change.from, withCleared(change, { name: '', target_size: [] }), BY_REFERENCE),
    },
    update_strategy: {
      inPlace: true,
      cleared: (_context, spec) => (only(spec.update_policy).type ? undefined : 'NONE'),
    },
    update_policy: {
      inPlace: true,
      cleared: (_context, spec) => (spec.update_strategy ? undefined : [{ type: 'OPPORTUNISTIC' }]),
      same: ({ from, to }) => !(to as unknown[]).length || covers(from, to),
    },
    named_port: { inPlace: true, cleared: [], same: ({ from, to }) => equalSets(from, to) },
    auto_healing_policies: { inPlace: true, cleared: [], same: ({ from, to }) => covers(from, to, BY_REFERENCE) },
    target_pools: { inPlace: true, cleared: [], same: ({ from, to }) => sameSet(from, to, sameResource) },
    distribution_policy_zones: nameSetRule,
    distribution_policy_target_shape: { inPlace: true },
    wait_for_instances: option,
  },
  view,
  settling,
  disruption,
  hasMembers: true,
  takesWith: (context, { id }) => goingWithGroup(context, id),

  async blockers(context, { id, raw: { status } }) {
    const scalers = status.autoscaler ? [{ name: `autoscaler ${pathOf(status.autoscaler)}`, resources: [] }] : [];
    return [...scalers, ...(await servicesUsing(context, [id]))];
  },

  async insert(context, spec, where) {
    const ownName = (spec.name ?? legalName(context.defaultName)).slice(0, LONGEST_BASE_NAME).replace(/-+$/, '');
    return groupBody({ base_instance_name: ownName, ...spec }, where);
  },

  updates: [
    { fields: PATCHED, send: patchFields },
    {
      fields: ['target_size'],
      send: ({ context, id, spec }) => act(context, id, 'resize', undefined, { size: spec.target_size }),
    },
    {
      fields: ['named_port'],
      send: ({ context, raw, spec }) =>
        act(context, pathOf(raw.instanceGroup), 'setNamedPorts', { namedPorts: spec.named_port ?? [] }),
    },
  ],

  setMark: (context, { id, raw }, mark) =>
    patch(context, id, raw, { description: markedDescription(raw.description, mark, id) }),

  checks: (context, { spec, replaces }, where) => ({
    async [spec.version ? 'version' : 'instance_template']() {
      for (const { instance_template: template } of replaces ? (spec.version ?? [spec]) : [])
        await checkExists(context, 'template', template && templateIdFrom(template, where));
    },
    distribution_policy_zones: () => checkZones(context, where, spec.distribution_policy_zones),
  }),

  specOf: ({ fields }) => filled({ ...fields, instance_template: undefined, update_strategy: undefined }),
});
