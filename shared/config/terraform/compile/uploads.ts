// An argument that names a file to upload. A small file travels in the spec. Of a large one only the MD5 does, and the
// command that has the folder streams it.

import { LIMITS } from '../../../base/index.ts';
import { substitute } from '../../../language/evaluate/residual.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { object, string } from '../../../language/values/make.ts';
import { marked } from '../../../language/values/marks.ts';
import type { ObjectValue } from '../../../language/values/value.ts';
import { argument, isSet } from '../resource-types/arguments.ts';
import type { Upload } from '../resource-types/type.ts';
import { DEFERRED, type Need } from './instance.ts';
import { isThere, resourcesAmong } from './local-files.ts';
import { attemptAt } from './placed.ts';
import type { Site } from './scope.ts';

/** Undefined while the file, or its path, may yet come from something that is to be made. It then waits a round. */
export function withUpload(
  site: Site,
  upload: Upload,
  config: ObjectValue,
  spec: ObjectValue,
  needs: Need[],
  range: Range,
): ObjectValue | undefined {
  const { compilation, instance, isStandIn } = site;
  const { known, world, resources, onlyValidates, local } = compilation;
  const written = argument(config, upload.argument);
  if (isSet(written) === false || onlyValidates || isStandIn || instance.isStandIn) return spec;
  const needed = resourcesAmong(site, needs);
  const writers = needed.filter((name) => resources.get(name)?.desired.local);
  if (needs.includes(DEFERRED) || !writers.every((name) => isThere(site, name))) return undefined;

  return attemptAt(compilation, range, () => {
    const path = substitute(written, (input) => known?.(input), world);
    if (isSet(path) === false) return spec;
    if (path.kind !== 'string' || !world.files) return undefined;
    // What the stack itself writes may hold a key or a password.
    const isSensitive = !!path.sensitive || writers.length > 0;
    const adding = (field: string, text: string): ObjectValue =>
      object([...spec.entries, [field, marked(string(text), isSensitive)]]);
    const { file, size } = world.files.stat(path.value);
    // Sealed content takes more room.
    if (size <= LIMITS.uploadBytes / (isSensitive ? 2 : 1))
      return adding(upload.content, Buffer.from(world.files.read(path.value)).toString('base64'));
    const md5 = Buffer.from(world.files.hash(path.value, 'md5')).toString('hex');
    local.uploads.set(md5, file);
    return adding(upload.md5, md5);
  });
}
