import { refuse, ValidationError } from '../../base/index.ts';
import { withTerms } from '../../service/index.ts';
import { type Asking, type Command, checked, oneWord, reviewed, toConfirm } from '../command.ts';
import type { ChatEvent, Decision } from '../records.ts';
import { md, showSpan } from '../reply.ts';
import { fillTemplate } from '../templates.ts';
import { durationOf, splitPairs, withUnits } from '../words.ts';
import { findStack } from './find.ts';

/** Applies at once, unless something would be deleted, replaced or expire sooner. An expected failure stops it. */
export async function applying(asking: Asking, { type, data }: ChatEvent): Promise<Decision> {
  const allowing = { type, data: { ...data, allow_delete: true } };
  const review = await reviewed(asking, allowing);
  const { plan, terms, sooner_ttl_ms: ttlMs } = review;
  if (plan.problems.length > 0) throw new ValidationError(plan.problems.map((it) => ({ ...it, field: it.resource })));
  const follow = type === 'pawl.stack.apply' ? { stack: plan.stack, revision: plan.revision + 1 } : undefined;
  const deletes = plan.changes.some(
    ({ action, disruption }) => action === 'delete' || action === 'replace' || disruption === 'rebuild',
  );
  const sooner =
    ttlMs && `${md`Stack ${plan.stack}`} would be destroyed in ${showSpan(ttlMs)}, which is sooner than it is now due.`;
  if (!deletes && !sooner) return { event: withTerms({ type, data }, terms), follow };
  const loss = deletes ? md`This would delete or replace resources of stack ${plan.stack}:` : '';
  const title = [sooner, loss].filter(Boolean).join(' ');
  return { ...toConfirm(asking, title, review, deletes ? allowing : { type, data }), follow };
}

export async function destroying(asking: Asking, stack: string): Promise<Decision> {
  const event = { type: 'pawl.stack.destroy', data: { stack } };
  return toConfirm(asking, md`This would destroy stack ${stack}.`, await reviewed(asking, event), event);
}

export const up: Command = {
  usage: 'TEMPLATE [NAME=VALUE …]',
  about: 'Make or change a stack from a template',
  aliases: ['apply'],
  touches: 'change',
  read(words) {
    const { plain, pairs } = splitPairs(withUnits(words));
    const [template] = plain;
    if (template === undefined || plain.length > 1) return undefined;
    return async (asking) =>
      applying(asking, { type: 'pawl.stack.apply', data: await fillTemplate(asking.runtime, template, pairs) });
  },
};

export const extend: Command = {
  usage: 'STACK DURATION',
  about: "Put off a stack's expiry",
  touches: 'change',
  read([typed, ...rest]) {
    const asked = rest.join(' ').replace(/^(by |for |ttl=)/i, '');
    if (typed === undefined || !asked) return undefined;
    const ttl = durationOf(asked);
    return async (asking) => {
      const { stack } = await findStack(asking, typed);
      return { event: await checked(asking, { type: 'pawl.stack.extend', data: { stack, by: ttl } }) };
    };
  },
};

export const destroy: Command = {
  usage: 'STACK',
  about: 'Remove a stack, once confirmed',
  aliases: ['down'],
  touches: 'change',
  read: oneWord(async (asking, typed) => {
    const { stack, phase } = await findStack(asking, typed);
    if (phase === 'destroyed') refuse('not_found', `Stack ${stack} is destroyed already`);
    return destroying(asking, stack);
  }),
};
