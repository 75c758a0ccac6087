import * as z from 'zod';
import { isObject, type JsonObject } from '../../base/index.ts';
import { readCompiled } from '../../config/compiled/read.ts';
import { compiledSchemas } from '../../config/compiled/schema.ts';
import { checkFields } from '../../config/manifest/check.ts';
import { showCycle } from '../../config/manifest/cycles.ts';
import { unknownKind } from '../../config/manifest/kind-names.ts';
import { expandManifest } from '../../config/manifest/parse.ts';
import type { Reading } from '../../config/manifest/reading.ts';
import { readResource } from '../../config/manifest/resource.ts';
import { cloudId, cloudName, instanceName, label, positiveDuration, shownName } from '../../config/manifest/scalars.ts';
import { manifestSchema, resourceSchema } from '../../config/manifest/schema.ts';
import type { Action, ById, Named } from '../../engine/index.ts';
import { checkSchema, readCheck } from '../../jobs/check/request.ts';
import { readSweepOptions, sweepSchema } from '../../jobs/cleanup/policy.ts';
import { isManaged } from '../../sdk/index.ts';
import { timestamp } from './envelope.ts';
import { takingTerms } from './terms.ts';

export interface EventType {
  description: string;
  /** The fields of `data`. */
  schema: z.ZodType;
  /** The result means nothing if a problem was added. */
  read(data: JsonObject, reading: Reading): Action;
}

const at = ['data'];

const { stack, cloud, ttl, drift } = manifestSchema.shape;
const { modules: _, ...written } = manifestSchema.shape;
const compiled = z
  .lazy(() => compiledSchemas().whole)
  .describe('A Terraform folder or a manifest as Pawl has compiled it, in place of `vars`, `resources` and `outputs`.');
const allowDelete = z.boolean().optional().describe('Allow deleting or replacing what holds data.');
const ifRevision = z.int().min(0).optional().describe('Refuse the event unless the stack is at this revision.');

const condition = z.object({ if_revision: ifRevision });
const applyOptions = z.object({ allow_delete: allowDelete, if_revision: ifRevision });
const mendSchema = z.strictObject({ stack, if_revision: ifRevision });
const destroySchema = z.strictObject({
  ...mendSchema.shape,
  if_expires_at: timestamp
    .optional()
    .describe("Refuse the event unless this is the stack's `expires_at`. As in an expiry, no stranger is detached."),
});
const extendSchema = z.strictObject({
  stack,
  by: positiveDuration.describe('How much longer it lives, such as `2h`.'),
});
const namedSchema = z.strictObject({ stack, name: instanceName.describe('Such as `box` or `data[0]`.') });
const forgetSchema = namedSchema.extend({
  name: shownName.describe('Its name as the status shows it, such as `data[0]` or `data~old`.'),
});
const byIdSchema = z.strictObject({
  kind: resourceSchema.shape.kind,
  id: cloudId.describe("The cloud's id. The resource need not be one that Pawl manages."),
  cloud: resourceSchema.shape.cloud,
  region: cloudName.optional().describe('Its region.'),
});
const deleteByIdSchema = z.strictObject({
  ...byIdSchema.shape,
  order: label(64).optional().describe('Set by a sweep: its order, which must still stand when the delete is sent.'),
});
const resourceOptions = z.object({ ...namedSchema.shape, ...applyOptions.shape, vars: manifestSchema.shape.vars });
const resourceApplySchema = z.strictObject({ ...resourceOptions.shape, ...resourceSchema.shape });

const APPLY_TERMS = ['may_delete', 'fresh', 'batch', 'binding'] as const;

