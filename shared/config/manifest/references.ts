import { didYouMean, isExpression, type Json } from '../../base/index.ts';
import { groupName, SMALL_BLOCK } from '../../engine/index.ts';
import { each, fail, index, keysOf, NOT_PLAIN, variable } from './plain-values.ts';
import { quote } from './problems.ts';
import { KEY_PATTERN, RESERVED_NAMES } from './scalars.ts';
import { DEFERRED, isUnknown, type Scope, type Shape, type Target, UNKNOWN } from './scope.ts';
import { asIndex, ESCAPE_HINT, Mistake, type Reference, type Step } from './template.ts';

export const SECRET_IN_SPEC = 'A secret can be used only in a spec, as anywhere else it would be stored or shown';
export const SECRET_BY_NAME = 'Write out the name of a secret, as in secret.NAME, so that no variable can choose it';

/** Words of the language, unless a resource has the name. */
const SECTIONS = ['local', 'module', 'path'];
const LITERALS = /^(true|false|null|-\d+)$/;

export function isOff(name: string, output: string): string {
  return `${quote(name)} is off, as its "when" is false. Give this the same "when", or write try(${name}.${output}, null)`;
}

/** The value of a reference, or the expression that will give it. Throws a `Mistake`. */
export function resolve(reference: Reference, scope: Scope): Json {
  const { root, steps } = reference;
  if (root === 'var') return variable(stepsOf(steps, scope), scope);
  if (root === 'secret') return secret(steps, scope);
  if (root === 'each') return each(stepsOf(steps, scope), scope);
  if (root === 'count' && isFree(root, scope) && stepsOf(steps, scope).join() === 'index') return index([], scope);
  return root === 'index' ? index(steps, scope) : output(reference, scope);
}

/** Undefined if it only has the form of a plain reference, as `local.a` has, and is the language's to evaluate. */
export function resolveIfPlain(reference: Reference, scope: Scope): Json | undefined {
  const { root, steps } = reference;
  const isWord = steps.length > 0 ? SECTIONS.includes(root) || /^-?\d+$/.test(root) : LITERALS.test(root);
  if (isWord && isFree(root, scope)) return undefined;
  try {
    return resolve(reference, scope);
  } catch (error) {
    // In `var.sizes[box.name]`, a key that is written so comes first.
    const mayBeComputed = error instanceof Mistake && steps.some((step) => scope.targets?.has(dottedWord(step) ?? ''));
    if (error === NOT_PLAIN || mayBeComputed) return undefined;
    throw error;
  }
}

/** The resources that a name in `depends_on` stands for. Throws a `Mistake`. */
export function resolveAddress({ root, steps }: Reference, scope: Scope): string[] {
  const target = targetOf(root, scope);
  const [first, ...rest] = steps;
  if (rest.length > 0 || (first && 'field' in first)) fail(() => `Name the resource alone, as in ${quote(root)}`);
  if (first && 'key' in first) {
    try {
      const key = keyOf(root, first, target, scope);
      return target?.shape().off.has(key) ? [] : [`${root}[${key}]`];
    } catch (error) {
      if (error === NOT_PLAIN) fail(() => `Put this key in \${…}, as in ${root}[\${local.key}]`);
      throw error;
    }
  }
  if (!target) return [root];
  const { keys = new Set<string>() } = shapeOf(target, scope);
  if (keys.size > SMALL_BLOCK) return [groupName(root)];
  return [...keys].map((key) => (target.repeated ? `${root}[${key}]` : root));
}

/** Whoever asks waits with a block that is deferred. Throws a `Mistake`. */
export function shapeOf(target: Target, { needs }: Scope): Shape {
  const shape = target.shape();
  if (shape.isDeferred) needs.add(DEFERRED);
  return shape;
}

function isFree(word: string, { targets }: Scope): boolean {
  return targets !== undefined && !targets.has(word);
}

/** The first word of a key that has dots and no quotes. */
function dottedWord(step: Step): string | undefined {
  return 'key' in step && step.isBare ? /^([\w-]+)\./.exec(String(step.key))?.[1] : undefined;
}

function stepsOf(steps: Step[], scope: Scope): (string | number)[] {
  const { sections, instance } = scope;
  return steps.map((step) => {
    if ('field' in step) return step.field;
    if ('every' in step) throw NOT_PLAIN;
    const word = dottedWord(step);
    const hasLocals = word === 'local' && sections && keysOf(sections.locals).length > 0;
    if (hasLocals || (word === 'module' && sections?.modules.size)) throw NOT_PLAIN;
    const isIndex = word && step.key === 'count.index' && instance?.index !== undefined && isFree(word, scope);
    if (typeof step.key !== 'object' && !isIndex) return step.key;
    const key = typeof step.key === 'object' ? resolve(step.key, scope) : index([], scope);
    if (typeof key === 'string') return asIndex(key);
    if (typeof key === 'number') return key;
    if (isUnknown(key)) throw UNKNOWN;
    if (isExpression(key)) throw NOT_PLAIN;
    return fail('What is in brackets must be text or a number that is known in advance');
  });
}

