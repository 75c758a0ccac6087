// A state has only the SHA-1 of a server's user_data, and Nova shows it to no ordinary user.

import { createHash } from 'node:crypto';
import type { Input } from '../../../base/index.ts';
import { Budget, charging } from '../../../language/budget.ts';
import { LanguageError } from '../../../language/errors.ts';
import { substitute } from '../../../language/evaluate/residual.ts';
import type { Body, Expression } from '../../../language/syntax/ast.ts';
import type { Value } from '../../../language/values/value.ts';
import { COMPILE_LIMITS, type CompiledResource } from '../compile/compilation.ts';
import type { Module } from '../module/model.ts';
import { argument } from '../resource-types/arguments.ts';
import { type Entry, textOf } from './read.ts';

export type Known = (input: Input) => Value | undefined;

export function hashIn(entry: Entry): string | undefined {
  const recorded = textOf(entry, 'user_data');
  return entry.type === 'openstack_compute_instance_v2' && /^[0-9a-f]{40}$/.test(recorded) ? recorded : undefined;
}

export const hashOf = (text: string): string => createHash('sha1').update(text).digest('hex');

/** Stands for a user_data that the configuration no longer gives, so that the next plan shows the change. */
export const standInFor = (hash: string): string => `(what Terraform sent, with the SHA-1 ${hash})`;

/** What the configuration gives today. Undefined if that waits for something new, or cannot be evaluated. */
export function userDataOf(resource: CompiledResource | undefined, known: Known, now: number): string | undefined {
  const budget = new Budget(COMPILE_LIMITS);
  const written = argument(resource?.config, 'user_data');
  try {
    const value = charging(budget, () => substitute(written, known, { budget, now, seed: '' }));
    return value.kind === 'string' ? value.value : value.kind === 'null' ? '' : undefined;
  } catch (error) {
    // The next plan says what is wrong with it.
    if (error instanceof LanguageError) return undefined;
    throw error;
  }
}

/**
 * Changes the heredocs of a module and its children to what Terraform reads from files with CRLF. What they
 * interpolate keeps its own line ends, so the finished text alone cannot tell. False if there is no heredoc.
 */
export function giveHeredocsCrlf(module: Module): boolean {
  let hasHeredoc = false;
  const seen = new Set<object>([module]);
  for (const node of seen) {
    const { type, value, range, content } = node as Partial<Extract<Expression, { type: 'string' }> & Body>;
    if (range?.source?.name.endsWith('.json') && (content || type === 'string')) continue;
    // Only a heredoc has a line end that is written as one.
    if (
      type === 'string' &&
      typeof value === 'string' &&
      range?.source.text.slice(range.start, range.end).includes('\n')
    ) {
      Object.assign(node, { value: value.replaceAll('\n', '\r\n') });
      hasHeredoc = true;
    }
    const children =
      typeof content === 'function'
        ? [content.call(node, {})]
        : node instanceof Map
          ? node.values()
          : Object.values(node);
    for (const child of children) if (typeof child === 'object' && child !== null) seen.add(child);
  }
  return hasHeredoc;
}
