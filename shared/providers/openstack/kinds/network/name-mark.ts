import type { Managed, Observed } from '../../../../sdk/index.ts';
import { type Field, type Item, inText } from '../rest/index.ts';
import { nameRule } from '../support/rules.ts';
import { together } from '../support/sharing.ts';

// For a kind that has no description, no tags and no natural key. The mark is in its name for the create alone, where
// it serves as the key. Once the id is stored, the name is a difference, and the update takes the mark out.

const inName = inText('name');

const hasToken = ({ raw }: Observed<Item>, token: string): boolean => inName.split(raw.name).mark?.token === token;

export const markedName: Field<unknown> = {
  ...nameRule,
  isStandIn: (observed, { mark }) => hasToken(observed, mark.token),
};

/** Of a BGP VPN, only an administrator is shown it. */
export const ownerOf = (raw: Item): string | undefined => (raw.project_id ?? raw.tenant_id) as string | undefined;

/** `members` are declared with an empty key, and with `markedName` as the rule for their name. */
export function withMarkInName<Spec extends { name?: string; project_id?: string }>(
  members: Managed<Spec, Item>,
): Managed<Spec, Item> {
  return {
    ...members,
    async create(context, spec) {
      const name = String(inName.join((spec.name ?? context.defaultName).slice(0, 200), context.mark));
      return members.create(context, { ...spec, name });
    },
    async namesakes(context, { name = context.defaultName, project_id }) {
      const { project } = context.place;
      const all = await together(context, members.name, () => members.find(context, {}));
      return all.filter(({ raw }) => raw.name === name && (ownerOf(raw) ?? project) === (project_id ?? project));
    },
    async find(context, spec) {
      return (await members.find(context, spec)).filter((observed) => hasToken(observed, context.mark.token));
    },
  };
}
