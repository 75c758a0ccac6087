import { isExpression, isObject, isOutput, type Json, partsOf, sealer } from '../../../shared/base/index.ts';
import { eventDataOf } from '../../../shared/config/compiled/write.ts';
import { spreadCreateFirst } from '../../../shared/config/terraform/compile/lifecycle.ts';
import type { DesiredResource, Manifest } from '../../../shared/engine/index.ts';
import { withoutKeys } from '../../../shared/engine/model/names.ts';
import { loadLanguage } from '../../../shared/engine/resource/evaluate.ts';
import { ID_FIELDS } from '../../../shared/engine/resource/spec.ts';
import { withNewNames } from '../../../shared/engine/stack/renames.ts';
import { stackStatus } from '../../../shared/engine/stack/status.ts';
import { KINDS } from '../../../shared/providers/kinds.ts';
import { ifManaged } from '../../../shared/sdk/index.ts';
import { MAIN } from './audit.ts';
import { KEYS, os, ROOT_DISK, server } from './fragments.ts';
import { type Asked, baseOf, plainName, type Resources, SENSITIVE_WORD } from './judge.ts';
import type { Story } from './run.ts';
import { requestOf } from './sender.ts';
import { neededBy } from './targets.ts';
import { KEY } from './weather.ts';

/** Where a block may be, and so where it may have been. `plainName` takes these off again. */
const PLACES = ['t.', 'module.m["eu west/é"].t.', 'module.m[0].module.n.t.'];

/**
 * Sends each manifest as a Terraform folder would be sent. How it is written is drawn anew for each request, and must
 * change nothing in the cloud, so the judge goes on reckoning with the manifest.
 */
export class Compiler {
  readonly #story: Story;
  readonly #seal = sealer(KEY, MAIN);
  readonly #hasLodge: boolean;
  readonly #shares: Record<'renamed' | 'sealed' | 'computed' | 'createFirst' | 'round', number>;

