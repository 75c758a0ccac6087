import type { Reference } from '../../../../sdk/index.ts';
import { RESERVED } from '../support/marks.ts';
import { asList } from '../support/rules.ts';

// A port has one list of security groups, which does not say who added each. So an association notes each group that
// it adds in a tag on the port, and the port and its server leave those groups alone.

type Tagged = { id: string; tags?: unknown };

const PREFIX = `${RESERVED}sg.`;

/** What stands for the association in its id, if it was imported. */
export const IMPORTED = 'imported';

export const groupTag = (owner: string, group: string): string => `${PREFIX}${owner}.${group}`;

export const withoutGroupTags = (tags: unknown): string[] => asList(tags).filter((tag) => !tag.startsWith(PREFIX));

export function groupTagsOn({ tags }: Tagged): { owner: string; group: string }[] {
  return asList(tags).flatMap((tag) => {
    const [owner, group] = tag.startsWith(PREFIX) ? tag.slice(PREFIX.length).split('.') : [];
    return owner && group ? [{ owner, group }] : [];
  });
}

export const isAssociated = (port: Tagged, id: string): boolean => groupTagsOn(port).some(({ group }) => group === id);

/** Those that may have put a group on the port. */
export function groupAssociationsOn(port: Tagged, id: string): Reference[] {
  const owners = groupTagsOn(port).flatMap(({ owner, group }) => (group === id ? owner : []));
  return [...owners, IMPORTED].map((owner) => ({
    kind: 'openstack.port_security_group_association',
    id: `${port.id}/${owner}`,
  }));
}
