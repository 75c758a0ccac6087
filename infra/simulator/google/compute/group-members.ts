import { refusalOf } from '../../core/http.ts';
import type { Google } from '../state.ts';
import type { Instance } from './attachments.ts';
import { addInstance, deleteMember } from './instances.ts';
import { link, resolve } from './paths.ts';
import type { Body, Entry } from './store.ts';
import { propertiesIn } from './templates.ts';

interface Amount {
  fixed?: number;
  percent?: number;
}

export interface Group extends Body {
  baseInstanceName: string;
  targetSize: number;
  versions: { instanceTemplate: string; targetSize?: Amount }[];
  updatePolicy: { type?: string; maxSurge?: Amount; maxUnavailable?: Amount };
  distributionPolicy: { targetShape?: string; zones: { zone: string }[] };
}

interface Member {
  instance: Entry<Instance>;
  template: string;
}

export interface GroupState {
  members: Member[];
  isStepping: boolean;
  /** Why the last instance could not be made. */
  error?: string;
}

const STEP_MS = 200;
const RETRY_MS = 5000;

function stateOf(google: Google, group: Entry<Group>): GroupState {
  const state = google.groupStates.get(group) ?? { members: [], isStepping: false };
  google.groupStates.set(group, state);
  state.members = state.members.filter(({ instance }) => google.resources.get(instance.id) === instance);
  return state;
}

/** The template of each instance that the group still lacks, and the instances that no version has room for. */
function gap(
  { body: { versions, targetSize } }: Entry<Group>,
  members: Member[],
): { lacking: string[]; outdated: Member[] } {
  const lacking = versions.flatMap(({ instanceTemplate, targetSize: size }) =>
    Array<string>(
      Math.min(targetSize, size ? (size.fixed ?? Math.round((targetSize * (size.percent ?? 0)) / 100)) : 0),
    ).fill(instanceTemplate),
  );
  const main = versions.find((version) => !version.targetSize)?.instanceTemplate ?? '';
  while (lacking.length < targetSize) lacking.push(main);
  const outdated = members.filter(
    ({ template }) => !lacking.includes(template) || !lacking.splice(lacking.indexOf(template), 1),
  );
  return { lacking, outdated };
}

function release(google: Google, group: Entry<Group>, members: Member[]): void {
  for (const { instance } of members) deleteMember(google, instance, group.id);
}

function addMember(google: Google, group: Entry<Group>, state: GroupState, template: string): void {
  const { baseInstanceName, distributionPolicy } = group.body;
  const load = (zone: string): number => state.members.filter(({ instance }) => instance.body.zone === zone).length;
  const [zone = ''] = distributionPolicy.zones.map((each) => each.zone).sort((a, b) => load(a) - load(b));
  const home = resolve('', 'zone', zone);
  const properties = propertiesIn(google, resolve('', 'template', template), home);
  const body = {
    ...properties,
    metadata: { items: [...(properties.metadata?.items ?? []), { key: 'created-by', value: group.id }] },
    name: `${baseInstanceName}-${google.world.hex(4)}`,
  };
  const instance = addInstance(google, home, 'google.instance', body, group.id);
  instance.body.status = 'RUNNING';
  state.members.push({ instance, template });
}

/** Brings the size right at once, and rolls one instance, making the new one first. */
function step(google: Google, group: Entry<Group>): void {
  const state = stateOf(google, group);
  const { lacking, outdated } = gap(group, state.members);
  const missing = group.body.targetSize - state.members.length;
  const rolled = missing === 0 && group.body.updatePolicy.type === 'PROACTIVE' ? 1 : 0;
  const wanted = lacking.slice(0, Math.max(missing, rolled));
  const failure = wanted.length > 0 ? google.world.failure('gce_group_step', [group.id]) : undefined;
  state.error = failure && (failure.reason ?? 'The zone does not have enough resources.');
  if (failure) return;
  state.error = refusalOf(() => {
    for (const template of wanted) addMember(google, group, state, template);
    release(google, group, outdated.slice(0, Math.max(-missing, rolled)));
  });
}

/** Works out the status, and keeps the group moving until it is what it should be. */
export function reconcile(google: Google, group: Entry<Group>): void {
  const state = stateOf(google, group);
  const isReached = gap(group, state.members).outdated.length === 0;
  const isStable =
    state.members.length === group.body.targetSize && (isReached || group.body.updatePolicy.type !== 'PROACTIVE');
  group.body.status = { isStable, versionTarget: { isReached } };
  if (isStable || state.isStepping) return;
  state.isStepping = true;
  google.world.after('gce_group_step', state.error ? RETRY_MS : STEP_MS, [group.id], () => {
    state.isStepping = false;
    if (google.resources.get(group.id) !== group) return;
    step(google, group);
    reconcile(google, group);
  });
}

export function deleteMembers(google: Google, group: Entry<Group>): void {
  release(google, group, stateOf(google, group).members);
}

export function managedInstances(google: Google, group: Entry<Group>): object[] {
  const { members, error } = stateOf(google, group);
  const running = members.map(({ instance, template }) => ({
    instance: link(instance.id),
    name: instance.body.name,
    instanceStatus: instance.body.status,
    currentAction: 'NONE',
    version: { instanceTemplate: template },
  }));
  const lastAttempt = error && { errors: { errors: [{ code: 'RESOURCE_POOL_EXHAUSTED', message: error }] } };
  const coming = Math.max(group.body.targetSize - members.length, error ? 1 : 0);
  return [...running, ...Array(coming).fill({ currentAction: 'CREATING', lastAttempt })];
}
