// What a request names as something to keep or to build on. No request may delete any of that.

import { groupBy, isExpression, isObject, isUuid, type Json, type JsonObject } from '../../base/index.ts';
import { ifManaged, type Reference } from '../../sdk/index.ts';
import { groupName } from '../model/groups.ts';
import { wordsFor } from '../model/names.ts';
import type { Runtime } from '../model/ports.ts';
import type { DesiredState } from '../model/records.ts';
import { Keyring } from '../resource/keyring.ts';
import type { Deletion, Findings } from './findings.ts';

/** How a desired state names a resource. */
export interface Kept {
  id: string;
  desired: DesiredState;
  how: string;
  /** An argument that stays as it is may only say where the resource came from. It counts if this resource holds it. */
  holder?: string;
  isByName?: boolean;
}

/** A text in a spec, which may be an id or a name. */
interface Mention extends Omit<Kept, 'id'> {
  text: string;
  /** Such as `boot_disk.source`. */
  path: string;
}

/** A resource that would go, the delete that takes it, and the field that names it if that is not `name`. */
export type Leaving = [Reference, Deletion, field?: string];

const FREE_TEXT = ['name', 'description', 'metadata', 'labels', 'properties', 'tags', 'user_data'];
const lastPart = (text: string): string => text.slice(text.lastIndexOf('/') + 1);

export function textsIn(value: Json | undefined, path: string): { text: string; path: string }[] {
  if (typeof value === 'string') return [{ text: value, path }];
  if (Array.isArray(value)) return value.flatMap((item) => textsIn(item, path));
  if (!isObject(value) || isExpression(value)) return [];
  return Object.entries(value).flatMap(([key, item]) => textsIn(item, `${path}.${key}`));
}

const appliedBy = ({ proposal }: Findings): DesiredState[] =>
  proposal.desiredStates.filter(({ action }) => action === 'apply');

/** The ids in a spec, and the texts that are where a kind may be named. */
export function idsAndNamesIn(kinds: Runtime['kinds'], spec: JsonObject): string[] {
  const paths = new Set([...kinds.values()].flatMap((kind) => ifManaged(kind)?.namedBy ?? []));
  return Object.entries(spec)
    .filter(([field]) => !FREE_TEXT.includes(field))
    .flatMap(([field, value]) => textsIn(value, field))
    .flatMap(({ text, path }) => (isUuid(text) || paths.has(path) ? text : []));
}

/** An id or a name may be sensitive. */
function openerFor({ runtime, proposal }: Findings): (fields: JsonObject) => JsonObject {
  const keyring = new Keyring(runtime, proposal.stack);
  return (fields) => keyring.openIfAble(fields);
}

export function mentionsIn(findings: Findings): Mention[] {
  const open = openerFor(findings);
  return appliedBy(findings).flatMap((desired) => {
    const change = findings.changes.get(desired.logicalId);
    const id = findings.proposal.records.get(desired.logicalId)?.current?.id ?? '';
    // A successor is made from the whole spec.
    const isChanged = (name: string): boolean =>
      change?.action === 'replace' || !!change?.fields.some(({ field }) => field === name);
    const spec = open(desired.spec);
    return Object.keys(spec)
      .filter((field) => !FREE_TEXT.includes(field))
      .flatMap((field) => {
        const named = { desired, how: `names it in ${field}`, holder: isChanged(field) ? undefined : id };
        return textsIn(spec[field], field).map((text) => ({ ...text, ...named }));
      });
  });
}

export function keptById(findings: Findings, mentions: Mention[]): Kept[] {
  return [
    ...mentions.filter(({ text }) => isUuid(text)).map((mention) => ({ ...mention, id: mention.text })),
    ...appliedBy(findings).flatMap((desired) =>
      desired.import ? { id: desired.import, desired, how: 'imports it' } : [],
    ),
    ...[...findings.lookedUp].map(([desired, id]) => ({ id, desired, how: 'looks it up' })),
  ];
}

