import type * as z from 'zod';
import { type Call, Refusal } from '../core/http.ts';

export function refusal(code: number, reason: string, message: string): Refusal {
  return new Refusal(code, { error: { code, message, errors: [{ message, domain: 'global', reason }] } });
}

export const notFound = (id: string): Refusal => refusal(404, 'notFound', `The resource '${id}' was not found`);

export const alreadyExists = (id: string): Refusal =>
  refusal(409, 'alreadyExists', `The resource '${id}' already exists`);

export const invalid = (message: string): Refusal => refusal(400, 'invalid', message);

export const invalidField = (field: string, value: unknown, why: string): Refusal =>
  invalid(`Invalid value for field '${field}': '${String(value)}'. ${why}`);

export const inUse = (what: string, id: string, user: string): Refusal =>
  refusal(400, 'resourceInUseByAnotherResource', `The ${what} resource '${id}' is already being used by '${user}'`);

export const notReady = (id: string): Refusal => refusal(400, 'resourceNotReady', `The resource '${id}' is not ready`);

export function checkFingerprint(given: unknown, current: unknown): void {
  if (given !== current)
    throw refusal(412, 'conditionNotMet', 'Supplied fingerprint does not match current fingerprint.');
}

export function parsed<T>(shape: z.ZodType<T>, value: unknown): T {
  const result = shape.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw invalid(`Invalid value for field 'resource.${issue?.path.join('.')}': ${issue?.message}`);
}

export function bodyOf({ body }: Call): unknown {
  try {
    return JSON.parse(body || '{}');
  } catch {
    throw refusal(400, 'parseError', 'Invalid JSON payload received.');
  }
}
