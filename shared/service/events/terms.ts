import * as z from 'zod';
import { type JsonObject, LIMITS } from '../../base/index.ts';
import { checkFields } from '../../config/manifest/check.ts';
import { label } from '../../config/manifest/scalars.ts';
import { batchSchema } from '../../config/manifest/schema.ts';
import type { EventType } from './types.ts';

const place = z.strictObject({
  cloud: z.string().max(200).optional(),
  project: z.string().max(200),
  region: z.string().max(200),
  zone: z.string().max(200).optional(),
});

const addresses = z.array(label(LIMITS.addressLength)).min(1).max(LIMITS.resourcesInStack).optional();

const termsSchema = z.object({
  target: addresses.describe(
    '[Only these](../changing.md#targeting-part-of-a-stack) instances, blocks and modules, with what they depend on or, in a destroy, what depends on them.',
  ),
  replace: addresses.describe(
    '[Replace these](../changing.md#replacing-a-resource) instances, though nothing has changed.',
  ),
  if_plan: label(64)
    .optional()
    .describe('Set by a [saved plan](../changing.md#saved-plans): refuse the event unless its plan has this digest.'),
  may_delete: z
    .record(z.string(), z.array(z.string()))
    .optional()
    .describe(
      'What a plan showed as deleted or replaced: the name of each resource, with the ids that go along with it. Nothing else is replaced, and no other data goes along.',
    ),
  fresh: z
    .boolean()
    .optional()
    .describe('Make the stack, though the cloud has resources with its name that the store does not know.'),
  batch: batchSchema
    .optional()
    .describe('How many instances of one block may be down at once: a number, or `all`. It overrides each `rollout`.'),
  binding: z
    .strictObject({
      places: z.record(z.string(), place).optional(),
      secrets: z.record(z.string(), z.string().max(64)).optional(),
    })
    .optional()
    .describe("Set by the `pawl` command: the projects that its credentials lead to, and its secrets' fingerprints."),
});

type Term = keyof typeof termsSchema.shape;

/** Lets a type of event take these fields too, with which a sender holds the request to what it meant. */
export function takingTerms(terms: readonly Term[], type: EventType): EventType {
  const shape = Object.fromEntries(terms.map((term) => [term, termsSchema.shape[term]]));
  const extended = (schema: z.ZodType): z.ZodType =>
    schema instanceof z.ZodUnion
      ? z.union((schema.options as z.ZodType[]).map(extended))
      : (schema as z.ZodObject).extend(shape);
  return {
    description: type.description,
    schema: extended(type.schema),
    read(data, reading) {
      const { problems } = reading;
      const given: JsonObject = {};
      const rest: JsonObject = {};
      for (const [key, value] of Object.entries(data)) (Object.hasOwn(shape, key) ? given : rest)[key] = value;
      // Elsewhere null is as good as left out, which here would mean the whole stack.
      if (given.target === null)
        problems.add(['data', 'target'], 'Must be a list of addresses. For the whole stack, leave it out');
      const { target, replace, if_plan, may_delete, fresh, batch, binding } = checkFields(termsSchema, given, {
        at: ['data'],
        problems,
      });
      return {
        ...type.read(rest, reading),
        ...(target && { targets: target }),
        ...(replace && { replace }),
        ...(if_plan && { ifPlan: if_plan }),
        ...(may_delete && { mayDelete: may_delete }),
        ...(fresh && { fresh }),
        ...(batch && { batch }),
        ...(binding && { binding }),
      };
    },
  };
}
