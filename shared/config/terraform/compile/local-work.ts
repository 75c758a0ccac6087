// What a command does on its own machine. None of it goes into a request, which says only that there is some.

import type { Input, JsonObject } from '../../../base/index.ts';
import { type DesiredResource, hasKey, withoutKeys } from '../../../engine/index.ts';
import { Budget, charging } from '../../../language/budget.ts';
import { inputValue, substitute } from '../../../language/evaluate/residual.ts';
import type { Attribute } from '../../../language/syntax/ast.ts';
import { placeOf } from '../../../language/syntax/position.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { isWhollyKnown } from '../../../language/values/inspect.ts';
import { toJson } from '../../../language/values/json.ts';
import { nullOf, number, object, string, unknown } from '../../../language/values/make.ts';
import { holdsSensitive, unmarkedDeep } from '../../../language/values/marks.ts';
import { STRING, type Type } from '../../../language/values/types.ts';
import type { ObjectValue, Value } from '../../../language/values/value.ts';
import { given } from '../../compiled/write.ts';
import { Diagnostics } from '../diagnostics.ts';
import type { TerraformType } from '../resource-types/type.ts';
import { converted } from './arguments.ts';
import type { Block } from './block.ts';
import { COMPILE_LIMITS } from './compilation.ts';
import { isLocalFile } from './local-files.ts';
import { attemptAt } from './placed.ts';
import { ARGUMENTS, CONNECTION, type ProvisionerBlock, type Provisioning } from './provisioners.ts';
import { type Site, valueAt, withVariables } from './scope.ts';

export type ValueFor = (input: Input) => Value | undefined;

/** Arguments in clear, less those that are null, and the names of the sensitive ones. */
export interface Filled {
  values: JsonObject;
  sensitive: string[];
}

export interface Provisioner {
  type: string;
  /** Where it is written. */
  at: string;
  continues: boolean;
  /** Throws a `ValidationError`. */
  evaluate(valueFor: ValueFor): { own: Filled; connection: Filled };
}

export interface LocalWork {
  /** The root module's, where relative paths start. */
  folder: string;
  /** By name: gives the spec of a local file, or only one field of it. Throws a `ValidationError`. */
  files: Map<string, (valueFor: ValueFor, only?: string) => Filled>;
  /** By MD5: where each file is that is too large to travel in the request. */
  uploads: Map<string, string>;
  create: Map<string, Provisioner[]>;
  /**
   * By address with no keys, as the instance may have left the configuration. `fieldOf` reads its last spec, and every
   * input is an output of its own.
   */
  destroy: Map<
    string,
    { kind: string; of(name: string, fieldOf: (field: string) => Value | undefined): Provisioner[] }
  >;
}

/** Notes the work for one instance, and gives what its request says of that. */
export function noteLocalWork(
  site: Site,
  name: string,
  { blocks }: Provisioning,
  { type, spec, value }: { type: TerraformType; spec: ObjectValue | undefined; value(): Value },
): DesiredResource['local'] {
  const { local, skipsProvisioners } = site.compilation;
  const isFile = isLocalFile(site, type);
  if (!isFile && blocks.length === 0) return undefined;
  if (isFile && spec) {
    local.files.set(name, (valueFor, only) =>
      afresh(site, (own) => {
        const fields = [...spec.entries].filter(([field]) => field === (only ?? field));
        return filled(
          own,
          fields.map(([field, it]) => ({ name: field, value: it, type: STRING })),
          valueFor,
        );
      }),
    );
  }
  const atCreate = blocks.filter(({ when }) => when === 'create');
  const runs = atCreate.length > 0 && !skipsProvisioners;
  if (runs)
    local.create.set(
      name,
      atCreate.map((block) => provisionerOf(site, block, () => ({ self: value() }))),
    );
  for (const block of blocks) refuseWindows(site, block);
  return given({
    create: isFile || runs || undefined,
    destroy: isFile || atCreate.length < blocks.length || undefined,
    skipped: (atCreate.length > 0 && skipsProvisioners) || undefined,
  });
}

export function noteDestroyWork(site: Site, { name, provisioning }: Block, type: TerraformType): void {
  const { compilation, instance } = site;
  const blocks = provisioning.blocks.filter(({ when }) => when === 'destroy');
  if (blocks.length === 0 || compilation.skipsProvisioners) return;
  const own = { compilation, instance: { ...instance, isStandIn: false } };
  compilation.local.destroy.set(withoutKeys(instance.prefix + name), {
    kind: type.kind,
    of: (address, fieldOf) =>
      blocks.map((block) =>
        provisionerOf(own, block, () => ({ ...keyIn(address), self: lastSelf(type, address, fieldOf) })),
      ),
  });
}

