import * as z from 'zod';
import { LIMITS, lazily } from '../../base/index.ts';
import { cloudId, label } from '../manifest/scalars.ts';
import { manifestSchema, resourceSchema, rolloutSchema } from '../manifest/schema.ts';

// Built on first use, as most events are not compiled. Names and expressions are checked apart from these shapes.

function build() {
  const names = z.array(z.string());
  const path = z.array(z.union([z.string(), z.int().min(0)]));
  const values = z.record(z.string(), z.unknown());
  const conditions = z.array(
    z.strictObject({
      holds: z.unknown().describe('True, false, or an expression.'),
      message: z.unknown().describe('What to say if it does not hold.'),
      at: label(1000).optional().describe('Where it is written, as `file:line:column`.'),
    }),
  );
  const { kind, cloud, protect, timeouts, snapshots, ignore_changes } = resourceSchema.shape;
  const resource = z.strictObject({
    name: z.string().describe('Its address, such as `module.a["x"].TYPE.NAME[0]`, or a name such as `box`.'),
    kind,
    cloud,
    spec: values.describe('The arguments or, for a lookup, the filters.'),
    lookup: z.enum(['one', 'all']).optional().describe('It finds one existing resource, or any number.'),
    dependencies: names.optional().describe('All that it refers to or waits for. `NAME[*]` is a whole block.'),
    protect,
    timeouts,
    snapshots,
    rollout: rolloutSchema,
    import: cloudId.optional().describe('The id of an existing resource to adopt.'),
    generated: values.optional().describe('With `import`: the outputs that were generated for it. Any may be sealed.'),
    moved_from: z.string().optional().describe('Its earlier name, as in a manifest.'),
    renames: names
      .max(LIMITS.renames)
      .optional()
      .describe('Names that it may have had. It takes over the first that the stack has.'),
    ignore_changes,
    ignore_parts: z.array(path.min(1)).optional().describe('Parts of arguments that stay as the cloud has them.'),
    create_first: z.boolean().optional().describe('Its successor is made before it is deleted.'),
    replace_triggers: z
      .array(
        z.strictObject({
          resource: z.string().describe('One of its dependencies.'),
          path: path.min(1).optional().describe('The output. By default, any change counts.'),
        }),
      )
      .optional()
      .describe('It is replaced when one of these changes.'),
    preconditions: conditions.optional().describe('Checked before it is made, changed or looked up.'),
    postconditions: conditions.optional().describe('Checked before any dependent may use it.'),
    optional: z.boolean().optional().describe('A lookup that only checks need. If it fails, that is a warning.'),
    local: z
      .strictObject({
        create: z.boolean().optional().describe('It waits for the command after it is made.'),
        destroy: z.boolean().optional().describe('A command that is at hand acts before it is deleted.'),
        skipped: z.boolean().optional().describe('Its provisioners are skipped.'),
        lost: label(100).optional().describe('The token of the instance whose file is missing or has changed.'),
      })
      .optional()
      .describe('It has provisioners, or is a local file. Only the `pawl` command that sends the event acts on that.'),
  });
  const rest = {
    outputs: values.optional().describe("Values to show in the stack's status."),
    conditions: conditions.optional().describe('Checked once every resource is ready. Each may fail the stack.'),
    checks: conditions.optional().describe('The same, but each is only a warning.'),
    deferred: z
      .array(label(LIMITS.addressLength))
      .max(LIMITS.resourcesInStack)
      .optional()
      .describe('The blocks that wait for a later round. While there is one, nothing is deleted for being left out.'),
    forget: names
      .max(LIMITS.resourcesInStack)
      .optional()
      .describe('Resources and modules, with no keys, that are forgotten and not deleted if they are left out.'),
  };
  return {
    header: manifestSchema.pick({ stack: true, cloud: true, ttl: true, drift: true }),
    resource,
    /** It leaves each resource to be checked by itself. */
    outline: z.strictObject({ resources: z.array(z.unknown()), ...rest }),
    whole: z.strictObject({ resources: z.array(resource).describe('Each instance of each resource.'), ...rest }),
  };
}

export const compiledSchemas = lazily(build);

export type CompiledResource = z.output<ReturnType<typeof build>['resource']>;
