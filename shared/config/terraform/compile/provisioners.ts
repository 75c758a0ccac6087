// A resource's `provisioner` and `connection` blocks, checked as far as their text tells. As in Terraform they are
// evaluated only when they run, since they may read a file that the same apply writes.

import { didYouMean } from '../../../base/index.ts';
import type { Attribute, Body } from '../../../language/syntax/ast.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { referencesIn, unquoted } from '../../../language/syntax/static.ts';
import { BOOL, listOf, mapOf, NUMBER, STRING, type Type } from '../../../language/values/types.ts';
import { quote } from '../../manifest/problems.ts';
import type { Diagnostics } from '../diagnostics.ts';
import { contentOf, onlyBlock } from '../module/content.ts';
import { keywordOf } from '../module/meta-arguments.ts';
import type { Resource } from '../module/model.ts';
import { namesIn } from '../resource-types/declaration.ts';
import type { Compilation } from './compilation.ts';
import { ownOf } from './layout.ts';
import { boundBy, type Mistake, type Reference, type ReferenceReader } from './references.ts';

const texts = (names: string): Record<string, Type> => Object.fromEntries(namesIn(names).map((it) => [it, STRING]));

export const ARGUMENTS: Record<string, Record<string, Type>> = {
  'local-exec': {
    ...texts('command working_dir'),
    interpreter: listOf(STRING),
    environment: mapOf(STRING),
    quiet: BOOL,
  },
  'remote-exec': { inline: listOf(STRING), script: STRING, scripts: listOf(STRING) },
  file: texts('source content destination'),
};

/** Of each list, one must be there. */
const REQUIRED: Record<string, string[]> = {
  'local-exec': ['command'],
  'remote-exec': ['inline script scripts'],
  file: ['source content', 'destination'],
};

export const CONNECTION: Record<string, Type> = {
  ...texts('type target_platform host user password private_key host_key timeout script_path'),
  ...texts('bastion_host bastion_user bastion_password bastion_private_key bastion_host_key'),
  port: NUMBER,
  bastion_port: NUMBER,
  agent: BOOL,
};

const LACKING = namesIn(`certificate bastion_certificate agent_identity https insecure use_ntlm cacert
  proxy_scheme proxy_host proxy_port proxy_user_name proxy_user_password`);

export interface ProvisionerBlock {
  type: string;
  range: Range;
  when: string;
  continues: boolean;
  attributes: Attribute[];
  /** The resource's, with the provisioner's own over it. Empty for `local-exec`. */
  connection: Attribute[];
}

export interface Provisioning {
  blocks: ProvisionerBlock[];
  /** What the resource waits for on their account. */
  references: Reference[];
  /** What Pawl lacks. It is a mistake only if the resource has an instance. */
  refusals: Mistake[];
}

export function readProvisioners(
  compilation: Compilation,
  [name, resource]: [string, Resource],
  reader: ReferenceReader,
): Provisioning {
  const { diagnostics, skipsProvisioners } = compilation;
  const provisioning: Provisioning = { blocks: [], references: [], refusals: [] };
  for (const { type, body, range } of resource.provisioners) {
    const types = skipsProvisioners ? undefined : ownOf(ARGUMENTS, type);
    const names = Object.keys(types ?? {});
    const schema = { attributes: [...names, 'when', 'on_failure'], blocks: { connection: 0 }, isOpen: !types };
    const { attributes, blocks } = contentOf(body, schema, `a ${type} provisioner`, diagnostics);
    const block: ProvisionerBlock = {
      type,
      range,
      when: choiceOf(attributes.get('when'), ['create', 'destroy'], diagnostics),
      continues: choiceOf(attributes.get('on_failure'), ['fail', 'continue'], diagnostics) === 'continue',
      attributes: names.flatMap((it) => attributes.get(it) ?? []),
      connection: [],
    };
    provisioning.blocks.push(block);
    if (skipsProvisioners) continue;
    if (!types) {
      const message = `Pawl has no provisioner ${quote(type)}${didYouMean(type, Object.keys(ARGUMENTS))}`;
      provisioning.refusals.push({ range, message });
      continue;
    }
    for (const choices of (REQUIRED[type] ?? []).map(namesIn)) {
      if (!choices.some((it) => attributes.has(it)))
        diagnostics.error(range, `This ${type} provisioner needs ${choices.map((it) => `"${it}"`).join(' or ')}`);
    }
    if (type !== 'local-exec') {
      const bodies = [resource.connection, onlyBlock(blocks, 'connection', diagnostics)?.body];
      block.connection = connectionOf(bodies, provisioning.refusals, diagnostics);
      if (!block.connection.some((it) => it.name === 'host'))
        diagnostics.error(range, `This ${type} provisioner needs a connection block with a "host"`);
    }
    // A resource may name itself here, in place of `self`.
    provisioning.references.push(
      ...referencesOf(compilation, resource, block, reader).filter((it) => it.to !== 'resource' || it.name !== name),
    );
  }
  return provisioning;
}

/** The first choice is the default. */
function choiceOf(attribute: Attribute | undefined, choices: [string, string], diagnostics: Diagnostics): string {
  if (!attribute) return choices[0];
  const word = diagnostics.attempt(() => keywordOf(unquoted(attribute.value))) ?? '';
  if (!choices.includes(word)) diagnostics.error(attribute.range, `${attribute.name} is ${choices.join(' or ')}`);
  return word;
}

function connectionOf(bodies: (Body | undefined)[], refusals: Mistake[], diagnostics: Diagnostics): Attribute[] {
  const schema = { attributes: [...Object.keys(CONNECTION), ...LACKING] };
  const merged = new Map(
    bodies.flatMap((body) => (body ? [...contentOf(body, schema, 'a connection block', diagnostics).attributes] : [])),
  );
  for (const { name, range } of merged.values())
    if (LACKING.includes(name)) refusals.push({ range, message: `Pawl does not take "${name}" in a connection` });
  return [...merged.values()].filter(({ name }) => !LACKING.includes(name));
}

function referencesOf(
  compilation: Compilation,
  resource: Resource,
  { when, attributes, connection }: ProvisionerBlock,
  reader: ReferenceReader,
): Reference[] {
  const { diagnostics } = compilation;
  const expressions = [...attributes, ...connection].map(({ value }) => value);
  const references = reader.read(expressions, [...boundBy(resource), 'self']);
  const schema = compilation.typeNamed(resource.mode, resource.type)?.schema;
  const own = schema && [...Object.keys({ ...schema.attributes, ...schema.blocks }), 'timeouts'];
  const outside = references.map(({ range }) => range);
  for (const { root, steps, range } of expressions.flatMap((it) => diagnostics.attempt(() => referencesIn(it)) ?? [])) {
    const member = steps[0]?.type === 'attribute' ? steps[0].name : undefined;
    if (root === 'each' && member === 'value') outside.push(range);
    if (root === 'self' && member && own && !own.includes(member))
      diagnostics.error(range, `${resource.type} has no attribute ${quote(member)}${didYouMean(member, own)}`);
  }
  if (when !== 'destroy') return references;
  for (const range of outside)
    diagnostics.error(
      range,
      'A destroy-time provisioner and its connection can use only self, count.index and each.key',
    );
  return [];
}
