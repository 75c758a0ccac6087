// What every layer may use. Every command loads it, so `http/` and `syntax/`, which bring in libraries, are left out.

export { cachePer, getOrAdd, lazily } from './cache.ts';
export { mapSome } from './concurrency.ts';
export {
  type Code,
  type Diagnostic,
  type Handling,
  isAboutResource,
  ProviderError,
  type ProviderErrorDetails,
  refuse,
  ValidationError,
} from './errors.ts';
export {
  type ComputePart,
  type Expression,
  fill,
  HIDDEN,
  holdsSealed,
  type Input,
  isCompute,
  isExpression,
  isOutput,
  isSealed,
  isSecret,
  NOT_KNOWN,
  type Part,
  partsOf,
  RESERVED_KEYS,
  SENSITIVE,
  type SealedPart,
  showPart,
  valueAt,
} from './expression.ts';
export { groupBy } from './group-by.ts';
export type { Clock, Host, HttpAnswer, HttpRequest, Log, Prompter } from './host.ts';
export { digest, isUuid, newToken, newUuid, randomText } from './ids.ts';
export {
  canonical,
  copy,
  equal,
  equalSets,
  isObject,
  isTooDense,
  type Json,
  type JsonObject,
  jsonIn,
  objectIn,
  objectsIn,
} from './json.ts';
export { LIMITS, TOO_MANY_DEPENDENCIES } from './limits.ts';
export { MOST_UNPACKED, pack, unpack, unpackText } from './packing.ts';
export { opener, sealer } from './seal.ts';
export { readUpTo } from './streams.ts';
export { closest, didYouMean, misspelt } from './suggest.ts';
export { cleanText, decodeText, decodeUnchecked, positionOf, withoutSecrets } from './text.ts';
export { DAY, durationText, HOUR, MINUTE, SECOND, timingOf } from './timing.ts';
export { USER_AGENT, VERSION } from './version.ts';
