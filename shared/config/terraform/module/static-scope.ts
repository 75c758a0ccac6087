import { cachePer, didYouMean, getOrAdd } from '../../../base/index.ts';
import { LanguageError } from '../../../language/errors.ts';
import type { Expression } from '../../../language/syntax/ast.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { referencesIn } from '../../../language/syntax/static.ts';
import { object, string } from '../../../language/values/make.ts';
import type { Value } from '../../../language/values/value.ts';
import { quote } from '../../manifest/problems.ts';
import { evaluateWith, type World } from './constant.ts';
import type { Definition } from './definition.ts';
import type { Variable } from './model.ts';
import { conformed } from './variable.ts';

/** The value that the caller gives a variable, if any. */
export type GivenValues = (name: string, variable: Variable) => Value | undefined;

/** What the scopes of one configuration share. */
export interface Surroundings {
  world: World;
  workspace: string;
  /** The values that are being worked out, each waiting for the next. */
  waiting: number;
}

const LONGEST_CHAIN = 200;
const RULE = 'The source and the version of a module may use only variables and locals that wait for no resource';

const referencesOf = cachePer((expression: Expression) => referencesIn(expression));

/** The values of one call of a module that are known before its own calls are loaded. Each is made when asked for. */
export class StaticScope {
  readonly #module: Definition;
  readonly #given: GivenValues;
  readonly #surroundings: Surroundings;
  /** Undefined while it is being worked out. */
  readonly #values = new Map<string, Value | undefined>();

  constructor(module: Definition, given: GivenValues, surroundings: Surroundings) {
    this.#module = module;
    this.#given = given;
    this.#surroundings = surroundings;
  }

  /** Throws a `LanguageError`. */
  evaluate(expression: Expression): Value {
    const roots = new Map<string, Map<string, Value>>();
    for (const { root, steps, range } of referencesOf(expression)) {
      this.#surroundings.world.budget.step();
      const [step] = steps;
      const key = step?.type === 'index' && step.key.type === 'string' ? step.key.value : undefined;
      const name = step?.type === 'attribute' ? step.name : key;
      if (name === undefined) throw new LanguageError(RULE, range);
      getOrAdd(roots, root, () => new Map()).set(name, this.#once(root, name, range));
    }
    const variables = new Map([...roots].map(([root, entries]) => [root, object(entries)]));
    return evaluateWith(expression, variables, this.#surroundings.world);
  }

  #once(root: string, name: string, range: Range): Value {
    const key = `${root}.${name}`;
    const known = this.#values.get(key);
    if (known) return known;
    if (this.#values.has(key)) throw new LanguageError(`${key} depends on itself`, range);
    if (this.#surroundings.waiting >= LONGEST_CHAIN) {
      throw new LanguageError(
        `The source of a module needs a chain of over ${LONGEST_CHAIN} values`,
        range,
        'too_large',
      );
    }
    this.#values.set(key, undefined);
    this.#surroundings.waiting += 1;
    try {
      const value = this.#make(root, name, range);
      this.#values.set(key, value);
      return value;
    } catch (error) {
      this.#values.delete(key);
      throw error;
    } finally {
      this.#surroundings.waiting -= 1;
    }
  }

  #make(root: string, name: string, range: Range): Value {
    if (root === 'var') return this.#variable(name, range);
    if (root === 'local') return this.evaluate(declared(this.#module.locals, 'local value', name, range).value);
    if (root === 'path' && name === 'module') return string(this.#module.path);
    if (root === 'path' && name === 'root') return string('.');
    if (root === 'path' && name === 'cwd') return string(process.cwd());
    if ((root === 'terraform' || root === 'tofu') && name === 'workspace') return string(this.#surroundings.workspace);
    throw new LanguageError(RULE, range);
  }

  #variable(name: string, range: Range): Value {
    const variable = declared(this.#module.variables, 'variable', name, range);
    const given = this.#given(name, variable);
    const isSet = given && (given.kind !== 'null' || variable.nullable);
    const value = isSet ? conformed(given, variable, range) : variable.default;
    if (!value)
      throw new LanguageError(`The variable ${quote(name)} needs a value, since a module's source uses it`, range);
    return variable.sensitive ? { ...value, sensitive: true } : value;
  }
}

function declared<T>(all: Map<string, T>, what: string, name: string, range: Range): T {
  const found = all.get(name);
  if (found) return found;
  throw new LanguageError(`There is no ${what} ${quote(name)}${didYouMean(name, all.keys())}`, range);
}
