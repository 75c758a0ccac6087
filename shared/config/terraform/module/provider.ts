import { didYouMean } from '../../../base/index.ts';
import { LanguageError } from '../../../language/errors.ts';
import type { Attribute, Block, Expression } from '../../../language/syntax/ast.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { quote } from '../../manifest/problems.ts';
import type { Diagnostics } from '../diagnostics.ts';
import { type Reading, textOf } from './constant.ts';
import { checkName, contentOf, type Declaration, mergedContent, type Schema, warnNotOverridden } from './content.ts';
import { keywordOf, listOf, providerReferenceOf } from './meta-arguments.ts';
import type { Provider } from './model.ts';

/** An entry of `required_providers`. */
export interface Requirement {
  type: string;
  /** Its `configuration_aliases`, each as `NAME.ALIAS`. */
  aliases: string[];
  range: Range;
}

const RESERVED = ['count', 'depends_on', 'source'];
const PROVIDER: Schema = { attributes: ['alias', 'for_each', 'version', ...RESERVED], blocks: { _: 0 }, isOpen: true };
const REQUIREMENT = ['source', 'version', 'configuration_aliases'];
const PROVIDER_NAME = /^[\p{L}\p{N}]+(-[\p{L}\p{N}]+)*$/u;

/** Its key in `Module.providers`. */
export function providerKey({ labels: [name = ''], body }: Block, reading: Reading): string {
  const alias = textOf(
    contentOf(body, PROVIDER, 'a provider block', reading.diagnostics).attributes.get('alias'),
    reading,
  );
  return alias === undefined ? name : `${name}.${alias}`;
}

export function readProvider(declaration: Declaration, reading: Reading): Provider {
  const { diagnostics } = reading;
  const [{ labels, range }] = declaration;
  const [name = ''] = labels;
  checkProviderName(name, range, diagnostics);
  const { attributes, rest } = mergedContent(declaration, PROVIDER, diagnostics);
  for (const reserved of RESERVED.flatMap((it) => attributes.get(it) ?? [])) {
    diagnostics.error(reserved.range, `A provider block cannot have ${reserved.name}`);
  }
  const alias = textOf(attributes.get('alias'), reading);
  if (alias !== undefined) checkName(alias, attributes.get('alias')?.value.range ?? range, diagnostics);
  const forEach = mergedContent([declaration[0]], PROVIDER, diagnostics).attributes.get('for_each');
  const last = attributes.get('for_each');
  if (last && last.range.source !== forEach?.range.source) warnNotOverridden(last, diagnostics);
  if (forEach && alias === undefined) diagnostics.error(forEach.range, 'A provider block with for_each needs an alias');
  return { name, alias, forEach: forEach?.value, body: rest, range };
}

export function readRequirement({ name, value, range }: Attribute, reading: Reading): Requirement {
  const { diagnostics } = reading;
  checkProviderName(name, range, diagnostics);
  const requirement: Requirement = { type: name, aliases: [], range };
  // Old projects give the version alone.
  if (value.type === 'string' || value.type === 'number') return requirement;
  if (value.type !== 'object') {
    diagnostics.error(value.range, 'This must be an object, such as { source = "NAMESPACE/TYPE" }');
    return requirement;
  }
  const aliasOf = (item: Expression): string => {
    const { name: alias, key } = providerReferenceOf(item);
    if (alias.split('.')[0] === name && !key) return alias;
    throw new LanguageError(`This must be ${name}.ALIAS`, item.range);
  };
  for (const entry of value.entries) {
    const field = { name: keywordOf(entry.key) ?? '', value: entry.value, range: entry.key.range };
    if (field.name === 'configuration_aliases') requirement.aliases = listOf(field, aliasOf, diagnostics);
    else if (field.name === 'source') requirement.type = typeIn(field, reading) ?? name;
    else if (field.name === 'version') textOf(field, reading);
    else {
      const advice = didYouMean(field.name, REQUIREMENT) || '. Settings go in a provider block';
      diagnostics.error(field.range, `There is no ${quote(field.name)} in an entry of required_providers${advice}`);
    }
  }
  return requirement;
}

function typeIn(source: Attribute, reading: Reading): string | undefined {
  const parts = textOf(source, reading)?.toLowerCase().split('/');
  const type = parts?.at(-1) ?? '';
  if (!parts) return undefined;
  if (parts.length <= 3 && !parts.includes('') && PROVIDER_NAME.test(type)) return type;
  reading.diagnostics.error(source.value.range, 'The source of a provider is NAMESPACE/TYPE, or HOST/NAMESPACE/TYPE');
  return undefined;
}

function checkProviderName(name: string, range: Range, diagnostics: Diagnostics): void {
  if (PROVIDER_NAME.test(name) && name === name.toLowerCase()) return;
  diagnostics.error(
    range,
    `${quote(name)} cannot name a provider. Use small letters and digits, with "-" between words`,
  );
}
