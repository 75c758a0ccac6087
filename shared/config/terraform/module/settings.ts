import type { Block, Expression } from '../../../language/syntax/ast.ts';
import { placeOf } from '../../../language/syntax/position.ts';
import type { Diagnostics } from '../diagnostics.ts';
import { type Reading, textOf } from './constant.ts';
import { attributesOf, contentOf, onlyBlock, type Schema } from './content.ts';
import { keywordOf, listOf } from './meta-arguments.ts';
import type { Module } from './model.ts';
import { type Requirement, readRequirement } from './provider.ts';

export interface Settings {
  requiredProviders: Map<string, Requirement>;
  backend?: Module['backend'];
}

const TERRAFORM: Schema = {
  attributes: ['required_version', 'experiments', 'language'],
  blocks: { required_providers: 0, backend: 1, cloud: 0, encryption: 0, provider_meta: 1 },
};

/** Each became a part of the language, as it was. */
const ENDED_EXPERIMENTS = [
  'module_variable_optional_attrs',
  'variable_validation',
  'provider_sensitive_attrs',
  'config_driven_move',
  'preconditions_postconditions',
];

const WITHOUT_EFFECT: Record<string, string> = {
  encryption: 'This has no effect: Pawl writes no Terraform state, and seals sensitive values with PAWL_KEY',
  provider_meta: 'This has no effect: Pawl runs no provider plugin',
};

/** Reads the `terraform` blocks of a module, and then those of its override files. */
export function readSettings(blocks: Block[], overrides: Block[], isRoot: boolean, reading: Reading): Settings {
  const { diagnostics } = reading;
  const nested = blocks.flatMap((block) => nestedIn(block, reading));
  const overriding = overrides.flatMap((block) => nestedIn(block, reading));
  const requiredProviders = new Map<string, Requirement>();
  for (const block of [onlyBlock(nested, 'required_providers', diagnostics), ...overriding]) {
    if (block?.type !== 'required_providers') continue;
    for (const entry of attributesOf(block.body, diagnostics)) {
      requiredProviders.set(entry.name, readRequirement(entry, reading));
    }
  }
  const isBackend = ({ type }: Block): boolean => type === 'backend' || type === 'cloud';
  const [first, second] = nested.filter(isBackend);
  if (first && second) {
    diagnostics.error(second.range, `A module has one backend or cloud block, and one is at ${placeOf(first.range)}`);
  }
  const backend = overriding.findLast(isBackend) ?? first;
  if (!backend) return { requiredProviders };
  if (isRoot) return { requiredProviders, backend: { type: backend.labels[0] ?? backend.type, range: backend.range } };
  diagnostics.warn(backend.range, 'This has no effect outside the root module');
  return { requiredProviders };
}

function nestedIn({ body }: Block, reading: Reading): Block[] {
  const { diagnostics } = reading;
  const { attributes, blocks } = contentOf(body, TERRAFORM, 'a terraform block', diagnostics);
  textOf(attributes.get('required_version'), reading);
  listOf(attributes.get('experiments'), (item) => checkExperiment(item, diagnostics), diagnostics);
  const edition = attributes.get('language')?.value;
  if (edition && keywordOf(edition) !== 'TF2021') {
    diagnostics.error(edition.range, 'Pawl reads only the edition TF2021 of the language', 'unsupported');
  }
  for (const { type, range } of blocks) {
    const warning = WITHOUT_EFFECT[type];
    if (warning) diagnostics.warn(range, warning);
  }
  return blocks;
}

function checkExperiment(item: Expression, diagnostics: Diagnostics): void {
  if (ENDED_EXPERIMENTS.includes(keywordOf(item) ?? '')) {
    diagnostics.warn(item.range, 'This experiment is now a part of the language, and can be taken off the list');
  } else diagnostics.error(item.range, 'Pawl has no such experiment. Remove it, and what uses it', 'unsupported');
}
