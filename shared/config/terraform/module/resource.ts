import { LanguageError } from '../../../language/errors.ts';
import type { Attribute, Block, Expression } from '../../../language/syntax/ast.ts';
import { referencesIn, traversalOf } from '../../../language/syntax/static.ts';
import type { Diagnostics } from '../diagnostics.ts';
import { flagOf, type Reading } from './constant.ts';
import {
  checkName,
  contentOf,
  type Declaration,
  isEmptyCollection,
  mergedContent,
  onlyBlock,
  type Schema,
  warnNotOverridden,
} from './content.ts';
import {
  conditionsOf,
  dependsOnOf,
  keywordOf,
  listOf,
  pathOf,
  providerOf,
  refersTo,
  repetitionOf,
} from './meta-arguments.ts';
import type { Check, Resource } from './model.ts';

const META_ARGUMENTS = ['count', 'for_each', 'provider', 'depends_on'];
const CONDITIONS = { precondition: 0, postcondition: 0 };
const NO_RESOURCES = ['var', 'local', 'module', 'path', 'terraform', 'tofu', 'self', 'count', 'each'];

const SCHEMAS: Record<Resource['mode'], Schema> = {
  managed: { attributes: META_ARGUMENTS, blocks: { lifecycle: 0, connection: 0, provisioner: 1, _: 0 }, isOpen: true },
  data: { attributes: META_ARGUMENTS, blocks: { lifecycle: 0, _: 0 }, isOpen: true },
};

const LIFECYCLES: Record<Resource['mode'], Schema> = {
  managed: {
    attributes: ['create_before_destroy', 'prevent_destroy', 'ignore_changes', 'replace_triggered_by', 'enabled'],
    blocks: CONDITIONS,
    unsupported: {
      destroy: 'Pawl has no "destroy" in a resource\'s lifecycle. To let go of a resource, use a removed block',
      action_trigger: 'Pawl runs no actions. Remove this block, and run the action after "pawl apply"',
    },
  },
  data: { attributes: ['enabled'], blocks: CONDITIONS },
};

export function resourceKey({ mode, type, name }: Pick<Resource, 'mode' | 'type' | 'name'>): string {
  return `${mode === 'data' ? 'data.' : ''}${type}.${name}`;
}

export function readResource(declaration: Declaration, reading: Reading): Resource {
  const { diagnostics } = reading;
  const [{ type: word, labels, range, body }] = declaration;
  const [type = '', name = ''] = labels;
  const mode = word === 'data' ? 'data' : 'managed';
  for (const label of labels) checkName(label, range, diagnostics);
  const content = mergedContent(declaration, SCHEMAS[mode], diagnostics);
  const isOriginal = (block: Block): boolean => block.range.source === body.range.source;
  const lifecycle = lifecycleOf(content.blocks, isOriginal, LIFECYCLES[mode], diagnostics);
  const preconditions = conditionsOf(lifecycle.blocks, 'precondition', diagnostics);
  const postconditions = conditionsOf(lifecycle.blocks, 'postcondition', diagnostics);
  const ownNames = resourceKey({ mode, type, name }).split('.');
  for (const expression of [...preconditions, ...postconditions].flatMap((it) => [it.condition, it.message])) {
    if (!refersTo(expression, ownNames)) continue;
    diagnostics.error(expression.range, 'A condition cannot name its own resource. In a postcondition, use "self"');
  }
  return {
    mode,
    type,
    name,
    body: content.rest,
    ...repetitionOf(content, lifecycle.attributes.get('enabled'), diagnostics),
    provider: providerOf(content, diagnostics),
    dependsOn: dependsOnOf(content, diagnostics),
    createBeforeDestroy: flagOf(lifecycle.attributes.get('create_before_destroy'), reading),
    preventDestroy: lifecycle.attributes.get('prevent_destroy')?.value,
    ignoreChanges: ignoreChangesOf(lifecycle.attributes.get('ignore_changes'), diagnostics),
    replaceTriggeredBy: listOf(lifecycle.attributes.get('replace_triggered_by'), triggerOf, diagnostics),
    preconditions,
    postconditions,
    provisioners: content.blocks
      .filter((block) => block.type === 'provisioner')
      .map((block) => ({ type: block.labels[0] ?? '', body: block.body, range: block.range })),
    connection: content.blocks.find((block) => block.type === 'connection')?.body,
    range,
  };
}

