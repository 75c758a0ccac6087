// What the provisioners share.

import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import * as z from 'zod';
import { type Host, SENSITIVE, ValidationError } from '../../../shared/base/index.ts';
import type { Filled } from '../../../shared/config/terraform/compile/local-work.ts';

export interface Run {
  /** Where relative paths start. */
  folder: string;
  env: Host['env'];
  signal: AbortSignal;
  say(line: string): void;
}

/** As in Terraform, an item that is null is left out. */
export const texts = z.array(z.string().nullable()).transform((items) => items.filter((it) => it !== null));

export function sayLines({ say }: Run, ...streams: Readable[]): void {
  for (const input of streams) createInterface({ input, crlfDelay: Number.POSITIVE_INFINITY }).on('line', say);
}

export function failureOf(status: number | null | undefined, signal?: string | null): Error {
  if (typeof status === 'number') return new Error(`exit status ${status}`);
  return new Error(signal ? `it was ended by ${signal}` : 'the connection ended before it did');
}

export function reasonOf(error: unknown): string {
  if (error instanceof ValidationError) return error.problems[0]?.message ?? error.message;
  if (error instanceof z.ZodError) return error.issues.map((it) => [...it.path, it.message].join(': ')).join('; ');
  return error instanceof Error ? error.message : String(error);
}

/** Takes sensitive arguments and passwords out of a text. */
export function hiding(all: Filled[]): (text: string) => string {
  const hidden = all
    .flatMap(({ values, sensitive }) => [...sensitive, 'password', 'bastion_password'].map((name) => values[name]))
    .flatMap((value) => (typeof value === 'object' ? Object.values(value ?? {}) : [value]))
    .flatMap((value) => (typeof value === 'string' && value !== '' ? value : []))
    .sort((a, b) => b.length - a.length);
  return (text) => hidden.reduce((rest, secret) => rest.replaceAll(secret, SENSITIVE), text);
}
