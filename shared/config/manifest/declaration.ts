import type * as z from 'zod';
import type { JsonObject } from '../../base/index.ts';
import type { DesiredResource } from '../../engine/index.ts';
import type { Kind } from '../../sdk/index.ts';
import { childOf } from './plain.ts';
import type { Path } from './problems.ts';
import type { Kinds } from './reading.ts';
import { booleanOf } from './scalars.ts';
import type { resourceSchema } from './schema.ts';
import type { Target } from './scope.ts';

export interface Declaration {
  name: string;
  fields: JsonObject;
  at: Path;
  /** `resourceSchema`, with whatever else may stand beside its fields. */
  schema: z.ZodObject<typeof resourceSchema.shape>;
}

export type Settings = Partial<z.output<typeof resourceSchema> & Pick<DesiredResource, 'rollout'>>;

export function kindOf({ kind }: JsonObject, kinds: Kinds): Kind | undefined {
  return typeof kind === 'string' ? kinds.get(kind) : undefined;
}

export function lookupOf({ lookup, spec, all }: JsonObject): DesiredResource['lookup'] {
  if (lookup === undefined || (lookup === null && spec)) return undefined;
  const flag = childOf(lookup, 'all') ?? all;
  return flag === true || (typeof flag === 'string' && booleanOf(flag)) ? 'all' : 'one';
}

/** What references to a resource can use. */
export function outputsOf(fields: JsonObject, kinds: Kinds): Pick<Target, 'what' | 'outputs'> {
  if (lookupOf(fields) === 'all') return { what: 'a lookup with "all: true"', outputs: ['ids'] };
  const kind = kindOf(fields, kinds);
  return kind ? { what: kind.name, outputs: [...new Set(['id', ...Object.keys(kind.outputs)])] } : {};
}