/** Those of the resources that would go which a spec names by a name or a path. */
export function keptByName(findings: Findings, mentions: Mention[], leaving: Leaving[]): Kept[] {
  const byName = groupBy(mentions, ({ text }) => lastPart(text));
  const fields = [...new Set(leaving.map(([, , field = 'name']) => field))];
  const open = openerFor(findings);
  const fieldOf = (object: JsonObject, field: string): Json | undefined => open({ it: object[field] }).it;
  const heirs = new Map(
    appliedBy(findings).flatMap((it) => fields.map((field) => [`${it.kind} ${field} ${fieldOf(it.spec, field)}`, it])),
  );
  return leaving.flatMap(([{ kind, id }, { desired, instance, order }, field = 'name']) => {
    const { namedBy = [], holdsData } = ifManaged(findings.runtime.kinds.get(kind)) ?? {};
    const name = String((instance.id === id && fieldOf(instance.outputs, field)) || lastPart(id));
    // The name may pass to a new resource. Where data is at stake, it means that one only to those who wait for it.
    const keepsName = order && fieldOf(desired.spec, field) === instance.applied[field];
    const heir = heirs.get(`${kind} ${field} ${name}`) ?? (keepsName ? desired : undefined);
    const meansHeir = ({ dependencies }: DesiredState): boolean =>
      !!heir && (!holdsData || dependencies.some(({ logicalId }) => logicalId === heir.logicalId));
    const parts = [...id.split('/'), field, name, instance.place.project, instance.place.region];
    const means = ({ text, desired: { kind: user, cloud, spec, logicalId } }: Mention): boolean => {
      if (user.split('.')[0] !== kind.split('.')[0]) return false;
      if (id.includes('/') && `/${text}`.endsWith(`/${id}`)) return true;
      // A short form is completed from the spec's own place. A zone only says where to look for what has one.
      const place = findings.creations.get(logicalId)?.context.place;
      const zone = spec.zone ?? (text === name ? place?.zone : undefined);
      const where = [spec.project, spec.region, id.includes('/zones/') ? zone : undefined];
      const said = [...(text === name ? [] : text.replace(/^\w+:\/\//, '').split('/')), ...where];
      return cloud === desired.cloud && said.every((part) => typeof part !== 'string' || parts.includes(part));
    };
    const named = byName.get(lastPart(name)) ?? [];
    return named
      .filter((it) => namedBy.includes(it.path) && !it.desired.lookup && means(it) && !meansHeir(it.desired))
      .map((it) => ({ ...it, id, isByName: true }));
  });
}

export function refuseContradictions(findings: Findings, kept: Kept[], leaving: Map<string, Deletion>): void {
  for (const { id, desired, how, isByName } of kept) {
    const deletion = leaving.get(id);
    if (!deletion || deletion.isUncertain) continue;
    const { desired: doomed, instance, order } = deletion;
    const isItself = instance.id === id;
    // A resource may be replaced after its import, and a lookup that waits for a replacement finds the successor.
    if (isItself && doomed === desired) continue;
    const isAwaited = desired.dependencies.some(
      ({ name, logicalId }) => logicalId === doomed.logicalId || name === groupName(doomed.name),
    );
    if (order && desired.lookup && isAwaited) continue;
    // Two projects or kinds may each have something of one name.
    if (isItself && !isUuid(id) && !isByName && (desired.kind !== instance.kind || desired.cloud !== doomed.cloud))
      continue;
    const fate = isItself
      ? `${order ? 'replaces' : 'deletes'} ${doomed.name}, which is`
      : `deletes ${doomed.name}, and with it`;
    const advice =
      desired.import === id && isItself && !order
        ? `To keep it under a new name, use ${wordsFor(desired.name).movedFrom(doomed.name)} on a name that the stack does not have yet`
        : `Keep ${doomed.name} as it is, or let go of it first with "pawl forget"`;
    findings.refuse(desired, {
      code: 'invalid',
      message: `The request ${fate} ${id}, while ${desired.name} ${how}. ${advice}`,
    });
  }
}
