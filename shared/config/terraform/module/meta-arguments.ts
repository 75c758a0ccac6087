// The arguments that several types of block share.

import { LanguageError } from '../../../language/errors.ts';
import type { Attribute, Block, Expression } from '../../../language/syntax/ast.ts';
import { referencesIn, traversalOf, unquoted } from '../../../language/syntax/static.ts';
import type { Diagnostics } from '../diagnostics.ts';
import { literalKey } from './address.ts';
import { type Content, contentOf, required } from './content.ts';
import type { Condition, ProviderReference, Repetition } from './model.ts';

/** Reads each item of a list that is written out. An item in quotes is read as what they hold. */
export function listOf<T>(
  attribute: Pick<Attribute, 'name' | 'value'> | undefined,
  read: (item: Expression) => T,
  diagnostics: Diagnostics,
): T[] {
  if (!attribute) return [];
  const { name, value } = attribute;
  if (value.type === 'tuple') return value.items.flatMap((it) => diagnostics.attempt(() => [read(unquoted(it))]) ?? []);
  diagnostics.error(value.range, `${name} must be a list that is written out, in [ ]`);
  return [];
}

/** The names and keys of a reference such as `a.b[0]`, which must all be written out. */
export function pathOf(expression: Expression, expected: string): (string | number)[] {
  const traversal = traversalOf(expression);
  if (!traversal) throw new LanguageError(expected, expression.range);
  const rest = traversal.steps.map((step) => {
    if (step.type === 'splat') throw new LanguageError(expected, expression.range);
    return step.type === 'attribute' ? step.name : literalKey(step.key);
  });
  return [traversal.root, ...rest];
}

export function keywordOf(expression: Expression): string | undefined {
  if (expression.type === 'string') return expression.value;
  return expression.type === 'variable' ? expression.name : undefined;
}

export function dependsOnOf({ attributes }: Content, diagnostics: Diagnostics): Expression[] {
  const read = (item: Expression): Expression => {
    pathOf(item, 'depends_on takes references, such as TYPE.NAME or module.NAME');
    return item;
  };
  return listOf(attributes.get('depends_on'), read, diagnostics);
}

export function repetitionOf(
  { attributes }: Content,
  enabled: Attribute | undefined,
  diagnostics: Diagnostics,
): Repetition {
  const [first, second] = [attributes.get('count'), attributes.get('for_each'), enabled].filter(
    (it) => it !== undefined,
  );
  if (!first) return {};
  if (second) diagnostics.error(second.range, `A block cannot have both ${first.name} and ${second.name}`);
  if (first.name === 'count') return { count: first.value };
  return first.name === 'for_each' ? { forEach: first.value } : { enabled: first.value };
}

/** Throws a `LanguageError`. */
export function providerReferenceOf(written: Expression): ProviderReference {
  const { range } = written;
  const { root, steps = [] } = traversalOf(unquoted(written)) ?? {};
  const [alias, index, extra] = steps;
  if (root !== undefined && !alias) return { name: root, range };
  if (root !== undefined && alias?.type === 'attribute' && !extra) {
    const name = `${root}.${alias.name}`;
    if (!index) return { name, range };
    if (index.type === 'index') return { name, key: index.key, range };
  }
  throw new LanguageError('This must name a provider, as NAME, NAME.ALIAS or NAME.ALIAS[KEY]', range);
}

export function providerOf({ attributes }: Content, diagnostics: Diagnostics): ProviderReference | undefined {
  const written = attributes.get('provider')?.value;
  return written && diagnostics.attempt(() => providerReferenceOf(written));
}

export function conditionsOf(blocks: Block[], type: string, diagnostics: Diagnostics): Condition[] {
  return blocks.flatMap((block) => {
    if (block.type !== type) return [];
    const content = contentOf(block.body, { attributes: ['condition', 'error_message'] }, `this ${type}`, diagnostics);
    const condition = required(content, 'condition', block, diagnostics);
    const message = required(content, 'error_message', block, diagnostics);
    if (!condition || !message) return [];
    const [references] = diagnostics.attempt(() => [condition, message].map(referencesIn)) ?? [];
    if (!references) return [];
    if (references.length > 0) return [{ condition, message }];
    diagnostics.error(condition.range, 'This condition refers to nothing, so it checks nothing');
    return [];
  });
}

/** Whether an expression has a reference that starts with these names. */
export function refersTo(expression: Expression, [first, ...names]: string[]): boolean {
  return referencesIn(expression).some(
    ({ root, steps }) =>
      root === first &&
      names.every((name, index) => {
        const step = steps[index];
        if (step?.type === 'index') return step.key.type === 'string' && step.key.value === name;
        return step?.type === 'attribute' && step.name === name;
      }),
  );
}
