// The data sources that read a local file. The content goes only where an expression takes it.

import { groupName, isGroupName } from '../../../engine/index.ts';
import { substitute } from '../../../language/evaluate/residual.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { object, string } from '../../../language/values/make.ts';
import { marked } from '../../../language/values/marks.ts';
import type { ObjectValue, Value } from '../../../language/values/value.ts';
import { checksumsOf } from '../../../providers/builtin/local-files.ts';
import { ifManaged } from '../../../sdk/index.ts';
import { argument } from '../resource-types/arguments.ts';
import type { TerraformType } from '../resource-types/type.ts';
import { DEFERRED, type Need } from './instance.ts';
import { attemptAt } from './placed.ts';
import type { Site } from './scope.ts';

export function isLocalFile({ compilation }: Site, { kind }: TerraformType): boolean {
  return ifManaged(compilation.kinds.get(kind))?.builtin?.isLocal === true;
}

/** With each group's members in its place. */
export function resourcesAmong({ compilation: { resources } }: Site, needs: Need[]): string[] {
  const membersOf = (name: string): string[] =>
    isGroupName(name) ? [...resources.keys()].filter((it) => groupName(it) === name) : [name];
  return needs.flatMap((need) => (typeof need === 'string' ? membersOf(need) : []));
}

export function isThere({ compilation: { known, resources } }: Site, resource: string): boolean {
  return known?.({ resource, path: [resources.get(resource)?.desired.lookup === 'all' ? 'ids' : 'id'] }) !== undefined;
}

/** Undefined while something that it needs, and that may write the file, has yet to be made. It then waits a round. */
export function readLocalFile(
  site: Site,
  { schema }: TerraformType,
  spec: ObjectValue,
  needs: Need[],
  range: Range,
): { spec: ObjectValue; attributes: Value } | undefined {
  const { compilation, instance, isStandIn } = site;
  const { known, world, onlyValidates } = compilation;
  if (onlyValidates || isStandIn || instance.isStandIn || needs.includes(DEFERRED)) return undefined;
  if (!resourcesAmong(site, needs).every((name) => isThere(site, name))) return undefined;

  return attemptAt(compilation, range, () => {
    const filename = substitute(argument(spec, 'filename'), (input) => known?.(input), world);
    if (filename.kind !== 'string' || !world.files) return undefined;
    const content = Buffer.from(world.files.read(filename.value));
    const checksums = checksumsOf(content);
    const texts = { ...checksums, content: content.toString(), content_base64: content.toString('base64') };
    const attributes = Object.entries(texts).map(([name, text]): [string, Value] => [
      name,
      marked(string(text), schema.attributes[name]?.sensitive === true),
    ]);
    // The spec is stored, and a checksum would let anybody test guesses.
    const stored = schema.attributes.content?.sensitive ? 'none' : checksums.id;
    return {
      spec: object([...spec.entries, ['content_sha1', string(stored)]]),
      attributes: object([...attributes, ['filename', filename]]),
    };
  });
}
