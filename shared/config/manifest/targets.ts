import { type JsonObject, LIMITS } from '../../base/index.ts';
import { outputsOf } from './declaration.ts';
import { instancesOf, isRepeated, TOO_MANY } from './instances.ts';
import type { Path } from './problems.ts';
import type { Reading } from './reading.ts';
import { DEFERRED, type Scope, type Shape, type Target, topOf } from './scope.ts';

/** Gives the target of each block. `scope` is not read until a shape is asked for, so it may hold the targets. */
export function targetMaker(scope: Scope, reading: Reading): (name: string, fields: JsonObject, at: Path) => Target {
  let total = 0;
  const shapeOf = (fields: JsonObject, at: Path): Shape => {
    const own = { ...topOf(scope), isCounting: true };
    const instances = instancesOf(fields, at, own, reading);
    total += instances ? instances.on.length + instances.off.length : 0;
    if (total > LIMITS.resourcesInStack) reading.problems.stop(at, TOO_MANY);
    return {
      keys: instances && new Set(instances.on.map(({ key = '' }) => key)),
      off: new Set(instances?.off.map(({ key = '' }) => key)),
      isDeferred: own.needs.has(DEFERRED),
    };
  };
  return (name, fields, at) => {
    let shape: Shape | undefined;
    return {
      ...outputsOf(fields, reading.kinds),
      repeated: isRepeated(fields),
      isCounted: (fields.count ?? null) !== null,
      hasWhen: fields.when !== undefined,
      shape() {
        shape ??= reading.chain.link(`the instances of ${name}`, at, () => shapeOf(fields, at));
        return shape;
      },
    };
  };
}