export function readCheck(block: Block, reading: Reading): { check: Check; data?: Resource } {
  const { diagnostics } = reading;
  const { labels, range, body } = block;
  const [name = ''] = labels;
  checkName(name, range, diagnostics);
  const { blocks } = contentOf(body, { blocks: { data: 2, assert: 0 } }, 'a check block', diagnostics);
  if (!blocks.some(({ type }) => type === 'assert')) diagnostics.error(range, 'A check block needs an assert block');
  const check = { name, assertions: conditionsOf(blocks, 'assert', diagnostics), range };
  const scoped = onlyBlock(blocks, 'data', diagnostics);
  if (!scoped) return { check };
  const data = readResource([scoped], reading);
  const extra =
    data.count ?? data.forEach ?? data.enabled ?? [...data.preconditions, ...data.postconditions][0]?.condition;
  if (extra) diagnostics.error(extra.range, 'A data block inside a check cannot have count, for_each or lifecycle');
  return { check, data: { ...data, check: name } };
}

/** Merges the `lifecycle` blocks of a block and its overrides, argument by argument. */
export function lifecycleOf(
  nested: Block[],
  isOriginal: (block: Block) => boolean,
  schema: Schema,
  diagnostics: Diagnostics,
): { attributes: Map<string, Attribute>; blocks: Block[] } {
  const attributes = new Map<string, Attribute>();
  let blocks: Block[] = [];
  for (const block of nested.filter(({ type }) => type === 'lifecycle')) {
    const content = contentOf(block.body, schema, 'this lifecycle block', diagnostics);
    for (const [name, attribute] of content.attributes) {
      if (isOriginal(block) || overrides(attribute, attributes.get(name))) attributes.set(name, attribute);
      else warnNotOverridden(attribute, diagnostics);
    }
    if (isOriginal(block)) blocks = content.blocks;
    else
      for (const { type, range } of content.blocks) diagnostics.error(range, `An override cannot have a ${type} block`);
  }
  return { attributes, blocks };
}

function overrides({ name, value }: Attribute, before: Attribute | undefined): boolean {
  if (name !== 'ignore_changes') return name !== 'enabled' && name !== 'replace_triggered_by';
  return isAll(value) || !(isEmptyCollection(value) || (before && isAll(before.value)));
}

function isAll(value: Expression): boolean {
  if (value.type !== 'tuple') return keywordOf(value) === 'all';
  return value.items.length === 1 && value.items.every((item) => keywordOf(item) === '*');
}

function ignoreChangesOf(attribute: Attribute | undefined, diagnostics: Diagnostics): Resource['ignoreChanges'] {
  if (attribute && isAll(attribute.value)) return 'all';
  const expected = 'ignore_changes takes names of arguments, such as name or metadata["key"]';
  return listOf(attribute, (item) => ({ path: pathOf(item, expected), range: item.range }), diagnostics);
}

function triggerOf(item: Expression): Expression {
  const traversal = traversalOf(item);
  if (!traversal || NO_RESOURCES.includes(traversal.root) || traversal.steps[0]?.type !== 'attribute') {
    throw new LanguageError(
      'replace_triggered_by takes resources and their attributes, such as TYPE.NAME.id',
      item.range,
    );
  }
  for (const step of traversal.steps) {
    if (step.type === 'splat') throw new LanguageError('replace_triggered_by takes no splat', step.range);
    for (const { root, steps, range } of step.type === 'index' ? referencesIn(step.key) : []) {
      const name = `${root}.${steps[0]?.type === 'attribute' ? steps[0].name : ''}`;
      if (name === 'count.index' || name === 'each.key') continue;
      throw new LanguageError('A key in replace_triggered_by may use only count.index and each.key', range);
    }
  }
  return item;
}
