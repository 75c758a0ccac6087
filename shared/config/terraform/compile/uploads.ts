// An argument that names a file to upload. The file is read here, and its content travels in the spec.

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
  const { known, world, resources, onlyValidates, diagnostics } = compilation;
  const written = argument(config, upload.argument);
  if (isSet(written) === false || onlyValidates || isStandIn || instance.isStandIn) return spec;
  const needed = resourcesAmong(site, needs);
  const writers = needed.filter((name) => resources.get(name)?.desired.local);
  if (needs.includes(DEFERRED) || !writers.every((name) => isThere(site, name))) return undefined;

  return attemptAt(compilation, range, () => {
    const path = substitute(written, (input) => known?.(input), world);
    if (isSet(path) === false) return spec;
    if (path.kind !== 'string' || !world.files) return undefined;
    const bytes = world.files.read(path.value);
    if (bytes.length > LIMITS.uploadBytes) {
      const limit = `Pawl sends a file along with its request, and takes one of at most ${LIMITS.uploadBytes} bytes`;
      diagnostics.error(range, `The file has ${bytes.length} bytes. ${limit}`, 'too_large');
      return undefined;
    }
    // What the stack itself writes may hold a key or a password.
    const content = marked(string(Buffer.from(bytes).toString('base64')), !!path.sensitive || writers.length > 0);
    return object([...spec.entries, [upload.field, content]]);
  });
}
