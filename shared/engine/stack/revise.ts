import { type Diagnostic, getOrAdd, isOutput, partsOf, refuse, ValidationError } from '../../base/index.ts';
import { ifManaged } from '../../sdk/index.ts';
import { instanceAddresses } from '../model/addresses.ts';
import { byBlock, groupName, isGroup, isGroupName, SMALL_BLOCK } from '../model/groups.ts';
import { hasKey, isAddress, within, wordsFor } from '../model/names.ts';
import type { Runtime } from '../model/ports.ts';
import type { DesiredState } from '../model/records.ts';
import type { ById, DesiredResource, Manifest, Request, Terms } from '../model/request.ts';
import { boundPart } from '../resource/binding.ts';
import { logicalIdFor, OLD_SUFFIX } from '../runtime/identity.ts';
import { dependentsAmong } from './dependents.ts';
import { withGroups } from './regroup.ts';
import { earlierNames, following, renameRefusal } from './renames.ts';
import { withRolls } from './rolls.ts';
import type { Selection } from './targets.ts';

/**
 * The desired states of the next revision, made from the last one's. A removed resource stays, as a desired state to
 * delete it.
 */
export class Draft {
  readonly #kinds: Runtime['kinds'];
  readonly #stack: string;
  readonly #stamp: Pick<DesiredState, 'revision' | 'origin' | 'time'>;
  readonly #unattended: boolean | undefined;
  readonly #scope: Request['scope'];
  readonly #terms: Terms;
  readonly #mayRestart: Set<string> | undefined;
  readonly #manifest: Manifest | undefined;
  readonly #byLogicalId: Map<string, DesiredState>;
  /** Kept apart, as they follow from the other desired states. */
  readonly #groups: DesiredState[];
  readonly #inherited = new Set<string>();
  readonly #problems: Diagnostic[] = [];
  /** The logical ids that this request takes out of the stack. */
  readonly removed = new Set<string>();
  /** The new name of each resource that a manifest renames. */
  readonly renamed = new Map<string, string>();

