// What keeps a plan from making a second stack, from leaving half of one, and from splitting one between projects.

import type { Managed } from '../../sdk/index.ts';
import { wordsFor } from '../model/names.ts';
import { instancesOf } from '../model/records.ts';
import { homesOf, splitBy } from '../resource/homes.ts';
import {
  ifUnknown,
  listKey,
  type Marked,
  madeByAnother,
  marksOfStack,
  occasionOf,
  takenOver,
} from '../resource/marks.ts';
import { plainFields } from '../resource/spec.ts';
import { managedKind } from '../runtime/context.ts';
import { nameHash } from '../runtime/identity.ts';
import type { Creation, Findings } from './findings.ts';

/** Refuses what the marks on the cloud's resources speak against, though none bears the name of a new resource. */
export async function checkUnknown(findings: Findings): Promise<void> {
  const { records, stack } = findings.proposal;
  const creations = [...findings.creations.values()];
  checkProjects(findings);
  const isNew = ![...records.values()].some(({ current }) => current && current.source !== 'lookup');
  const planned = new Set([...findings.changes.values()].map(({ id }) => id));
  const lists = new Map(creations.map((it) => [listKey(it.kind, it.context, plainFields(it.desired.spec)), it]));

  const check = async ({ desired, kind, context }: Creation): Promise<void> => {
    if (desired.fresh) return;
    const isOwn = ({ mark }: Marked): boolean => mark.installation === context.mark.installation;
    const index = await marksOfStack(kind, context, occasionOf(desired), plainFields(desired.spec));
    for (const marked of [...index.values()].flat()) {
      const { id, mark } = marked;
      const isKnown = planned.has(id) || records.get(mark.resource ?? '')?.current?.id === id;
      if (mark.stack !== stack || isKnown || !(isOwn(marked) || isNew)) continue;
      if (!(await ifUnknown(findings.runtime, kind, context, marked))) continue;
      const name = mark.resource ? `, as ${mark.resource},` : '';
      const message = `${kind.name} ${id} was made for this stack${name} and the store does not know of it. If ${desired.name} is that one, give it ${wordsFor(desired.name).importing(id)}. If not, ${wayOut(kind, marked)}, or apply with --fresh`;
      return findings.refuse(
        desired,
        isOwn(marked) ? { code: 'already_exists', message } : madeByAnother(stack, desired.name, marked).problem,
      );
    }
  };
  await Promise.all([...lists.values()].map((it) => findings.noting(it.desired.name, () => check(it))));
}

/** A destroy that left what an older store never heard of would end in success, and in a leak. */
export async function checkLeftOut(findings: Findings): Promise<void> {
  const { runtime, proposal } = findings;
  const listed = [...findings.deletions.values()].map(({ desired, instance }) => ({
    desired,
    kind: managedKind(runtime, instance.kind),
    context: findings.context(desired, instance.place),
    spec: plainFields(instance.applied),
  }));
  const lists = new Map(listed.map((it) => [listKey(it.kind, it.context, it.spec), it]));
  const known = new Map([...proposal.records.values()].flatMap(instancesOf).map((it) => [it.id, it]));
  const names = new Set(proposal.desiredStates.map(({ logicalId }) => nameHash(proposal.stack, logicalId)));

  const check = async ({ desired, kind, context, spec }: (typeof listed)[number]): Promise<void> => {
    for (const [hash, marks] of await marksOfStack(kind, context, occasionOf(desired), spec)) {
      for (const marked of marks) {
        const { id, mark } = marked;
        const held = known.get(id);
        const lost = held && takenOver(held, mark, context.mark);
        if (lost) return findings.refuse(desired, lost);
        const isOwn =
          mark.installation === context.mark.installation && (mark.stack === proposal.stack || names.has(hash));
        if (!isOwn || known.has(id) || !(await ifUnknown(runtime, kind, context, marked))) continue;
        const message = `${kind.name} ${id} was made for this stack, and the store does not know of it. First ${wayOut(kind, marked)}, and then destroy the stack`;
        findings.refuse(desired, { code: 'store', message });
      }
    }
  };
  await Promise.all([...lists.values()].map((it) => findings.noting(it.desired.name, () => check(it))));
}

function wayOut({ name }: Managed, { id, isElsewhere }: Marked): string {
  return isElsewhere ? `remove it with "pawl delete ${name} ${id}"` : 'adopt it with "pawl sweep --adopt"';
}

/** It goes by the request's binding where there is one, as this worker may be unable to reach that project. */
function checkProjects(findings: Findings): void {
  const { desiredStates, before, records, revision } = findings.proposal;
  const homes = homesOf([...records.values()], desiredStates, before);
  for (const desired of desiredStates.filter((it) => it.revision === revision)) {
    const { current, place: last } = records.get(desired.logicalId) ?? {};
    const place =
      current || last ? undefined : (findings.creations.get(desired.logicalId)?.context.place ?? desired.place);
    const split = place && splitBy(place, desired, homes);
    if (split) findings.refuse(desired, split);
  }
}
