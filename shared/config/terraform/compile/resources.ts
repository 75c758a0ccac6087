// Makes a desired resource of each instance of a block.

import { LIMITS, lazily } from '../../../base/index.ts';
import { type Condition, type DesiredResource, groupName, SMALL_BLOCK } from '../../../engine/index.ts';
import { inputValue } from '../../../language/evaluate/residual.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { isPoisoned } from '../../../language/values/inspect.ts';
import { object, unknown } from '../../../language/values/make.ts';
import type { Value } from '../../../language/values/value.ts';
import { given } from '../../compiled/write.ts';
import { scheduleInSpec } from '../../snapshots.ts';
import { showKey } from '../module/address.ts';
import type { Path } from '../resource-types/type.ts';
import { argumentsOf } from './arguments.ts';
import type { Block } from './block.ts';
import type { CompiledResource } from './compilation.ts';
import { pendingAmong, readBy } from './conditions.ts';
import { dependenciesOf } from './dependencies.ts';
import { collected, expand } from './expansion.ts';
import { DEFERRED, type Expansion, type Key, type Need, type ResourceInstance } from './instance.ts';
import { isProtected, timeoutsIn, timeoutsOf, triggersOf } from './lifecycle.ts';
import { isLocalFile, readLocalFile } from './local-files.ts';
import { noteDestroyWork, noteLocalWork } from './local-work.ts';
import { needsOf, resourcesReadBy, union } from './needs.ts';
import { attemptAt } from './placed.ts';
import { providerFor } from './providers.ts';
import { type Site, withVariables } from './scope.ts';
import { loweredSpec, MISSING } from './stored.ts';
import { withUpload } from './uploads.ts';

export function expandBlock(site: Site, block: Block): void {
  const { compilation, instance } = site;
  const { resource, typed } = block;
  const address = instance.prefix + block.name;
  const expansion = expand(site, resource, needsOf(site, block.shared));
  if (compilation.resources.size + expansion.repeats.length > LIMITS.resourcesInStack)
    compilation.diagnostics.stop(resource.range, `A stack holds at most ${LIMITS.resourcesInStack} resources`);
  if (expansion.repeats.length > 0) refuseWhatPawlLacks(site, block);
  if (typeof typed !== 'string') noteDestroyWork(site, block, typed.type);

  const byKey = new Map<Key | undefined, ResourceInstance>();
  const made: CompiledResource[] = [];
  for (const repeat of expansion.repeats) {
    const name = address + showKey(repeat.key);
    const own = { ...site, repeat, isStandIn: !expansion.isKnown };
    const compiled = typeof typed === 'string' ? undefined : compileInstance(own, name, block, typed, expansion.needs);
    byKey.set(repeat.key, { name, value: compiled?.value ?? unknown });
    if (compiled) made.push(compiled.resource);
  }
  // A block waits whole, so that the rest may refer to all of its instances or to none.
  const isDeferred = expansion.needs.has(DEFERRED) || made.length < byKey.size || made.some((it) => it.isDeferred);
  for (const it of made) compilation.resources.set(it.desired.name, { ...it, isDeferred });
  if (isDeferred && byKey.size > 0 && !instance.isStandIn) compilation.deferred.push(address);

  const names = byKey.size > SMALL_BLOCK ? [groupName(address)] : made.map(({ desired }) => desired.name);
  const needs = byKey.size > 0 ? new Set<Need>(isDeferred ? [DEFERRED] : names) : needsOfEmpty(site, block, expansion);
  const values = (): [Key | undefined, Value][] => Array.from(byKey, ([key, { value }]) => [key, value()]);
  const value = lazily(() => collected(expansion, values()));
  instance.resources.set(block.name, { expansion, byKey, value, needs: () => needs });
}

/** Terraform's order runs through a block that has no instance, from all that its arguments name. */
function needsOfEmpty(site: Site, { references }: Block, expansion: Expansion): ReadonlySet<Need> {
  const named = [...needsOf(site, references)].filter((need) => typeof need === 'string');
  return union(site.compilation, [expansion.needs, named]);
}

function refuseWhatPawlLacks({ compilation }: Site, { resource, name, typed, provisioning }: Block): void {
  const { diagnostics, skipsProvisioners } = compilation;
  if (typeof typed === 'string') diagnostics.error(resource.range, `${name}: ${typed}`, 'unsupported');
  for (const { type, range } of skipsProvisioners ? resource.provisioners : [])
    diagnostics.warn(range, `This ${type} provisioner is skipped`);
  for (const { range, message } of provisioning.refusals)
    diagnostics.error(range, `${message}. To go on without provisioners, pass --skip-provisioners`, 'unsupported');
}

