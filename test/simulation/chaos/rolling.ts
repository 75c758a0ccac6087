import type { Fragment } from './fragments.ts';
import type { Story } from './run.ts';

const FIRST_IMAGE = '1a6e0000-0000-4000-a000-000000000001';
export const NEXT_IMAGE = '1a6e0000-0000-4000-a000-0000000000f2';

export function addNextImage({ openstack: { glance } }) {
  glance.images.set(NEXT_IMAGE, { ...glance.images.get(FIRST_IMAGE), id: NEXT_IMAGE, name: 'next' });
}

const os = (kind: string, spec: object, more: object = {}) => ({ kind: `openstack.${kind}`, spec, ...more });
const node = (block: string, stack: string, spec: object, more: object) =>
  os(
    'server',
    { name: `${stack}-${block}-\${index}`, flavor_name: 'tiny', network: [{ name: 'private' }], ...spec },
    more,
  );

/** Blocks of servers, which every request is likely to replace or resize. */
export const ROLLING: Record<string, Fragment> = {
  fleet: (pick, stack) => ({
    ship: node(
      'ship',
      stack,
      { image_name: 'tiny', user_data: pick('one', 'two'), flavor_name: pick('tiny', 'small') },
      { count: pick(3, 3, 3, 4), ...pick({}, {}, {}, { rollout: { batch: 2 } }) },
    ),
  }),
  quorum: (pick, stack) => ({
    root: os('volume', { size: 1, image_id: pick(FIRST_IMAGE, NEXT_IMAGE) }, { count: 2 }),
    voter: node(
      'voter',
      stack,
      {
        block_device: [
          { source_type: 'volume', uuid: '${root[index].id}', boot_index: 0, delete_on_termination: false },
        ],
      },
      { count: 2, ...pick({}, { depends_on: ['root'] }) },
    ),
  }),
  served: (pick, stack) => ({
    lobby: os('network', {}),
    hallway: os('subnet', { network_id: '${lobby.id}', cidr: '10.71.0.0/24' }),
    desk: os('loadbalancer', { vip_subnet_id: '${hallway.id}' }),
    staff: os('lb_pool', { loadbalancer_id: '${desk.id}', protocol: 'TCP', lb_method: 'ROUND_ROBIN' }),
    clerk: node('clerk', stack, { image_name: 'tiny', user_data: pick('one', 'two') }, { count: 2 }),
    rota: os('lb_members', {
      pool_id: '${staff.id}',
      member: [0, 1].map((at) => ({ address: `\${clerk[${at}].access_ip_v4}`, protocol_port: 80 + at })),
    }),
  }),
};

const NODE = /^main-(ship|voter|clerk)-(\d+)$/;

/** Sees from the cloud alone when a call of Pawl's takes a node down while too many of its block are down for Pawl. */
export class Outages {
  readonly #story: Story;
  /** For each node that is up: its servers that are. */
  #up = new Map<string, string[]>();
  /** The nodes that Pawl took down, each with the number of requests that were accepted when its server was made. */
  readonly #down = new Map<string, number>();
  readonly #madeAt = new Map<string, number>();

  constructor(story: Story) {
    this.#story = story;
    addNextImage(story.simulator);
  }

  /** Makes one of Pawl's changing calls. */
  around<T>(call: () => T): T {
    this.#look();
    const before = this.#up;
    const answer = call();
    this.#look();
    for (const [name, ids] of before) if (!this.#up.has(name)) this.#wentDown(name, ids);
    return answer;
  }

  #look() {
    const { simulator, judge } = this.#story;
    simulator.advance();
    this.#up = new Map();
    for (const { id, name, vmState, taskState } of simulator.openstack.nova.servers.values()) {
      if (!NODE.test(name) || judge.foreign.has(`openstack.server ${id}`)) continue;
      if (!this.#madeAt.has(id)) this.#madeAt.set(id, judge.accepted.get('main')?.length ?? 0);
      if (vmState !== 'active' || taskState) continue;
      this.#up.set(name, [...(this.#up.get(name) ?? []), id]);
      this.#down.delete(name);
    }
  }

  #wentDown(name: string, ids: string[]) {
    const { judge, platform } = this.#story;
    // A duplicate, or a server that was never done, served nobody.
    const served = ids.find((id) => judge.queued.some(({ type, data }) => type.endsWith('.ready') && data.id === id));
    if (!served) return;
    this.#down.set(name, this.#madeAt.get(served) ?? 0);
    const [, block = ''] = NODE.exec(name) ?? [];
    const since = (it: string) => judge.accepted.get('main')?.slice(Math.max(0, (this.#down.get(it) ?? 0) - 1)) ?? [];
    // What a request has removed meanwhile may go at any time.
    const isWanted = (it: string) =>
      since(it).every(({ resources }) => Number(NODE.exec(it)?.[2]) < (resources[block]?.count ?? 0));
    if (!isWanted(name)) return;
    platform.count('rolled');
    const down = [...this.#down.keys()].filter((it) => NODE.exec(it)?.[1] === block && isWanted(it));
    const batch = Math.max(1, ...down.flatMap(since).map(({ resources }) => resources[block]?.rollout?.batch ?? 1));
    if (down.length > batch) judge.fault(`${down.join(' and ')} are down together`);
  }
}
