// Gives a plan's changes what a person needs to compare the two sides of each field.

import { canonical, isExpression, isObject, type Json } from '../../base/index.ts';
import { ifManaged } from '../../sdk/index.ts';
import { masked } from '../model/hidden.ts';
import type { ResourceRecord } from '../model/records.ts';
import { formerTextOf } from '../resource/long-texts.ts';
import { isConcealed, isDigest } from '../resource/spec.ts';
import type { Findings } from './findings.ts';
import type { FieldChange, PlannedChange } from './plan.ts';

/** Past this, a plan has only the digests of its long texts. */
const TEXT_BYTES = 16 * 2 ** 20;

export function reviewable({ runtime, proposal, longTexts }: Findings, changes: PlannedChange[]): PlannedChange[] {
  const wanted = proposal.desiredStates.filter(({ action }) => action === 'apply');
  const records = new Map(wanted.map(({ name, logicalId }) => [name, proposal.records.get(logicalId)]));
  let room = TEXT_BYTES;
  const ifRoom = (text: Json | undefined): Json | undefined => {
    if (text === undefined || room < 0) return undefined;
    room -= JSON.stringify(text).length;
    return room < 0 ? undefined : masked(text);
  };
  const withTexts = (change: FieldChange, record: ResourceRecord | undefined): FieldChange => {
    const { field, from, to } = change;
    // What has become a secret may have been written out until now.
    const mayShow = record && isDigest(from) && (from.secret || !isConcealed(to));
    const former = mayShow && room >= 0 ? formerTextOf(record, field, from.$digest) : undefined;
    const [before, after] = [ifRoom(former), ifRoom(isDigest(to) ? longTexts.get(to.$digest) : undefined)];
    return { ...change, ...(before !== undefined && { from: before }), ...(after !== undefined && { to: after }) };
  };
  return changes.map((change) => {
    const record = records.get(change.resource);
    const rules = ifManaged(runtime.kinds.get(change.kind))?.fields;
    const fields = change.fields.map((it) =>
      withoutOthers(withTexts(it, record), record?.current?.applied[it.field], rules?.[it.field]?.merges),
    );
    return { ...change, fields };
  });
}

/** The cloud shows more of a map or a block than a spec names, and that is not about to be removed. */
function withoutOthers(change: FieldChange, previous: Json = null, merges = false): FieldChange {
  const { from, to = null } = change;
  if (merges && Array.isArray(from) && Array.isArray(to)) {
    const own = new Set([previous, to].flat().map(canonical));
    return { ...change, from: from.filter((entry) => own.has(canonical(entry))) };
  }
  if (typeof to !== 'object' || to === null || isExpression(to)) return change;
  const named = new Set(keysIn([previous, to]));
  const unmanaged = [...new Set(keysIn(from))].filter((key) => !named.has(key));
  return unmanaged.length > 0 ? { ...change, unmanaged } : change;
}

function keysIn(value: Json | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(keysIn);
  if (!isObject(value) || isExpression(value) || isDigest(value)) return [];
  return Object.entries(value).flatMap(([key, item]) => (item === undefined ? [] : [key, ...keysIn(item)]));
}