function compileInstance(
  site: Site,
  name: string,
  { resource, references, triggers, provisioning }: Block,
  { type, layout, ignored }: Exclude<Block['typed'], string>,
  shared: ReadonlySet<Need>,
): { resource: CompiledResource; value(): Value } {
  const { compilation, instance, repeat } = site;
  const { diagnostics } = compilation;
  const fail = (range: Range, message: string): void => diagnostics.error(range, `${name}: ${message}`);
  const before = diagnostics.count;
  const preconditions = pendingAmong(site, resource.preconditions, fail);
  // A precondition is there to say what is wrong before the arguments fail less clearly.
  const argumentSite = diagnostics.count > before ? { ...site, isStandIn: true } : site;
  const provider = providerFor(site, resource);
  const written = argumentsOf(argumentSite, layout, provider.settings?.defaultsFor(type));
  const { rangeOf } = written;
  const config = object([...written.config.entries].filter(([argument]) => argument !== 'timeouts'));
  const refuse = (path: Path, message: string): void => fail(rangeOf(path), message);
  const beforeSpec = diagnostics.count;
  const made = written.isWhole ? attemptAt(compilation, resource.range, () => type.specOf(config, refuse)) : undefined;
  // The kind would tell the same mistake again in its own words.
  const asked = diagnostics.count > beforeSpec ? undefined : made;
  const ownNeeds = [needsOf(site, references, asked ? [asked] : []), needsOf(site, provisioning.references)];
  const needs = [...union(compilation, [shared, provider.needs, ...ownNeeds])];
  const readsFile = type.lookup !== undefined && isLocalFile(site, type);
  const file = readsFile && asked ? readLocalFile(site, type, asked, needs, rangeOf(['filename'])) : undefined;
  const { upload } = type;
  const whole = upload && asked ? withUpload(site, upload, config, asked, needs, rangeOf([upload.argument])) : asked;
  const spec = readsFile ? file?.spec : whole;
  const output = (...path: Path): Value => inputValue({ resource: name, path });
  const attributes = (): Value => {
    // With blocks left out, an expression that reads them would seem mistaken.
    if (!written.isWhole) return unknown();
    if (readsFile) return file?.attributes ?? unknown();
    const own = type.attributesOf(config, output, ignored.paths);
    const hasTimeouts = !type.lookup && !type.kind.startsWith('builtin.');
    return hasTimeouts ? object([...own.entries, ['timeouts', timeoutsIn(written)]]) : own;
  };
  const value = lazily(() => attemptAt(compilation, resource.range, attributes) ?? unknown());
  const hasPostconditions = resource.postconditions.length > 0;
  const postconditions = hasPostconditions
    ? pendingAmong(withVariables(site, { self: value() }), resource.postconditions, fail)
    : [];

  const guards = [...preconditions, ...needs.filter((need): need is Condition => typeof need === 'object')];
  const replaceTriggers = triggersOf(site, triggers);
  const read = [...resourcesReadBy(spec ? [spec] : []), ...readBy([...guards, ...postconditions])];
  const direct = read.concat(replaceTriggers?.map((trigger) => trigger.resource) ?? []);
  const isManaged = resource.mode === 'managed';
  const leftAlone = isManaged && spec ? type.fieldsLeftAlone(config) : [];
  const ignoredFields = [...new Set([...(ignored.ignoreChanges ?? []), ...leftAlone])];
  const stored = spec ? loweredSpec(site, spec, resource.range) : MISSING;
  const isDeferred = !spec || isPoisoned(spec) || needs.includes(DEFERRED);
  const isStandIn = site.isStandIn || instance.isStandIn;
  const scheduled = isManaged && !isDeferred && !isStandIn ? compilation.kinds.get(type.kind) : undefined;
  const desired: DesiredResource = given({
    name,
    kind: type.kind,
    cloud: provider.settings?.cloud,
    spec: stored,
    lookup: type.lookup,
    dependencies: dependenciesOf(site, name, needs, direct, resource.range),
    protect: isManaged ? isProtected(site, resource) : undefined,
    timeouts: timeoutsOf(site, written),
    snapshots: scheduleInSpec(scheduled, stored, (path, message) => refuse(type.argumentOf([...path]), message)),
    ignoreChanges: ignoredFields.length > 0 ? ignoredFields : undefined,
    ignoreParts: ignored.ignoreParts,
    createFirst: resource.createBeforeDestroy || undefined,
    replaceTriggers,
    preconditions: guards.length > 0 ? guards : undefined,
    postconditions: postconditions.length > 0 ? postconditions : undefined,
    optional: resource.check === undefined ? undefined : true,
    local: isManaged ? noteLocalWork(site, name, provisioning, { type, spec, value }) : undefined,
  });
  const { mode, type: typeName } = resource;
  const address = { modules: instance.path, resource: { mode, type: typeName, name: resource.name, key: repeat?.key } };
  return { resource: { address, desired, type, config, rangeOf, isDeferred, isStandIn }, value };
}
