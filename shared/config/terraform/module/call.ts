import type { Attribute, Block, Expression } from '../../../language/syntax/ast.ts';
import type { Diagnostics } from '../diagnostics.ts';
import type { Reading } from './constant.ts';
import { addOnce, attributesOf, checkName, type Declaration, mergedContent, required, type Schema } from './content.ts';
import { dependsOnOf, providerReferenceOf, repetitionOf } from './meta-arguments.ts';
import type { ModuleCall, ProviderReference } from './model.ts';
import { lifecycleOf } from './resource.ts';

/** A `module` block, before its source is followed. */
export interface WrittenCall extends Omit<ModuleCall, 'module'> {
  source?: Expression;
  version?: Expression;
}

const MODULE: Schema = {
  attributes: ['source', 'version', 'count', 'for_each', 'depends_on', 'providers'],
  blocks: { lifecycle: 0, _: 0 },
  isOpen: true,
};

export function readCall(declaration: Declaration, { diagnostics }: Reading): WrittenCall {
  const [block] = declaration;
  const { labels, range, body } = block;
  const [name = ''] = labels;
  checkName(name, range, diagnostics);
  const content = mergedContent(declaration, MODULE, diagnostics);
  const isOriginal = (nested: Block): boolean => nested.range.source === body.range.source;
  const lifecycle = lifecycleOf(content.blocks, isOriginal, { attributes: ['enabled'] }, diagnostics);
  const inputs = new Map<string, Attribute>();
  for (const input of attributesOf(content.rest, diagnostics))
    addOnce(inputs, input.name, input, 'The input', diagnostics);
  return {
    name,
    source: required(content, 'source', block, diagnostics),
    version: content.attributes.get('version')?.value,
    inputs,
    ...repetitionOf(content, lifecycle.attributes.get('enabled'), diagnostics),
    providers: providersOf(content.attributes.get('providers')?.value, diagnostics),
    dependsOn: dependsOnOf(content, diagnostics),
    range,
  };
}

function providersOf(written: Expression | undefined, diagnostics: Diagnostics): ModuleCall['providers'] {
  if (!written) return undefined;
  if (written.type !== 'object') {
    diagnostics.error(written.range, 'providers must be a map that is written out, such as { NAME = NAME.ALIAS }');
    return undefined;
  }
  const providers = new Map<string, ProviderReference>();
  for (const { key, value } of written.entries) {
    const [inChild, inParent] = [key, value].map((it) => diagnostics.attempt(() => providerReferenceOf(it)));
    if (inChild?.key) diagnostics.error(inChild.range, "The module's name for a provider cannot have a key");
    else if (inChild && inParent) addOnce(providers, inChild.name, inParent, 'The provider', diagnostics);
  }
  return providers.size > 0 ? providers : undefined;
}