/** `self` as it was last applied, whatever the configuration says by now. */
function lastSelf(type: TerraformType, resource: string, fieldOf: (field: string) => Value | undefined): Value {
  const config = Object.entries(type.schema.attributes).map(([name, attribute]): [string, Value] => {
    const [[field] = []] = type.fieldsOf([name]);
    return [name, field === undefined ? nullOf(attribute.type) : (fieldOf(String(field)) ?? unknown(attribute.type))];
  });
  return type.attributesOf(object(config), (...path) => inputValue({ resource, path }), [[]]);
}

function keyIn(address: string): Record<string, Value> {
  const key = hasKey(address) ? /\[(\d+|"(?:[^"\\]|\\.)*")\]$/.exec(address)?.[1] : undefined;
  if (key === undefined) return {};
  if (!key.startsWith('"')) return { count: object([['index', number(Number(key))]]) };
  // An address quotes as JSON does, but for these.
  const json = key.replace(/\\\\|\\U([\da-f]{8})|([$%])\2(?=\{)/g, (whole, hex?: string, sign?: string) =>
    hex ? String.fromCodePoint(Number.parseInt(hex, 16)) : (sign ?? whole),
  );
  return { each: object([['key', string(JSON.parse(json))]]) };
}

const ONLY: Record<string, string> = { type: 'ssh', target_platform: 'unix' };

/** What cannot be told yet is refused when it is to run. */
function refuseWindows(site: Site, { connection }: ProvisionerBlock): void {
  for (const { name, value: expression, range } of connection.filter((it) => Object.hasOwn(ONLY, it.name))) {
    const value = valueAt(withVariables(site, { self: unknown() }), expression);
    if (value.kind !== 'string' || value.value === '' || value.value === ONLY[name]) continue;
    const message = `${name} can only be "${ONLY[name]}", as Pawl has no WinRM and provisions no Windows. To go on without provisioners, pass --skip-provisioners`;
    site.compilation.diagnostics.error(range, message, 'unsupported');
  }
}

function provisionerOf(site: Site, block: ProvisionerBlock, variables: () => Record<string, Value>): Provisioner {
  const { type, range, continues, attributes, connection } = block;
  const evaluate: Provisioner['evaluate'] = (valueFor) =>
    afresh(site, (fresh) => {
      const own = withVariables(fresh, attemptAt(fresh.compilation, range, variables) ?? {});
      const fill = (all: Attribute[], types: Record<string, Type> = {}): Filled => {
        const written = all.map((it) => ({ ...it, value: valueAt(own, it.value), type: types[it.name] ?? STRING }));
        return filled(own, written, valueFor);
      };
      return { own: fill(attributes, ARGUMENTS[type]), connection: fill(connection, CONNECTION) };
    });
  return { type, at: placeOf(range), continues, evaluate };
}

/** Evaluates after the compilation has ended, with limits and mistakes of its own. */
function afresh<T>({ compilation, instance, repeat }: Site, work: (site: Site) => T): T {
  const [diagnostics, budget] = [new Diagnostics(), new Budget(COMPILE_LIMITS)];
  const own = { ...compilation, diagnostics, world: { ...compilation.world, budget } };
  // A copy of the instance shares nothing that was evaluated ahead.
  const result = charging(budget, () => work({ compilation: own, instance: { ...instance }, repeat }));
  diagnostics.throwIfAny();
  return result;
}

function filled(
  site: Site,
  all: { name: string; value: Value; type: Type; range?: Range }[],
  valueFor: ValueFor,
): Filled {
  const { compilation } = site;
  const result: Filled = { values: {}, sensitive: [] };
  for (const { name, value: written, type, range } of all) {
    const before = compilation.diagnostics.count;
    const found = attemptAt(compilation, range, () => substitute(written, valueFor, compilation.world));
    const value = converted(site, found ?? unknown(), type, name, range);
    if (holdsSensitive(value)) result.sensitive.push(name);
    if (isWhollyKnown(value)) result.values[name] = toJson(unmarkedDeep(value)) ?? undefined;
    else if (before === 0 && compilation.diagnostics.count === 0)
      compilation.diagnostics.error(range, `${name} needs a value that Pawl does not have`);
  }
  return { ...result, values: given(result.values) };
}
