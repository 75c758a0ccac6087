// What projects, users and roles have in common.

import { ProviderError } from '../../../../base/index.ts';
import { type Context, defineKind, type Managed } from '../../../../sdk/index.ts';
import { type Field, type Item, restMembers } from '../rest/index.ts';
import { nameTaken, onlyMarked } from '../support/owning.ts';
import { id } from '../support/schemas.ts';

export const domainId = id().optional().describe('The domain. By default, the one that Keystone picks.');
export const domainFilter = id().optional().describe('The domain.');

type Named = { name?: string; domain_id?: string };

/** A collection in which a name is unique within a domain, and of which cleanup sees only what Pawl made. */
export function directoryKind<Spec extends Named>(declared: Parameters<typeof restMembers<Spec, Item>>[0]): Managed {
  const members: Managed<Spec, Item> = restMembers<Spec, Item>({
    ...declared,
    within: ['name', 'domain_id'],
    async refused(error, { action, context, spec, observed }) {
      if (error.status !== 409 || action === 'delete') return undefined;
      const filters = { name: spec.name ?? context.defaultName, domain_id: spec.domain_id };
      const named = (await members.lookup?.find(context, filters)) ?? [];
      const rivals = named.filter((it) => it.id !== observed?.id);
      // Keystone may ignore letter case, where the lookup does not.
      if (rivals.length === 0 && spec.name !== undefined) return error.as('already_exists', 'final');
      return nameTaken(error, context, declared.name, rivals.find(({ mark }) => mark) ?? rivals[0]);
    },
  });
  const list: typeof members.list = (context) => onlyMarked(members.lookup?.find(context, {}) ?? Promise.resolve([]));
  return defineKind({ ...members, list, coexists: (changed) => changed.includes('domain_id') });
}

/** Switching off the project or the user of the login could not be undone with it. */
export function enabledField(idInUse: (context: Context) => Promise<string | undefined>): Field<unknown> {
  return {
    inPlace: true,
    cleared: true,
    async send({ to }, { context, observed }) {
      if (to === false && observed && observed.id === (await idInUse(context)))
        throw new ProviderError('invalid', `Switching ${observed.id} off would lock Pawl out. Log in another way`);
      return { enabled: to };
    },
  };
}