const TYPES: Record<string, EventType> = {
  'pawl.stack.apply': takingTerms([...APPLY_TERMS, 'target', 'replace', 'if_plan'], {
    description: 'Brings a stack to a manifest.',
    schema: z.union([
      z.strictObject({ ...written, ...applyOptions.shape }),
      z.strictObject({ stack, cloud, ttl, drift, compiled, ...applyOptions.shape }),
    ]),
    read: stackApply,
  }),
  'pawl.stack.destroy': takingTerms(['may_delete', 'target', 'if_plan'], {
    description: 'Removes a stack, in order.',
    schema: destroySchema,
    read: stackDestroy,
  }),
  'pawl.resource.apply': takingTerms(APPLY_TERMS, {
    description: "Applies one resource, and leaves the stack's others alone.",
    schema: resourceApplySchema,
    read: resourceApply,
  }),
  'pawl.resource.detach': takingTerms(['binding'], {
    description: 'Releases a resource from whatever holds it.',
    schema: z.union([namedSchema.extend(condition.shape), byIdSchema.extend(condition.shape)]),
    read: (data, reading) => ({ type: 'resource.detach', ...boundTarget(data, reading) }),
  }),
  'pawl.resource.delete': takingTerms(['binding', 'may_delete'], {
    description: 'Detaches a resource and deletes it.',
    schema: z.union([namedSchema.extend(condition.shape), deleteByIdSchema.extend(condition.shape)]),
    read: (data, reading) => ({ type: 'resource.delete', ...boundTarget(data, reading, deleteByIdSchema) }),
  }),
  'pawl.resource.forget': takingTerms(['binding'], {
    description: 'Stops managing a resource, and leaves it running. By id, it also calls off a delete by id.',
    schema: z.union([forgetSchema, byIdSchema]),
    read: (data, reading) => ({ type: 'resource.forget', target: target(data, reading, byIdSchema, forgetSchema) }),
  }),
  'pawl.stack.extend': {
    description: "Puts off a stack's expiry, and applies nothing.",
    schema: extendSchema,
    read: (data, { problems }) => {
      const { stack = '', by = 0 } = checkFields(extendSchema, data, { at, problems });
      return { type: 'stack.extend', stack, ttlMs: by };
    },
  },
  'pawl.stack.mend': {
    description: 'Brings a stack back to what was last applied. It deletes no data and leaves the expiry as it is.',
    schema: mendSchema,
    read: (data, { problems }) => {
      const { stack = '', if_revision } = checkFields(mendSchema, data, { at, problems });
      return { type: 'stack.mend', stack, ifRevision: if_revision };
    },
  },
  'pawl.check': { description: '[Checks](../check.md) a Kubernetes cluster.', schema: checkSchema, read: readCheck },
  'pawl.sweep': takingTerms(['binding'], {
    description: "Runs a [sweep](../cleanup.md), by the operator's policies unless it brings its own.",
    schema: sweepSchema,
    read: (data, reading) => ({ type: 'sweep', options: readSweepOptions(data, at, reading) }),
  }),
};

/** Every type of event that Pawl takes. */
export const EVENT_TYPES: ReadonlyMap<string, EventType> = new Map(Object.entries(TYPES));

function optionsOf(given: z.output<typeof applyOptions>): { allowDelete?: boolean; ifRevision?: number } {
  return {
    ...(given.allow_delete === undefined ? {} : { allowDelete: given.allow_delete }),
    ...(given.if_revision === undefined ? {} : { ifRevision: given.if_revision }),
  };
}

function stackApply(data: JsonObject, reading: Reading): Action {
  const { allow_delete, if_revision, ...manifest } = data;
  const options = checkFields(applyOptions, { allow_delete, if_revision }, { at, problems: reading.problems });
  const read = manifest.compiled === undefined ? expandManifest : readCompiled;
  return { type: 'stack.apply', manifest: read(manifest, at, reading), ...optionsOf(options) };
}

function stackDestroy(data: JsonObject, { problems }: Reading): Action {
  const { stack = '', if_revision, if_expires_at } = checkFields(destroySchema, data, { at, problems });
  const expiry = if_expires_at === undefined ? {} : { ifExpiresAt: Date.parse(if_expires_at) };
  return { type: 'stack.destroy', stack, ...optionsOf({ if_revision }), ...expiry };
}

function resourceApply(data: JsonObject, reading: Reading): Action {
  const { problems, usedVars } = reading;
  const { stack = '', name = '', ...options } = checkFields(resourceOptions, data, { at, problems });
  for (const key of ['count', 'for_each', 'when', 'locals'].filter((key) => data[key] !== undefined)) {
    problems.add([...at, key], `This event is for one resource. For "${key}", send pawl.stack.apply`);
  }
  problems.settle();
  const { vars, ...fields } = data;
  const scope = { vars: isObject(vars) ? vars : {}, usedVars, needs: new Set<never>(), allows: 'values' } as const;
  const resource = readResource({ name, fields, at, schema: resourceApplySchema }, scope, reading);
  if (resource.dependencies.includes(name)) problems.add(at, showCycle([name, name]));
  if (resource.movedFrom === name) problems.add([...at, 'moved_from'], 'A resource cannot be moved from its own name');
  return { type: 'resource.apply', stack, resource, ...optionsOf(options) };
}

function boundTarget(
  { if_revision: given, ...data }: JsonObject,
  reading: Reading,
  schema = byIdSchema,
): { target: Named | ById; ifRevision?: number } {
  const options = checkFields(condition, { if_revision: given }, { at, problems: reading.problems });
  return { target: target(data, reading, schema), ...optionsOf(options) };
}

function target(
  given: JsonObject,
  { problems, kinds }: Reading,
  schema = byIdSchema,
  named = namedSchema,
): Named | ById {
  const data = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null));
  const advice = ([key]: readonly unknown[]): string | undefined =>
    ['stack', 'name', 'kind', 'id'].includes(String(key))
      ? 'Name the resource either by "stack" and "name", or by "kind" and "id"'
      : undefined;
  if (data.id === undefined && (data.kind === undefined || data.stack !== undefined)) {
    return checkFields(named, data, { at, problems, advice }) as Named;
  }
  const byId = checkFields(schema, data, { at, problems, advice });
  if (byId.kind !== undefined) {
    const kind = kinds.get(byId.kind);
    if (!kind) problems.add([...at, 'kind'], unknownKind(byId.kind, kinds));
    else if (!isManaged(kind)) problems.add([...at, 'kind'], `${kind.name} can only be looked up`);
  }
  return byId as ById;
}