  constructor(
    kinds: Runtime['kinds'],
    stack: string,
    desiredStates: DesiredState[],
    request: Request,
    revision: number,
  ) {
    const { origin, time, unattended, scope, action } = request;
    this.#kinds = kinds;
    this.#stack = stack;
    this.#stamp = { revision, origin, time };
    this.#unattended = unattended;
    this.#scope = scope;
    this.#manifest = 'manifest' in action ? action.manifest : undefined;
    // A stack that was made beside another of its name stays so until it is destroyed.
    const fresh =
      action.fresh || desiredStates.some((desired) => desired.fresh && desired.action === 'apply') || undefined;
    this.#terms = { binding: action.binding, mayDelete: action.mayDelete, batch: action.batch, fresh };
    this.#mayRestart = action.mayRestart && new Set(action.mayRestart);
    this.#byLogicalId = new Map(
      desiredStates.filter((desired) => !isGroup(desired)).map((desired) => [desired.logicalId, desired]),
    );
    this.#groups = desiredStates.filter(isGroup);
  }

  /** Links each dependency to the desired state that meets it. Throws a `ValidationError` if the request cannot stand. */
  finish(): DesiredState[] {
    if (this.#problems.length > 0) throw new ValidationError(this.#problems);
    const live = this.#live();
    const linked = [...this.#byLogicalId.values()].map((desired) => {
      if (desired.revision !== this.#stamp.revision) return desired;
      const dependencies = desired.dependencies.map((dependency) => {
        const { name } = dependency;
        if (isGroupName(name)) return dependency;
        const { logicalId, revision } =
          live.get(name) ?? refuse('not_found', `${desired.name} needs ${name}, which is not in the stack`);
        return { name, logicalId, revision };
      });
      const keepRunning = (desired.action === 'apply' && this.#mayRestart?.has(desired.name) === false) || undefined;
      return { ...desired, dependencies, ...this.#agreedFor(desired), keepRunning };
    });
    const rolled = withRolls(this.#kinds, linked, this.#stamp.revision, this.#terms.batch);
    return withGroups(this.#stack, rolled, this.#groups, this.#stamp);
  }

  #agreedFor({ name, kind, action }: DesiredState): Pick<DesiredState, 'keep' | 'mayTake'> {
    const { mayDelete } = this.#terms;
    const [own, old] = [name, name + OLD_SUFFIX].map((it) =>
      mayDelete && Object.hasOwn(mayDelete, it) ? mayDelete[it] : undefined,
    );
    const isLimited = (own || old) && !ifManaged(this.#kinds.get(kind))?.hasMembers;
    return {
      mayTake: isLimited ? [...(own ?? []), ...(old ?? [])] : undefined,
      keep: (mayDelete && !own && action === 'apply') || undefined,
    };
  }

  /** With `only`, whatever that lacks stays as it is. */
  applyAll(
    { resources, deferred = [], forget = [] }: Manifest,
    allowDelete: boolean | undefined,
    only?: Selection,
  ): void {
    const mayLeave = ({ logicalId }: DesiredState): boolean => only?.leaving.has(logicalId) ?? true;
    const unmatched = this.#live();
    const leaving = new Map(this.#leaving().map((desired) => [desired.name, desired]));
    // A later round may want it again, so this one gives its delete no further try.
    const isDeferred = within(deferred);
    for (const desired of this.#leaving().filter(({ name, action }) => action !== 'delete' || !isDeferred(name)))
      if (mayLeave(desired)) this.#touch(desired, { unattended: desired.unattended });
    const names = new Set(resources.map(({ name }) => name));
    const blocks = byBlock(unmatched.values());
    const heirs = new Map<string, DesiredResource>();
    for (const wanted of resources.filter(({ name }) => only?.wanted.has(name) ?? true)) {
      const earlier = earlierNames(wanted).filter((name) => !names.has(name));
      const own = unmatched.get(wanted.name);
      // A moved block stays for good, so it may name what an earlier request has set out to delete.
      const former = (own && wanted.renames ? [unmatched] : [unmatched, leaving])
        .flatMap((among) => earlier.map((name) => among.get(name)))
        .find(Boolean);
      const previous = own ?? former ?? leaving.get(wanted.name) ?? this.#adoptedAs(wanted, earlier, names, unmatched);
      this.#checkRename(wanted, former, previous);
      if (former && !former.lookup) unmatched.delete(former.name);
      if (previous) for (const among of [unmatched, leaving]) among.delete(previous.name);
      else if (wanted.movedFrom) getOrAdd(heirs, groupName(wanted.movedFrom), () => wanted);
      if (previous && previous.name !== wanted.name) this.renamed.set(previous.name, wanted.name);
      this.#want(wanted, previous, allowDelete, earlier);
    }
    for (const among of [unmatched, leaving])
      for (const [name, desired] of among) if (!mayLeave(desired)) among.delete(name);
    for (const [block, heir] of heirs) this.#checkKeys(heir, blocks.get(block) ?? [], unmatched);
    const isListed = within(forget);
    const isForgotten = ({ name, lookup }: DesiredState): boolean => !lookup && !names.has(name) && isListed(name);
    if (deferred.length > 0) this.#keep([...unmatched.values()], names, allowDelete);
    else for (const desired of unmatched.values()) this.#remove(desired, isForgotten(desired) ? 'forget' : 'delete');
    for (const desired of [...leaving.values()].filter(isForgotten)) this.#remove(desired, 'forget');
  }

  /**
   * What a round with deferred blocks leaves out may belong to them, so it stays as it was asked for. It is asked for
   * again only if it needs one of the round's resources, which it must follow.
   */
  #keep(kept: DesiredState[], asked: Set<string>, allowDelete: boolean | undefined): void {
    const follow = following(this.renamed);
    for (const desired of kept) this.#byLogicalId.set(desired.logicalId, follow(desired));
    const dependentsOf = dependentsAmong(this.#live().values());
    for (const desired of dependentsOf([...asked].flatMap(instanceAddresses), true))
      if (!asked.has(desired.name)) this.#touch(desired, { allowDelete });
    // The round's resources can need a kept one only as a part of its block.
    for (const [group, members] of byBlock(kept)) {
      const names = new Set(members.map(({ name }) => name));
      const member = dependentsOf([group], true).find(({ name }) => names.has(name));
      if (!member) continue;
      const why = `${member.name} is kept until no block is deferred, and needs what now waits for its whole block`;
      refuse('invalid', `${why}. Delete it first with "pawl delete"`);
    }
  }

  /**
   * After an apply with targets: asks again, as they were last asked for, for those that refer to a resource which is
   * renamed or has another kind now, and for those that `choose` gives.
   */
  askFollowers(choose: (live: DesiredState[]) => DesiredState[], allowDelete: boolean | undefined): void {
    const follow = following(this.renamed);
    const gone = [...this.removed].flatMap((it) => this.#byLogicalId.get(it)?.name ?? []).flatMap(instanceAddresses);
    const stranded = new Set(dependentsAmong(this.#live().values())(gone, false));
    for (const desired of [...this.#live().values()].filter(({ revision }) => revision !== this.#stamp.revision)) {
      const followed = follow(desired);
      if (followed !== desired || stranded.has(desired)) this.#touch(followed, { allowDelete });
    }
    for (const desired of choose([...this.#live().values()])) this.#touch(desired, { allowDelete });
  }

  /** With `only`, just those logical ids. */
  destroyAll(only?: Selection['leaving']): void {
    const isDoomed = ({ logicalId }: DesiredState): boolean => only?.has(logicalId) ?? true;
    for (const desired of this.#leaving().filter(isDoomed))
      this.#touch(desired, { unattended: desired.unattended && this.#unattended });
    for (const desired of [...this.#live().values()].filter(isDoomed)) this.#remove(desired, 'delete');
  }

  /**
   * Asks again for what is wanted, with no approval to delete data. Each desired state keeps its time, so no event goes
   * stale.
   */
  mendAll(): void {
    for (const desired of this.#live().values()) this.#touch(desired, { time: desired.time });
  }

  /** Its dependents are asked too, as they must follow if it is replaced. */
  applyOne(wanted: DesiredResource, allowDelete: boolean | undefined): void {
    const live = this.#live();
    const blocks = byBlock(live.values());
    const dependencies = wanted.dependencies.flatMap((name) => {
      const instances = live.has(name) || hasKey(name) ? undefined : blocks.get(groupName(name));
      if (!instances) return name;
      return instances.length > SMALL_BLOCK ? groupName(name) : instances.map((instance) => instance.name);
    });
    const former = live.get(wanted.movedFrom ?? '') ?? this.#leavingNamed(wanted.movedFrom ?? '');
    const previous = live.get(wanted.name) ?? former ?? this.#leavingNamed(wanted.name);
    this.#checkRename(wanted, former, previous);
    const followers = previous ? this.#dependentsOf(previous, true) : [];
    // An instance joins its block, and so whatever depends on that comes to need it.
    const joined = this.#dependentsOf({ name: wanted.name, action: 'apply' }, true);
    const needed = new Set(dependencies);
    const cycle = [wanted, ...followers, ...joined].find(({ name }) =>
      instanceAddresses(name).some((it) => needed.has(it)),
    );
    if (cycle) refuse('invalid', `${wanted.name} cannot need ${cycle.name}, which needs it`);
    for (const follower of followers) this.#touch(follower, { allowDelete });
    this.#want({ ...wanted, dependencies }, previous, allowDelete, earlierNames(wanted));
  }

  /** The links to it go too. Anything else that needs it must be changed first. */
  removeOne(name: string, action: 'delete' | 'forget', byId: boolean): void {
    const bare = name.endsWith(OLD_SUFFIX) ? name.slice(0, -OLD_SUFFIX.length) : name;
    const desired = this.#live().get(name) ?? this.#leavingNamed(bare);
    if (!desired && action === 'forget') {
      const unknown = `${name} is no stack's resource, and no delete or detach by id is at work on it`;
      refuse('not_found', byId ? unknown : `The stack has no resource ${name}`);
    }
    if (!desired) {
      // The delete may have overtaken its create, which must then be refused as older.
      const logicalId = this.#freeLogicalId(name);
      this.#byLogicalId.set(logicalId, {
        name,
        logicalId,
        kind: 'unknown',
        spec: {},
        dependencies: [],
        action,
        ...this.#stamp,
      });
      return;
    }
    if (action === 'delete') this.#removeLinksTo(desired);
    this.#refuseIfNeeded(desired);
    this.#remove(desired, action, byId);
  }

  detachOne(name: string): void {
    const desired = this.#live().get(name) ?? refuse('not_found', `The stack has no resource ${name}`);
    if (desired.lookup) refuse('invalid', `${name} is a lookup, and Pawl never changes what it looks up`);
    if (this.#isLink(desired)) {
      this.removeOne(name, 'delete', false);
      return;
    }
    this.#refuseIfNeverHeld(desired.kind);
    this.#removeLinksTo(desired);
    for (const follower of this.#dependentsOf(desired, true)) this.#touch(follower);
    this.#touch(desired, { detach: true });
  }

  /** A resource that no stack manages is taken on just for this request. */
  actById({ kind, id, cloud, region, order }: ById, what: 'detach' | 'delete'): void {
    const detach = what === 'detach' && !this.#isLink({ kind });
    if (detach) this.#refuseIfNeverHeld(kind);
    const named = {
      name: id,
      logicalId: 'resource',
      kind,
      cloud,
      spec: { region },
      dependencies: [],
      import: id,
      byId: true,
      scope: this.#scope,
    };
    const action = detach ? 'forget' : 'delete';
    this.#byLogicalId.set(named.logicalId, {
      ...named,
      ...boundPart(named, this.#terms.binding),
      action,
      detach,
      order,
      unattended: this.#unattended,
      ...this.#stamp,
    });
  }

  /** A sweep adopts a resource under the logical id in its mark, which is not the address that it was made for. */
  #adoptedAs(
    { name, kind }: DesiredResource,
    earlier: string[],
    asked: Set<string>,
    unmatched: Map<string, DesiredState>,
  ): DesiredState | undefined {
    return [name, ...earlier]
      .filter(isAddress)
      .map((address) => unmatched.get(logicalIdFor(this.#stack, address)))
      .find((desired) => desired?.kind === kind && !asked.has(desired.name));
  }

  #checkRename(wanted: DesiredResource, former: DesiredState | undefined, previous: DesiredState | undefined): void {
    const message = former && renameRefusal(wanted, former, previous);
    if (message) this.#problems.push({ code: 'invalid', message });
  }

  /** The rename of a whole block would delete it, if none of its instances has a key that the new name asks for. */
  #checkKeys({ name, movedFrom }: DesiredResource, block: DesiredState[], unmatched: Map<string, DesiredState>): void {
    const [first] = block;
    if (!first || first.lookup || !block.every((it) => unmatched.has(it.name))) return;
    const message = `${name} cannot be moved from ${movedFrom}, as the stack has other keys, such as ${first.name}. Give moved_from the key or, to delete them all, drop moved_from`;
    this.#problems.push({ code: 'invalid', message });
  }

  #want(
    { movedFrom: _, renames: __, dependencies, ...wanted }: DesiredResource,
    previous: DesiredState | undefined,
    allowDelete: boolean | undefined,
    earlier: string[],
  ): void {
    // Another kind under the same name is another resource, with a record of its own.
    const kept = previous?.kind === wanted.kind && !previous.lookup === !wanted.lookup ? previous : undefined;
    if (!kept && previous?.action === 'apply') this.#remove(previous, 'delete');
    const logicalId = kept?.logicalId ?? this.#freeLogicalId(wanted.name);
    this.#byLogicalId.set(logicalId, {
      ...wanted,
      logicalId,
      action: 'apply',
      protect: wanted.protect ?? kept?.protect,
      dependencies: dependencies.map((name) => ({ name, logicalId: name, revision: 0 })),
      allowDelete,
      scope: this.#scope,
      formerNames: kept ? undefined : this.#formerNames(earlier),
      fresh: this.#terms.fresh,
      ...boundPart(wanted, this.#terms.binding),
      ...this.#stamp,
    });
  }

  /** What was a single resource becomes the first instance, and no other. */
  #formerNames(earlier: string[]): string[] | undefined {
    const names = earlier.filter((name) => !this.#inherited.has(name));
    for (const name of names) this.#inherited.add(name);
    return names.length > 0 ? names.map((name) => logicalIdFor(this.#stack, name)) : undefined;
  }

  #remove(desired: DesiredState, action: 'delete' | 'forget', byId?: boolean): void {
    const { name, logicalId, kind, cloud, lookup, timeouts } = desired;
    if (desired.protect && !lookup && action === 'delete')
      this.#problems.push({ code: 'protected', message: whyProtected(name, this.#manifest) });
    if (desired.action === 'apply') this.removed.add(logicalId);
    const left = { name, logicalId, kind, cloud, lookup, timeouts, spec: {}, dependencies: [], scope: this.#scope };
    this.#byLogicalId.set(logicalId, { ...left, action, byId, unattended: this.#unattended, ...this.#stamp });
  }

  #touch(desired: DesiredState, changes: Partial<DesiredState> = {}): void {
    const afresh = { allowDelete: undefined, detach: undefined, unattended: this.#unattended };
    this.#byLogicalId.set(desired.logicalId, {
      ...desired,
      ...afresh,
      scope: this.#scope ?? desired.scope,
      ...this.#stamp,
      ...changes,
    });
  }

  #removeLinksTo(desired: DesiredState): void {
    // A link that only waits for it joins other resources, and must stay.
    const refersToIt = ({ spec }: DesiredState): boolean =>
      partsOf(spec).some((part) => isOutput(part) && part.resource === desired.name);
    const links = this.#dependentsOf(desired, false).filter((it) => !it.lookup && this.#isLink(it) && refersToIt(it));
    for (const link of links) this.#remove(link, 'delete');
    for (const link of links) this.#refuseIfNeeded(link);
  }

  #refuseIfNeeded(desired: DesiredState): void {
    const names = this.#dependentsOf(desired, false).map(({ name }) => name);
    if (names.length === 0) return;
    const message = `${desired.name} is needed by ${names.slice(0, 5).join(', ')}. Change or remove that first`;
    this.#problems.push({ code: 'in_use', message });
  }

  #refuseIfNeverHeld(name: string): void {
    if (!ifManaged(this.#kinds.get(name))?.holders) refuse('unsupported', `${name} is never attached to anything`);
  }

  #dependentsOf({ name, action }: Pick<DesiredState, 'name' | 'action'>, transitive: boolean): DesiredState[] {
    return dependentsAmong(this.#live().values())(action === 'apply' ? instanceAddresses(name) : [], transitive);
  }

  #isLink({ kind }: { kind: string }): boolean {
    return ifManaged(this.#kinds.get(kind))?.link === true;
  }

  #freeLogicalId(name: string): string {
    const logicalId = logicalIdFor(this.#stack, name);
    return this.#byLogicalId.has(logicalId) ? `${logicalId}~r${this.#stamp.revision}` : logicalId;
  }

  #live(): Map<string, DesiredState> {
    const live = [...this.#byLogicalId.values()].filter(({ action }) => action === 'apply');
    return new Map(live.map((desired) => [desired.name, desired]));
  }

  #leaving(): DesiredState[] {
    return [...this.#byLogicalId.values()].filter((desired) => desired.action !== 'apply');
  }

  #leavingNamed(name: string): DesiredState | undefined {
    return this.#leaving().findLast((desired) => desired.name === name);
  }
}

function whyProtected(name: string, manifest: Manifest | undefined): string {
  const lift = `it with${isAddress(name) ? 'out prevent_destroy' : ' "protect: false"'} first`;
  if (!manifest) return `${name} is protected. Apply ${lift}`;
  const { source, movedFrom } = wordsFor(manifest.resources[0]?.name ?? name);
  const rename = `If it is there under another name, give that ${movedFrom(name)}`;
  return `${name} is protected, and the ${source} lacks it. ${rename}. To delete it, apply ${lift}`;
}
