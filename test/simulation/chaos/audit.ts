import type { Simulator } from '../../../infra/simulator/simulator.ts';
import type { Runtime } from '../../../shared/engine/model/ports.ts';
import { plan } from '../../../shared/engine/plan/plan.ts';
import { receiptOf } from '../../../shared/engine/stack/receipts.ts';
import { type StackStatus, stackStatus } from '../../../shared/engine/stack/status.ts';
import { KINDS } from '../../../shared/providers/kinds.ts';
import { isAdHoc } from '../../../shared/sdk/ad-hoc.ts';
import { parseEvent } from '../../../shared/service/events/incoming.ts';
import { seeded } from '../../support/memory.ts';
import { strayLimits } from './administration.ts';
import { strayAssociations } from './associations.ts';
import { misloggedAmong } from './audit-log.ts';
import { contradicted } from './fields.ts';
import { strayParts } from './in-place.ts';
import { type Asked, baseOf, type Judge, plainName } from './judge.ts';
import { strayQuotas } from './load-balancing.ts';
import type { Platform } from './platform.ts';
import type { Scheduler } from './scheduler.ts';
import { KEY } from './weather.ts';

export const MAIN = 'main';
export const SOURCE = 'test';

/** Kinds for which the cloud has no record of their own. Only the plan compares these. */
const SETTINGS_OF_OTHERS =
  /\.(floating_ip_association|interface_attachment|port_security_group_association|\w+_routes?|lb_members|\w+_quota|storage_\w+_acl)$/;

type Block = { source_type: string; uuid?: string; delete_on_termination?: boolean };

export const eventAt = (now: number, type: string, data: object, id: string) =>
  JSON.stringify({ specversion: '1.0', source: SOURCE, id, time: new Date(now).toISOString(), type, data });

/** What must hold once the work has come to rest. The judge checks what must hold at every step. */
export class Audit {
  readonly scheduler: Scheduler;
  readonly simulator: Simulator;
  readonly platform: Platform;
  readonly judge: Judge;
  readonly hadPartialLists: boolean;
  /** Sees the store and the cloud with no faults and no delay. */
  observer: Runtime;
  /** Requests whose verdicts were lost with the store. */
  readonly lost = new Set<string>();
  /** The ids of what a restored store knows nothing of. */
  readonly forgotten = new Set<string>();
  /** Makes an event's data of a manifest, given what comes before each block's name in its address. */
  compile?: (data: Asked['data'], places: Map<string, string>) => object;

  constructor(scheduler: Scheduler, simulator: Simulator, platform: Platform, judge: Judge) {
    this.scheduler = scheduler;
    this.simulator = simulator;
    this.platform = platform;
    this.judge = judge;
    this.hadPartialLists = platform.weather.partialList > 0;
    this.observer = this.observerWith(simulator.env);
  }

  observerWith(env: Runtime['env']): Runtime {
    const { scheduler, simulator, platform } = this;
    return {
      env: { ...env, PAWL_KEY: KEY, PAWL_IMAGE_HOSTS: 'http://127.0.0.1:1' },
      clock: { now: scheduler.now, gather: () => Promise.resolve() },
      random: seeded(0),
      log: () => {},
      transport: async (request) => simulator.handle(request),
      store: platform.store,
      queue: { send: () => Promise.reject(new Error('An observer sends nothing')) },
      kinds: KINDS,
      worker: 'observer',
    };
  }

