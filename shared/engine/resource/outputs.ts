import { equal, holdsSealed, type JsonObject, LIMITS, ProviderError } from '../../base/index.ts';
import { type Context, ifManaged, type Kind, type Observed } from '../../sdk/index.ts';
import { hiddenIn, hiding } from '../model/hidden.ts';
import type { Runtime } from '../model/ports.ts';
import { type DesiredState, type Instance, instancesOf } from '../model/records.ts';
import { ownerOf } from './claims.ts';
import { repeatsSecret, repeatsSensitive, tellingSecrets } from './conceal.ts';
import { isConcealed, PLACE_FIELDS, type Prepared } from './spec.ts';
import { untrustedMatches } from './untrusted.ts';

/** They are stored in clear in any case, and a short sensitive value may equal one by chance. */
const NEVER_SENSITIVE = ['id', 'zone', ...PLACE_FIELDS];

/** What may be stored of a managed resource's outputs, given what the instance had until now. */
export function outputsToStore(
  kind: Kind,
  { outputs, fields }: Pick<Observed, 'outputs' | 'fields'>,
  spec: Prepared,
  { applied, outputs: before, generated }: Pick<Instance, 'applied' | 'outputs' | 'generated'>,
): JsonObject {
  // A built-in kind is read from its record, so some of its outputs are sealed or hidden already.
  if (ifManaged(kind)?.builtin) return concealBuiltin(kind, outputs, spec);
  // `concealed` has only today's values, and the cloud may hold an earlier one.
  const given = spec.keyring.open(applied);
  const mayRepeatSecret = spec.concealed.secrets.some(([text]) => text === '');
  const isSecret = (name: string): boolean =>
    fieldsBehind(kind, name).some((field) => isConcealed(spec.opened[field]) || isConcealed(given[field])) ||
    (name !== 'id' && repeatsSecret(outputs[name], spec.concealed)) ||
    (mayRepeatSecret && hiddenIn(before).includes(name));
  const former = Object.keys(applied).filter((it) => holdsSealed(applied[it]) && !equal(given[it], spec.opened[it]));
  const isLeftBehind = (field: string): boolean => field in fields && !(field in spec.stored);
  const wasSensitive = (name: string): boolean =>
    fieldsBehind(kind, name).some((field) => former.includes(field)) ||
    (holdsSealed(before[name]) &&
      (former.length > 0 || fieldsBehind(kind, name).some(isLeftBehind)) &&
      equal(spec.keyring.open(before[name]), outputs[name]));
  return { ...generated, ...conceal(kind, outputs, spec, Object.keys(outputs).filter(isSecret), wasSensitive) };
}

/** Whether a local file's content is sensitive though no field of its spec is sealed. */
export function hasSensitiveContent(kind: Kind, spec: JsonObject): boolean {
  const { isLocal, sensitiveSources = [] } = ifManaged(kind)?.builtin ?? {};
  if (!isLocal) return false;
  return (
    sensitiveSources.some((it) => spec[it] !== undefined) ||
    (kind.madeFrom?.id ?? []).some((it) => isConcealed(spec[it]))
  );
}

/** Pawl made these itself, so it knows which fields each comes from. */
export function concealBuiltin(
  kind: Kind,
  outputs: JsonObject,
  { opened, stored, keyring }: Pick<Prepared, 'opened' | 'stored' | 'keyring'>,
): JsonObject {
  const from = (name: string): string[] => [name, ...(kind.madeFrom?.[name] ?? [])];
  // A local file is known again only by its checksum, so that is sealed where it would be left out.
  const mayHide = ifManaged(kind)?.builtin?.isLocal ? [] : Object.keys(outputs);
  const hidden = mayHide.filter((name) => from(name).some((field) => isConcealed(opened[field])));
  const sealsAll = hasSensitiveContent(kind, opened);
  const sealed = Object.entries(outputs).map(([name, value = null]) => {
    const isSensitive =
      sealsAll || kind.sensitiveOutputs?.includes(name) || from(name).some((it) => holdsSealed(stored[it]));
    return [name, keyring.seal(value, isSensitive && !hidden.includes(name) && !holdsSealed(value))];
  });
  if (JSON.stringify(sealed).length > LIMITS.resourceBytes)
    throw new ProviderError('too_large', `Its result comes to more than ${LIMITS.resourceBytes / 1024} KiB`);
  return hiding(Object.fromEntries(sealed), [...new Set([...hiddenIn(outputs), ...hidden])]);
}

