import { didYouMean } from '../../base/index.ts';
import { charging, spend } from '../budget.ts';
import { ArgumentError, isMistake, LanguageError, UndeclaredError } from '../errors.ts';
import { NOWHERE } from '../nowhere.ts';
import type { Range } from '../syntax/source.ts';
import { convert } from '../values/convert.ts';
import { isWhollyKnown } from '../values/inspect.ts';
import { held, unknown } from '../values/make.ts';
import { holdsSensitive, marked, mayGainMark, unmarkedDeep } from '../values/marks.ts';
import { withinLimits } from '../values/measure.ts';
import { hasKnownOrder } from '../values/order.ts';
import type { Value } from '../values/value.ts';
import type { Builtin, CallContext, Parameter } from './builtin.ts';
import { FUNCTIONS } from './index.ts';

/** Where a call is written. */
export interface CallSite {
  range: Range;
  rangeAt(index: number): Range | undefined;
  /** Its arguments may be sensitive though they bear no mark. */
  isHidden?: boolean;
}

/** A misspelt name is compared with every function's. */
const HINT_STEPS = 300;

export function builtinNamed(name: string): Builtin {
  const builtin = FUNCTIONS[name];
  if (builtin) return builtin;
  if (name.startsWith('provider::')) {
    throw new UndeclaredError(
      `${name} is a provider's function, and Pawl runs no providers' plugins`,
      undefined,
      'unsupported',
    );
  }
  spend(HINT_STEPS);
  throw new LanguageError(
    `There is no function "${name}"${didYouMean(name, [...Object.keys(FUNCTIONS), 'try', 'can'])}`,
  );
}

/** Checks and converts the arguments, and deals with those that are unknown or sensitive as each `Parameter` says. */
export function callFunction(
  name: string,
  given: readonly Value[],
  context: CallContext,
  site: CallSite = { range: NOWHERE, rangeAt: () => undefined },
): Value {
  const builtin = builtinNamed(name);
  const { parameters, rest } = builtin;
  if (given.length < parameters.length || (!rest && given.length > parameters.length)) {
    const count = `${rest ? 'at least ' : ''}${parameters.length} argument${parameters.length === 1 ? '' : 's'}`;
    const names = [...parameters.map((it) => it.name), ...(rest ? [`${rest.name}...`] : [])].join(', ');
    throw new LanguageError(`${name}(${names}) takes ${count}, not ${given.length}`);
  }
  const parameterAt = (index: number): Parameter => parameters[index] ?? (rest as Parameter);
  let isSensitive = false;
  let isWithheld = site.isHidden === true;
  try {
    return charging(context.budget, () => {
      const args = given.map((value, index) => prepared(value, parameterAt(index), index));
      isSensitive = args.some((value, index) => !parameterAt(index).takesSensitive && holdsSensitive(value));
      isWithheld ||= isSensitive;
      const seen = args.map((value, index) => (parameterAt(index).takesSensitive ? value : unmarkedDeep(value)));
      const isWaiting = args.some((value, index) => mustWait(value, parameterAt(index)));
      isSensitive ||= isWaiting && args.some((value, index) => passesMarkOn(value, parameterAt(index)));
      const result = isWaiting
        ? unknown(typeof builtin.returns === 'function' ? builtin.returns(seen) : builtin.returns)
        : withinLimits(builtin.call(seen, context));
      if (result.kind !== 'unknown' || result.residual || args.every(isWhollyKnown)) return marked(result, isSensitive);
      const later = unknown(result.type, {
        type: 'call',
        name,
        args: args.map(held),
        expands: false,
        range: site.range,
      });
      return marked(later, isSensitive || result.sensitive === true);
    });
  } catch (error) {
    if (!isMistake(error)) throw error;
    const cause = isWithheld ? 'the cause is not shown, as it could reveal a sensitive value' : error.message;
    if (error instanceof ArgumentError && error.index < given.length) {
      const message = `The argument "${parameterAt(error.index).name}" of ${name} is not valid: ${lowered(cause)}`;
      throw new LanguageError(message, site.rangeAt(error.index));
    }
    throw error.range && !isWithheld ? error : new LanguageError(`${name} failed: ${lowered(cause)}`);
  }
}

const lowered = (sentence: string): string => sentence.replace(/^[A-Z](?=[a-z ])/, (letter) => letter.toLowerCase());

function prepared(value: Value, { type, takesNull }: Parameter, index: number): Value {
  if (value.kind === 'null' && !takesNull) throw new ArgumentError(index, 'it is null');
  try {
    return convert(value, type);
  } catch (error) {
    throw isMistake(error) ? new ArgumentError(index, error.message) : error;
  }
}

/** The mark on a collection that a function reads ends up on its result. That on a default may not. */
const passesMarkOn = ({ kind, sensitive }: Value, { takesUnknown }: Parameter): boolean =>
  sensitive === true && kind !== 'null' && takesUnknown !== 'whole';

function mustWait(value: Value, { takesUnknown, takesSensitive }: Parameter): boolean {
  if (!takesSensitive && mayGainMark(value)) return true;
  if (takesUnknown === 'whole' || isWhollyKnown(value)) return false;
  return takesUnknown !== 'inside' || value.kind === 'unknown' || !hasKnownOrder(value);
}
