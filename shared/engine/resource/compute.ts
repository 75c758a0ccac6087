// The engine's one use of Terraform's language. It is loaded only for a spec that needs it.

import {
  cachePer,
  type Input,
  isObject,
  isSecret,
  type Json,
  LIMITS,
  ProviderError,
  RESERVED_KEYS,
} from '../../base/index.ts';
import { Budget, charging } from '../../language/budget.ts';
import { LanguageError } from '../../language/errors.ts';
import { inputValue } from '../../language/evaluate/residual.ts';
import { evaluateStored, printResidual } from '../../language/evaluate/stored.ts';
import { fromJson, toJson } from '../../language/values/json.ts';
import { holdsSensitive, marked } from '../../language/values/marks.ts';
import { fromOpened } from '../../language/values/sealed.ts';

export interface Operand<T extends Json = Json> {
  value: T;
  isSensitive: boolean;
  /** The value as it is stored. What is sealed there is sensitive too. */
  stored?: Json;
}

/** For all of one resource's expressions. A worker serves many stacks, so it gives less than a client gives a folder. */
const RESOURCE_LIMITS = { steps: 2_000_000, bytes: 16 * 2 ** 20 };
const PLAN_LIMITS = { steps: 50_000_000, bytes: 512 * 2 ** 20 };

/** A resource's budget. In a plan, which evaluates every resource, it also draws on the plan's. */
class Share extends Budget {
  readonly #whole: Budget | undefined;

  constructor(whole: Budget | undefined) {
    super(RESOURCE_LIMITS);
    this.#whole = whole;
  }

  override step(count = 1): void {
    super.step(count);
    this.#whole?.step(count);
  }

  override allocate(bytes: number): void {
    super.allocate(bytes);
    this.#whole?.allocate(bytes);
  }
}

/** Each object stands for its budget, which only this module can make. */
export interface Account {
  plan?: object;
}

type Setting = { seed: string; now: number; account: Account };

const budgetOfPlan = cachePer((_: object) => new Budget(PLAN_LIMITS));
const budgetOf = cachePer(({ plan }: Account) => new Share(plan && budgetOfPlan(plan)));

/** Evaluates a stored expression, with no files. Its error starts with `field`. */
export function compute(
  field: string,
  text: Operand<string>,
  inputs: Operand[],
  { seed, now, account }: Setting,
): Operand {
  const budget = budgetOf(account);
  try {
    return charging(budget, () => {
      const values = inputs.map(({ value, isSensitive, stored }) => marked(fromOpened(value, stored), isSensitive));
      const result = evaluateStored(text.value, values, { budget, seed, now });
      const value = toJson(result);
      checkData(value, 0);
      // What comes of a sealed text is in clear only if its author asked for that.
      const isSealed = text.isSensitive && !text.value.includes('nonsensitive(');
      return { value, isSensitive: isSealed || holdsSensitive(result) };
    });
  } catch (error) {
    if (!(error instanceof LanguageError)) throw error;
    throw new ProviderError(error.code, `${field}: ${error.message}`);
  }
}

/** What is left to evaluate once all but the secrets is filled in. Undefined for a mistake, which `compute` tells. */
export function remainderOf(
  text: string,
  inputs: Input[],
  opened: Json[],
  { seed, now, account }: Setting,
): string | undefined {
  const budget = budgetOf(account);
  try {
    return charging(budget, () => {
      const values = inputs.map((input, at) => (isSecret(input) ? inputValue(input) : fromJson(opened[at])));
      const rest = printResidual(evaluateStored(text, values, { budget, seed, now }));
      return JSON.stringify([rest.text, rest.inputs]);
    });
  } catch (error) {
    if (!(error instanceof LanguageError)) throw error;
    // A plan and a step have different budgets, and must not come to different answers.
    if (error.code === 'too_large') throw new ProviderError(error.code, error.message);
    return undefined;
  }
}

/** A result goes where expressions are, and must never be read as one. */
function checkData(value: Json | undefined, depth: number): void {
  if (typeof value !== 'object' || value === null) return;
  if (depth >= LIMITS.nesting)
    throw new LanguageError(`The result is nested more than ${LIMITS.nesting} deep`, undefined, 'too_large');
  const reserved = isObject(value) && RESERVED_KEYS.find((key) => Object.hasOwn(value, key));
  if (reserved) throw new LanguageError(`The result has the key "${reserved}", which Pawl keeps for its own use`);
  for (const item of Object.values(value)) checkData(item, depth + 1);
}