  /** Every request has its verdict, and the last one of each stack has had its outcomes published. */
  async checkOutcomes() {
    const { judge } = this;
    const [unheard] = judge.faults.length > 0 ? [] : judge.unheard;
    if (unheard) judge.fault(`${unheard.type} of ${unheard.subject} never reached the webhook`);
    for (const { source, id } of judge.faults.length > 0 ? [] : judge.asked.values()) {
      if (this.lost.has(id)) continue;
      const receipt = await receiptOf(this.observer, { source, id });
      if (!receipt) judge.fault(`${id} has no receipt`);
      else if (!receipt.accepted && !judge.heardOf('pawl.request.rejected', id))
        judge.fault(`The rejection of ${id} was not published`);
    }
    const kept = judge.faults.length > 0 ? [] : [...judge.asked.values()].filter(({ id }) => !this.lost.has(id));
    for (const fault of await misloggedAmong(this.observer, kept)) judge.fault(fault);
    for (const stack of judge.faults.length > 0 ? [] : judge.accepted.keys()) {
      const { asked } = judge.last(stack) ?? {};
      const status = await stackStatus(this.observer, stack);
      // A request by id has a stack of its own, which publishes nothing.
      if (this.lost.has(asked?.id ?? '') || isAdHoc(stack)) continue;
      if (!asked || !status || !judge.heardOf(`pawl.stack.${status.phase}`, asked.id)) {
        judge.fault(`${stack} has no published verdict: ${describe(status)}`);
      } else if (!asked.data.name && !asked.data.target) {
        // A round need not touch what it keeps.
        const isKept = (name: string) =>
          asked.data.deferred && (!asked.data.resources?.[baseOf(name)] || name.endsWith(']'));
        const silent = Object.entries(status.resources).find(
          ([name, { phase }]) =>
            phase !== 'blocked' &&
            !isKept(name) &&
            ![phase, ...(asked.data.forget && phase === 'deleted' ? ['forgotten'] : [])].some((it) =>
              judge.heardOf(`pawl.resource.${it}`, asked.id, name),
            ),
        );
        if (silent) judge.fault(`Nothing was published of ${stack}/${silent[0]} being ${silent[1].phase}`);
      }
    }
  }

  /** Three failures are right, and are published: the user then asks again. */
  async gaveUpForGoodReason() {
    const errors = Object.values((await stackStatus(this.observer, MAIN))?.resources ?? {}).flatMap(
      ({ error }) => error ?? [],
    );
    const isRight = ({ code, message }) =>
      // Eight creates in a row had no known outcome.
      (code === 'not_converging' && /outcome unknown/.test(message)) ||
      // A partial list hid a flavor or a network that the spec names.
      (code === 'not_found' && this.hadPartialLists) ||
      // The request did not allow a replacement, which intake could not foresee.
      code === 'delete_not_allowed';
    if (errors.some(isRight)) this.platform.count('gaveUp');
    return errors.some(isRight);
  }

