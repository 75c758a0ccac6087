import type * as z from 'zod';
import { refuse } from '../base/index.ts';
import type { scopeSchema } from './rights.ts';

/** What a caller may do. */
export type Scope = z.output<typeof scopeSchema>;

/** The holder of a token, or a person who has signed in. */
export interface Caller {
  /** Tells one caller from another, for good. A person's is not fit to be shown: `actorFor` gives what is. */
  name: string;
  scope: Scope;
  /** `group` is the one of `groups` that `scope` comes from. */
  person?: { label: string; group: string; groups: string[] };
}

/** The name of `PAWL_TOKEN`. */
export const ADMIN = 'admin';

export const EVERYTHING: Scope = { readOnly: false, prefix: '', byId: true, approver: true };

/** A token with a prefix, or with a list of what it may use, reaches nothing else. */
export function isLimited({ prefix, clouds, secrets, shared }: Scope): boolean {
  return Boolean(prefix || clouds || secrets || shared);
}

export function requireWriting({ readOnly }: Scope): void {
  if (readOnly) refuse('forbidden', 'This token may only read');
}

/** Whoever a token says it acts for is only added to its name. A person acts for nobody else. */
export function actorFor({ name, person }: Pick<Caller, 'name' | 'person'>, given: string | undefined): string {
  if (person) return person.label;
  return given ? `${name} (for ${[...given].slice(0, 70).join('')})` : name;
}
