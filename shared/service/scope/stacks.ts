import { quote } from '../../config/manifest/problems.ts';
import { STACK_KIND } from '../../sdk/index.ts';
import { isListed, wayOut } from './limits.ts';
import type { Provider, Rule } from './rules.ts';

/** An entry must say that it means a stack, as one for a network may have the same name. */
const readable: Rule = ({ limits: { prefix, shared } }, { value }) => {
  const [name, entries] = [String(value), shared.filter((entry) => entry.startsWith(`${STACK_KIND}:`))];
  if (name.startsWith(prefix) || isListed(entries, `${STACK_KIND}:${name}`)) return undefined;
  return `The stack ${quote(name)} is not this token's, and is not shared with it. ${wayOut('shared', `${STACK_KIND}:${name}`)}`;
};

export const STACKS: Provider = {
  everywhere: { plain: '', rules: { name: readable } },
  lookupPlace: ['name'],
  isInReach: () => false,
  kinds: { stack: {} },
};
