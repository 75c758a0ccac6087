// Gives the expressions in a spec, an output or a condition their values.

import {
  type ComputePart,
  canonical,
  digest,
  fill,
  HIDDEN,
  type Host,
  holdsSealed,
  type Input,
  isCompute,
  isExpression,
  isOutput,
  isSealed,
  isSecret,
  type Json,
  type JsonObject,
  lazily,
  ProviderError,
  partsOf,
  showPart,
  valueAt,
} from '../../base/index.ts';
import { entriesFor, hiddenIn, isAwaited } from '../model/hidden.ts';
import type { DesiredState } from '../model/records.ts';
import type { Account, Operand } from './compute.ts';
import { type Concealed, concealedIn, leavesOf, secretValue } from './conceal.ts';
import { Keyring } from './keyring.ts';

/** Undefined for a resource of which nothing is known. */
export type OutputsOf = (resource: string) => JsonObject | undefined;

/** What an evaluation goes by. A plan and each step of one resource have the same seed. */
export interface Sources {
  host: Host;
  keyring: Keyring;
  outputsOf: OutputsOf;
  seed: string;
  now: number;
  account: Account;
}

export interface Evaluated {
  /** What is sensitive in it is sealed. What needs a secret, or an output that has no value, is still an expression. */
  template: JsonObject;
  concealed: Concealed;
  /** All of it in clear. Throws unless every output and secret is there. */
  reveal(): JsonObject;
}

type OutputPart = Extract<Input, { resource: string }>;

/** Shorter text that is made from a secret, such as "1", would be found in every error. */
const SHORTEST_DERIVED = 4;

export const loadLanguage = lazily(() => import('./compute.ts'));

export function sourcesFor(
  host: Host,
  stack: string,
  { logicalId, time }: Pick<DesiredState, 'logicalId' | 'time'>,
  outputsOf: OutputsOf,
  plan?: object,
): Sources {
  return {
    host,
    keyring: new Keyring(host, stack),
    outputsOf,
    seed: digest(stack, logicalId),
    now: time,
    account: { plan },
  };
}

/** A part of a sealed value is sealed too. */
export function outputAt({ keyring, outputsOf }: Sources, { resource, path }: OutputPart): Json | undefined {
  const all = outputsOf(resource) ?? {};
  const outputs = entriesFor(all, path) ?? all;
  const depth = 1 + path.slice(0, -1).findIndex((_, at) => isExpression(valueAt(outputs, path.slice(0, at + 1))));
  const whole = depth > 0 ? valueAt(outputs, path.slice(0, depth)) : undefined;
  if (!holdsSealed(whole)) return valueAt(outputs, path);
  const part = valueAt({ whole: keyring.open(whole) }, ['whole', ...path.slice(depth)]);
  return part === undefined ? undefined : keyring.seal(part);
}

export function isHidden({ outputsOf }: Sources, { resource, path }: OutputPart): boolean {
  return hiddenIn(outputsOf(resource) ?? {}).includes(String(path[0]));
}

export function isKnown({ outputsOf }: Sources, { resource, path }: OutputPart): boolean {
  const outputs = outputsOf(resource);
  return outputs !== undefined && (!isAwaited(outputs, String(path[0])) || entriesFor(outputs, path) !== undefined);
}

function noValue(sources: Sources, part: OutputPart): ProviderError {
  const why = isHidden(sources, part) ? 'is hidden, as it holds a secret. Refer to the secret itself' : 'has no value';
  return new ProviderError('invalid', `${showPart(part)} ${why}`);
}

/** Fills in the outputs that are known, and computes whatever needs no more. */
export async function evaluate(sources: Sources, object: JsonObject): Promise<Evaluated> {
  const { host, keyring } = sources;
  const language = partsOf(object).some(isCompute) ? await loadLanguage() : undefined;
  /** What also needs a secret, by the digest that stands in for its text and its other inputs. */
  const postponed = new Map<string, () => Json>();

  const computed = (field: string, part: ComputePart): Json | undefined => {
    const outputs = part.inputs.filter(isOutput);
    if (!language || !outputs.every((input) => isKnown(sources, input))) return undefined;
    const stored = part.inputs.map((input) => (isOutput(input) ? inputFrom(sources, input) : null));
    const opened = keyring.open(stored);
    const isTextSealed = typeof part.compute !== 'string';
    const text = typeof part.compute === 'string' ? part.compute : String(keyring.openText(part.compute.sealed));
    const run = (): Operand => {
      const operands = part.inputs.map((input, at) => ({
        value: isSecret(input) ? secretValue(host, input.secret) : (opened[at] ?? null),
        isSensitive: isSecret(input),
        stored: stored[at],
      }));
      return language.compute(field, { value: text, isSensitive: isTextSealed }, operands, sources);
    };
    if (outputs.length === part.inputs.length) {
      const { value, isSensitive } = run();
      return keyring.seal(value, isSensitive);
    }
    const secrets = part.inputs.filter(isSecret);
    // A change to a part of a map or a list that it does not take must be no change to it.
    const hasCollection = opened.some((value) => typeof value === 'object' && value !== null);
    const rest = hasCollection ? language.remainderOf(text, part.inputs, opened, sources) : undefined;
    const id = rest ? digest(rest) : digest(text, canonical([opened, secrets]));
    postponed.set(id, () => run().value);
    const isSensitive = isTextSealed || holdsSealed(stored);
    return { $expr: [{ compute: isSensitive ? { sealed: keyring.sealText(id) } : id, inputs: secrets }] };
  };

  const filled = Object.entries(object).map(([field, value]) => {
    const done = fill({ value }, (part) => {
      if (isOutput(part)) return outputAt(sources, part);
      return isCompute(part) ? computed(field, part) : undefined;
    });
    return [field, done.value] as const;
  });
  const template: JsonObject = Object.fromEntries(filled.filter(([, value]) => value !== undefined));
  const concealed = concealedIn(host, keyring, template);

  const reveal = (): JsonObject => {
    const unfilled = partsOf(template).filter(isOutput);
    const missing = unfilled.find((part) => !isKnown(sources, part)) ?? unfilled[0];
    if (missing) throw noValue(sources, missing);
    return fill(template, (part) => {
      if (isSecret(part)) return secretValue(host, part.secret);
      if (isSealed(part)) return asData(keyring.openText(part.sealed));
      if (!isCompute(part)) return undefined;
      const id = typeof part.compute === 'string' ? part.compute : keyring.openText(part.compute.sealed);
      const value = postponed.get(String(id))?.();
      for (const text of leavesOf(value)) if (text.length >= SHORTEST_DERIVED) concealed.secrets.push([text, HIDDEN]);
      return value;
    });
  };
  return { template, concealed, reveal };
}

/** To a computation, an output that a finished resource lacks is null. */
function inputFrom(sources: Sources, input: OutputPart): Json {
  const value = outputAt(sources, input);
  if (value === undefined && isHidden(sources, input)) throw noValue(sources, input);
  return value ?? null;
}

function asData(opened: Json): Json {
  if (partsOf(opened).length > 0) throw new ProviderError('invalid', 'A sensitive value cannot hold a reference');
  return opened;
}