  constructor(story: Story) {
    const { pick } = story.scheduler;
    this.#story = story;
    this.#hasLodge = story.scheduler.chance(0.25);
    this.#shares = {
      renamed: pick(0, 0.4),
      sealed: pick(0, 0.2, 0.6),
      computed: pick(0, 0.5),
      createFirst: pick(0, 0.3, 1),
      round: pick(0, 0.5),
    };
    story.platform.onLog = (...entry) => story.judge.checkConcealed('a log', JSON.stringify(entry));
  }

  /** The scheduler would run ahead of a step that waits for a real file. */
  async moveIn() {
    await loadLanguage();
  }

  /**
   * Only a replacement brings `tock` up to date with `tick`, and only its trigger asks for one. `badge` is deleted before
   * its successor is made, whatever has become of `lodge` and its disk.
   */
  resources() {
    const { pick } = this.#story.scheduler;
    const locked = this.#hasLodge && {
      badge: os('keypair', { name: pick('pass', 'pass', 'word'), public_key: pick(...KEYS) }),
      lodge: server({
        image_name: undefined,
        block_device: [ROOT_DISK],
        key_pair: '${badge.name}',
        user_data: `${SENSITIVE_WORD} ${pick('a', 'b')}`,
      }),
    };
    const tick = os('volume', { size: 1, description: `${SENSITIVE_WORD} ${pick('a', 'b')}` });
    const tock = os('volume', { size: 1, metadata: { seen: '${tick.description}' } }, { ignore_changes: ['metadata'] });
    return { tick, tock, ...locked };
  }

  checkTrigger() {
    const { judge, simulator } = this.#story;
    const wanted = (judge.last(MAIN)?.resources.tick?.spec as { description?: string } | undefined)?.description;
    const seen = [...simulator.openstack.cinder.volumes.values()].flatMap(({ metadata }) => metadata.seen ?? []);
    // What a stranger deleted is made anew, and a create triggers nothing.
    if (judge.faults.length === 0 && judge.disturbed.size === 0 && seen.some((it) => it !== wanted))
      judge.fault('tock was not replaced, though its trigger changed');
  }

  /** A resource that is forgotten is the stranger's from then on, so nothing may delete it and it is no leak. */
  async forget() {
    const { judge, scheduler, platform, audit } = this.#story;
    const { tock, ...resources } = judge.last(MAIN)?.resources ?? {};
    if (!tock || judge.faults.length > 0 || !scheduler.chance(0.5)) return;
    const held = Object.entries((await stackStatus(audit.observer, MAIN))?.resources ?? {});
    const id = held.find(([name]) => plainName(name) === 'tock')?.[1].id;
    judge.foreign.add(`openstack.volume ${id}`);
    platform.count('forgotten');
    const data = {
      stack: MAIN,
      resources,
      allow_delete: true,
      forget: PLACES.map((place) => withoutKeys(`${place}tock`)),
    };
    await this.#story.underFaults(() => this.#story.send('pawl.stack.apply', this.round(data)));
    await this.#story.ask('pawl.stack.apply', data);
    if (
      judge.faults.length === 0 &&
      this.#story.simulator.openstack.cinder.volumes.get(id ?? '')?.metadata['pawl.stack']
    )
      judge.fault('tock was forgotten, and still has its mark');
  }

  /** Only a setting, or a lost create with no mark, may take the key to delete. */
  async destroyWithoutKey() {
    const { judge, scheduler, platform, audit } = this.#story;
    if (judge.faults.length > 0 || !scheduler.chance(0.5)) return;
    platform.count('destroyedWithoutKey');
    platform.set('PAWL_KEY', undefined);
    await this.#story.ask('pawl.stack.destroy', { stack: MAIN });
    platform.set('PAWL_KEY', KEY);
    const left = Object.entries((await stackStatus(audit.observer, MAIN))?.resources ?? {});
    for (const [name, { kind, phase, error }] of left) {
      const isExcused = error?.code === 'secret_missing' && ifManaged(KINDS.get(kind))?.identity === 'key';
      if (phase === 'failed' && !isExcused) judge.fault(`${name} was not deleted without the key: ${error?.message}`);
    }
  }

  /** Sometimes leaves some blocks, and all that needs them, for a later round. */
  round(data: Asked['data']): Asked['data'] {
    const { scheduler, platform } = this.#story;
    const all = Object.entries(data.resources ?? {});
    if (all.length === 0 || !scheduler.chance(this.#shares.round)) return data;
    const [block] = scheduler.pick(...all);
    const deferred = new Set(
      all.map(([name]) => name).filter((name) => neededBy(data.resources ?? {}, name).includes(block)),
    );
    platform.count('round');
    const resources: Resources = Object.fromEntries(all.filter(([name]) => !deferred.has(name)));
    return { ...data, resources, deferred: [...deferred] };
  }

  /** What the event holds. At rest nothing is renamed, as a plan would show that. */
  compile({ stack, resources, deferred, forget, ...terms }: Asked['data'], placed?: Map<string, string>) {
    const { action } = requestOf(this.#story.audit.observer, 'pawl.stack.apply', { stack, resources });
    const { manifest } = action as { manifest: Manifest };
    const placeOf = (block: string) =>
      placed?.get(block) ?? (this.#draws('renamed') ? this.#story.scheduler.pick(...PLACES) : PLACES[0]);
    const places = new Map(Object.keys(resources ?? {}).map((block) => [block, placeOf(block)]));
    const names = manifest.resources.flatMap(({ name, dependencies }) => [name, ...dependencies]);
    const addresses = new Map(names.map((name) => [name, places.get(baseOf(name)) + name]));
    const written = manifest.resources.map((resource) => this.#written(resource, addresses));
    spreadCreateFirst(written);
    const blocks = deferred?.map((block) => PLACES[0] + block);
    return { ...eventDataOf({ ...manifest, resources: written, deferred: blocks, forget }), ...terms };
  }

  #written(resource: DesiredResource, addresses: Map<string, string>): DesiredResource {
    const { name, lookup, spec, dependencies } = resource;
    const fields = Object.entries(withNewNames(spec, addresses)).map(([field, value = null]) => {
      const mayBeSealed = !ID_FIELDS.includes(field);
      const isSensitive = JSON.stringify(value).includes(SENSITIVE_WORD) || (mayBeSealed && this.#draws('sealed'));
      return [field, this.#value(value, isSensitive)];
    });
    return {
      ...resource,
      name: addresses.get(name) ?? name,
      // A request for one resource gives it no address.
      renames: ['', ...PLACES].map((place) => place + name).filter((it) => it !== addresses.get(name)),
      spec: Object.fromEntries(fields),
      dependencies: dependencies.map((it) => addresses.get(it) ?? it),
      createFirst: (!lookup && this.#draws('createFirst')) || undefined,
      replaceTriggers: name === 'tock' ? [{ resource: addresses.get('tick') ?? '' }] : undefined,
    };
  }

  #value(value: Json, isSensitive: boolean): Json {
    if (partsOf(value).length === 0) return isSensitive ? { $expr: [{ sealed: this.#seal(value) }] } : value;
    if (Array.isArray(value)) return value.map((item) => this.#value(item, isSensitive));
    if (isObject(value) && !isExpression(value))
      return Object.fromEntries(Object.entries(value).map(([key, it = null]) => [key, this.#value(it, isSensitive)]));
    const [part = '', another] = partsOf(value);
    if (another !== undefined || !isOutput(part) || !(isSensitive || this.#draws('computed'))) return value;
    const text = 'element([input[0]], 0)';
    return { $expr: [{ compute: isSensitive ? { sealed: this.#seal(text) } : text, inputs: [part] }] };
  }

  #draws(what: 'renamed' | 'sealed' | 'computed' | 'createFirst') {
    const isDrawn = this.#story.scheduler.chance(this.#shares[what]);
    if (isDrawn) this.#story.platform.count(what);
    return isDrawn;
  }
}
