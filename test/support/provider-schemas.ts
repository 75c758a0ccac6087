// Compares the schema of one of Pawl's types with what "tofu providers schema -json" says of it.

import type { Schema, TerraformType } from '../../shared/config/terraform/resource-types/type.ts';
import type { Type } from '../../shared/language/values/types.ts';
import type { Raw } from '../scenarios/openstack/witness.ts';

function written(type: Type): unknown {
  if (type.kind === 'object') {
    const attributes = [...type.attributes].sort(([a], [b]) => (a < b ? -1 : 1));
    return ['object', Object.fromEntries(attributes.map(([name, it]) => [name, written(it)]))];
  }
  if (type.kind === 'any') return 'dynamic';
  return 'element' in type ? [type.kind, written(type.element)] : type.kind;
}

export function schemaDifferences(type: TerraformType, ours: Schema, theirs: Raw, path: string[] = []): string[] {
  const differing = (name: string, pairs: Record<string, [unknown, unknown]>) =>
    Object.entries(pairs)
      .filter(([, [a, b]]) => JSON.stringify(a || false) !== JSON.stringify(b || false))
      .map(([what]) => `${[...path, name].join('.')} ${what}`);
  const isChecked = ([name]: [string, unknown]) => name !== 'timeouts' && !type.advice([...path, name]);
  const attributes = Object.entries<Raw>(theirs.attributes ?? {}).filter(isChecked);
  const blocks = Object.entries<Raw>(theirs.block_types ?? {}).filter(isChecked);
  return [
    ...attributes.flatMap(([name, it]) => {
      const own = ours.attributes[name];
      if (!own) return differing(name, { missing: [true, false] });
      // The SDK calls every id optional, though none can be set.
      if (name === 'id' && path.length === 0) return [];
      return differing(name, {
        type: [written(own.type), it.type],
        required: [own.required, it.required],
        optional: [own.optional, it.optional],
        sensitive: [own.sensitive, it.sensitive],
        // A data source fills in its filters whatever its schema says.
        computed: type.lookup ? [0, 0] : [own.computed, it.computed],
      });
    }),
    ...blocks.flatMap(([name, it]) => {
      const own = ours.blocks[name];
      if (!own) return differing(name, { missing: [true, false] });
      // The provider takes any number of hints, and sends one of them.
      const max = name === 'scheduler_hints' ? 1 : it.max_items;
      const outer = differing(name, {
        nesting: [own.nesting, it.nesting_mode],
        max: [own.max, max],
        min: [own.min, it.min_items],
      });
      return [...outer, ...schemaDifferences(type, own.schema, it.block, [...path, name])];
    }),
  ];
}