function secret(steps: Step[], scope: Scope): Json {
  if (scope.allows !== 'secrets') fail(SECRET_IN_SPEC);
  const isWritten = (step: Step): boolean => {
    if (!('key' in step)) return true;
    if (typeof step.key !== 'object') return !dottedWord(step);
    return step.key.root === 'each' && scope.instance?.isWritten === true && step.key.steps.every(isWritten);
  };
  if (!steps.every(isWritten)) fail(SECRET_BY_NAME);
  const [name, ...rest] = stepsOf(steps, scope);
  if (typeof name !== 'string' || rest.length > 0 || !/^\w{1,100}$/.test(name)) {
    fail('Write a secret as ${secret.NAME}, with only letters, digits and "_" in the name');
  }
  return { $expr: [{ secret: name }] };
}

export function targetOf(name: string, { targets, vars }: Scope, hint = ''): Target | undefined {
  const target = targets?.get(name);
  if (target || !targets) return target;
  return fail(() => {
    if (name === 'count') return `Write \${count.index} for the number of the instance. ${ESCAPE_HINT}`;
    if (/^(openstack|google)_\w+_\w+$/.test(name)) return 'Leave the type out of a reference, as in ${box.id}';
    if (Object.hasOwn(vars, name)) return `There is no resource ${quote(name)} (did you mean \${var.${name}}?)`;
    const suggestion = didYouMean(name, [...targets.keys(), ...RESERVED_NAMES]);
    return `There is no resource ${quote(name)}${suggestion || hint}`;
  });
}

function keyOf(root: string, step: Step, target: Target | undefined, scope: Scope): string {
  const key = String(stepsOf([step], scope)[0]);
  if (target && !target.repeated) fail(() => `${quote(root)} has no count or for_each, so it takes no brackets`);
  const { keys, off } = target && !scope.isCounting ? shapeOf(target, scope) : ({} as Partial<Shape>);
  if (keys ? !keys.has(key) && !off?.has(key) : !KEY_PATTERN.test(key)) {
    fail(() => {
      const all = [...(keys ?? [])];
      const some = all.length > 6 ? [...all.slice(0, 3), '…', all.at(-1)] : all;
      const hint = /^\d+$/.test(key) ? '' : didYouMean(key, all);
      return `There is no ${quote(`${root}[${key}]`)}${hint || (keys ? `. ${root} has ${some.join(', ') || 'no instances'}` : '')}`;
    });
  }
  return key;
}

function output({ root, steps }: Reference, scope: Scope): Json {
  if (scope.allows === 'values') {
    fail(() => {
      const hint = Object.hasOwn(scope.vars, root)
        ? ` (did you mean \${var.${root}}?)`
        : didYouMean(root, RESERVED_NAMES);
      return `This must be known before anything is made, so it can use variables but not ${quote(root)}${hint}`;
    });
  }
  const target = targetOf(root, scope, `. ${ESCAPE_HINT}`);
  const [first, ...rest] = steps;
  const indexed = first !== undefined && !('field' in first);
  if (target?.repeated && !indexed) {
    const [key = 0] = (!scope.isCounting && target.shape().keys) || [];
    fail(
      () => `${quote(root)} has count or for_each. Pick one, as in \${${root}[${key}].id}, or all: \${${root}[*].id}`,
    );
  }
  const [name, ...deeper] = stepsOf(indexed ? rest : steps, scope);
  if (name === undefined) {
    const example = `\${${root}${indexed ? '[0]' : ''}.id}`;
    fail(() => `Name an output of ${quote(root)}, as in ${example}${target ? '' : `. ${ESCAPE_HINT}`}`);
  }
  const outputs = target?.outputs;
  if (outputs && !outputs.includes(String(name))) {
    const hint = (): string => didYouMean(String(name), outputs) || `. Its outputs are ${outputs.join(', ')}`;
    fail(() => `${root} (${target.what}) has no output ${quote(String(name))}${hint()}`);
  }
  const path = [String(name), ...deeper.map((step) => asIndex(String(step)))];
  const of = (resource: string): Json => ({ $expr: [{ resource, path }] });
  if (indexed && 'every' in first) {
    if (!target?.repeated && !target?.hasWhen)
      fail('[*] works in a spec or an output of a manifest, on a resource with count, for_each or when');
    const { keys } = shapeOf(target, scope);
    return keys ? [...keys].map((key) => of(target.repeated ? `${root}[${key}]` : root)) : UNKNOWN;
  }
  const key = indexed ? keyOf(root, first, target, scope) : '';
  const resource = indexed ? `${root}[${key}]` : root;
  if (!target?.hasWhen || !shapeOf(target, scope).off.has(key)) return of(resource);
  return scope.takesOff ? null : fail(() => isOff(resource, String(name)));
}