/** Leaves out the `hidden` outputs, and seals those that repeat something sensitive. */
function conceal(
  kind: Kind,
  outputs: JsonObject,
  spec: Prepared,
  hidden: string[],
  isAlsoSealed: (name: string) => boolean,
): JsonObject {
  const isSensitive = (name: string): boolean =>
    !NEVER_SENSITIVE.includes(name) &&
    (kind.sensitiveOutputs?.includes(name) ||
      fieldsBehind(kind, name).some((field) => holdsSealed(spec.stored[field])) ||
      repeatsSensitive(outputs[name], spec.concealed) ||
      isAlsoSealed(name));
  const sealed = Object.entries(outputs).map(([name, value]) => [
    name,
    value === undefined || hidden.includes(name) ? value : spec.keyring.seal(value, isSensitive(name)),
  ]);
  return hiding(Object.fromEntries(sealed), hidden);
}

/** Runs a lookup, and gives what may be stored of its result. */
export async function lookupOutputs(
  runtime: Runtime,
  kind: Kind,
  context: Context,
  desired: DesiredState,
  spec: Prepared,
  narrow: (matches: Observed[]) => Promise<Observed[]> = async (matches) => matches,
): Promise<JsonObject> {
  const filters = spec.values;
  const shown = JSON.stringify(spec.shown);
  const found = (await kind.lookup?.find(context, filters)) ?? [];
  if (kind.lookup?.isPure && desired.lookup === 'one') return concealBuiltin(kind, found[0]?.outputs ?? {}, spec);
  const present = found.filter(({ state }) => state !== 'gone');
  const untrusted = await untrustedMatches(runtime, kind, context, desired, filters, present);
  const allowed = await narrow(present.filter(({ id }) => !untrusted.has(id)));
  const [some] = untrusted;
  const leftOut =
    some &&
    `What a limited token made is left out, such as ${some}, unless the filters give its id, or a name with the token's prefix`;
  const matches = kind.lookup?.choose?.(allowed, filters) ?? allowed;
  const ids = matches.map(({ id }) => id);
  if (leftOut) context.warn(leftOut);
  if (desired.lookup === 'all') return { ids: ids.toSorted() };
  const [match] = matches;
  if (match && matches.length === 1) return withoutOthersSecrets(runtime, kind, context, spec, match);
  if (!match) throw new ProviderError('not_found', `No ${kind.name} matches ${shown}${leftOut ? `. ${leftOut}` : ''}`);
  throw new ProviderError(
    'ambiguous',
    `${ids.length} of ${kind.name} match ${shown}, such as ${ids.slice(0, 3).join(', ')}. Add a filter, or "all: true"`,
  );
}

/**
 * The record that manages a resource knows its secret and sensitive fields. In any other, only today's secrets can be
 * told. What is sensitive in one stack is not passed to another.
 */
async function withoutOthersSecrets(
  runtime: Runtime,
  kind: Kind,
  context: Context,
  filters: Prepared,
  observed: Observed,
): Promise<JsonObject> {
  const owner = await ownerOf(runtime, { kind: kind.name, id: observed.id, place: context.place });
  const isOwn = owner?.stack === context.mark.stack;
  const specs = owner ? [owner.desired.spec, ...instancesOf(owner).map(({ applied }) => applied)] : [];
  const opened = isOwn ? filters.keyring.open(specs) : specs;
  const isSensitive = (name: string): boolean =>
    !NEVER_SENSITIVE.includes(name) &&
    (holdsSealed(owner?.current?.outputs[name]) ||
      specs.some((spec) => fieldsBehind(kind, name).some((field) => holdsSealed(spec[field]))));
  const secrets = tellingSecrets(runtime).map(([, value]) => JSON.stringify(value.trim() || value).slice(1, -1));
  const hidden = Object.keys(observed.outputs).filter((name) => {
    const text = JSON.stringify(observed.outputs[name] ?? null);
    const isSecret =
      opened.some((spec) => fieldsBehind(kind, name).some((field) => isConcealed(spec[field]))) ||
      secrets.some((secret) => text.includes(secret));
    return name !== 'id' && (isSecret || (!isOwn && isSensitive(name)));
  });
  for (const name of hidden) context.warn(`The output ${name} is left out, as it holds a secret`);
  return conceal(kind, observed.outputs, filters, hidden, isSensitive);
}

/** The fields that an output may repeat, by the rule for names at `Observed.outputs`, or is made from. */
function fieldsBehind({ madeFrom }: Kind, output: string): string[] {
  return [output, output.replace(/^all_/, ''), ...(madeFrom?.[output] ?? [])];
}