  /** The cloud holds the stranger's things and what the last accepted request asked for, and nothing else. */
  async checkCloud() {
    const { judge, simulator } = this;
    if (judge.faults.length > 0) return;
    const resources = judge.last(MAIN)?.resources ?? {};
    const status = await stackStatus(this.observer, MAIN);
    if (status?.phase === 'failed') return judge.fault(`The stack failed: ${describe(status)}`);

    const wanted = Object.entries(resources).flatMap(([name, { count }]) =>
      count ? Array.from({ length: count }, (_, at) => `${name}[${at}]`) : [name],
    );
    const held = Object.entries(status?.resources ?? {}).filter(([, { phase }]) => phase !== 'deleted');
    const kept = held.map(([name, it]) => [plainName(name), it] as const);
    if (String(kept.map(([name]) => name).sort()) !== String(wanted.sort()))
      return judge.fault(`Wanted ${wanted}, and have ${describe(status)}`);

    const { servers } = simulator.openstack.nova;
    const ids = new Set(kept.map(([, { id }]) => id));
    const isPartOfKept = ({ kind, id, resource }) =>
      ids.has(resource.device_id) ||
      ids.has(resource.partOf) ||
      (ids.has(resource.security_group_id) && !resource.description) ||
      (kind === 'openstack.volume' &&
        [...servers.values()].some(
          (it) => ids.has(it.id) && it.disks.some((disk) => disk.volumeId === id && disk.deleteOnTermination),
        ));
    for (const [key, effect] of judge.live) {
      if (!judge.foreign.has(key) && !ids.has(effect.id) && !isPartOfKept(effect)) judge.fault(`${key} is leaked`);
    }
    for (const [key] of strayLimits(simulator.openstack, ids)) judge.fault(`The limits of ${key} are left set`);
    for (const [project] of strayQuotas(simulator.openstack, ids)) judge.fault(`The quota of ${project} is left set`);
    const specs = kept.map(([name, { kind, id }]) => ({ kind, id, spec: resources[baseOf(name)]?.spec }));
    // Of a server that the store has lost, nothing tells an interface that it was made with from a stranger's.
    const weaver = kept.find(([name]) => name === 'weaver')?.[1].id ?? '';
    const isUnknown = (stray: string) => this.forgotten.has(weaver) && stray.startsWith(weaver);
    for (const stray of strayAssociations(simulator.openstack, specs).filter((it) => !isUnknown(it)))
      judge.fault(`${stray} is left associated`);
    const nameOf = (id: string) => kept.find(([, it]) => it.id === id)?.[0] ?? '';
    const blocksOf = (id: string) =>
      (resources[baseOf(nameOf(id))]?.spec as { block_device?: Block[] })?.block_device ?? [];
    const idOf = (name: string) => kept.find(([it]) => it === name)?.[1].id;
    for (const { id, spec } of specs)
      for (const stray of strayParts(simulator.openstack, id ?? '', spec ?? {}, idOf)) judge.fault(`${id} ${stray}`);
    for (const { id, disks } of servers.values()) {
      const blocks = blocksOf(id);
      const key = nameOf(id).replace(/^\w+/, '');
      for (const { volumeId, deleteOnTermination } of disks) {
        const block = blocks.find(
          ({ uuid, source_type }) =>
            uuid === undefined ||
            source_type === 'image' ||
            uuid.replace('[index]', key) === `\${${nameOf(volumeId)}.id}`,
        );
        if (!block && !ids.has(`${id}/${volumeId}`)) judge.fault(`${volumeId} is left attached to ${id}`);
        if (block && block.delete_on_termination !== deleteOnTermination)
          judge.fault(`${volumeId} has the wrong delete_on_termination`);
      }
      if (disks.length < blocks.length) judge.fault(`${id} lacks a block device`);
    }
    for (const [name, { kind, id }] of kept) this.#checkHeld(name, kind, id, resources[baseOf(name)]?.spec);
    if (wanted.length === 0) return;
    const data = { stack: MAIN, resources };
    const places = new Map(held.map(([name]) => [baseOf(name), name.slice(0, -plainName(name).length)]));
    const body = eventAt(this.scheduler.now(), 'pawl.stack.apply', this.compile?.(data, places) ?? data, 'plan');
    const { changes } = await plan(
      this.observer,
      parseEvent({ id: 'plan', body, queuedAt: this.scheduler.now() }, KINDS),
    );
    if (changes.length > 0) judge.fault(`The cloud differs from the last accepted request: ${JSON.stringify(changes)}`);
  }

  #checkHeld(name: string, kind: string, id: string | null, spec: object | undefined) {
    if (!spec || SETTINGS_OF_OTHERS.test(kind) || kind.startsWith('builtin.')) return;
    const { judge } = this;
    const [server = '', volume] = id?.split('/') ?? [];
    const held =
      kind === 'openstack.volume_attachment'
        ? this.simulator.openstack.nova.servers.get(server)?.disks.find(({ volumeId }) => volumeId === volume)
        : judge.live.get(`${kind} ${id}`)?.resource;
    if (!held) return judge.fault(`${name} is ready as ${kind} ${id}, which the cloud does not hold`);
    // Nova shows it to administrators only, so Pawl takes the manifest's word for it.
    const unseen = this.forgotten.has(server) && { user_data: undefined };
    for (const field of contradicted(JSON.parse(JSON.stringify({ ...spec, ...unseen })), { ...held }))
      judge.fault(`${name} is not as it was asked for: ${field}`);
  }
}

function describe(status: StackStatus | undefined) {
  const resources = Object.entries(status?.resources ?? {}).map(
    ([name, { phase, error }]) => `${name} ${phase}${error ? ` (${error.code}: ${error.message})` : ''}`,
  );
  return `${status?.phase}; ${resources.join('; ')}`;
}
