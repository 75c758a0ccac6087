// The blocks that say what becomes of resources that exist: `moved`, `removed` and `import`.

import type { Block } from '../../../language/syntax/ast.ts';
import { unquoted } from '../../../language/syntax/static.ts';
import type { Diagnostics } from '../diagnostics.ts';
import { addressOf } from './address.ts';
import { flagOf, type Reading } from './constant.ts';
import { type Content, contentOf, onlyBlock, required, type Schema } from './content.ts';
import { providerOf } from './meta-arguments.ts';
import type { Address, Import, Moved, Removed } from './model.ts';

const REMOVED: Schema = { attributes: ['from'], blocks: { lifecycle: 0, connection: 0, provisioner: 1 } };

const IMPORT: Schema = {
  attributes: ['to', 'id', 'for_each', 'provider'],
  unsupported: { identity: 'Pawl imports a resource by its id. Write "id" in place of "identity"' },
};

export function readMoved(block: Block, { diagnostics }: Reading): Moved | undefined {
  const content = contentOf(block.body, { attributes: ['from', 'to'] }, 'a moved block', diagnostics);
  const [from, to] = ['from', 'to'].map((name) => addressIn(content, name, block, diagnostics));
  if (!from || !to) return undefined;
  if (from.resource?.mode === to.resource?.mode) return { from, to, range: block.range };
  diagnostics.error(block.range, '"from" and "to" must both be resources, both data sources or both modules');
  return undefined;
}

export function readRemoved(block: Block, reading: Reading): Removed | undefined {
  const { diagnostics } = reading;
  const { body, range } = block;
  const content = contentOf(body, REMOVED, 'a removed block', diagnostics);
  const from = addressIn(content, 'from', block, diagnostics);
  const lifecycle = onlyBlock(content.blocks, 'lifecycle', diagnostics);
  const settings =
    lifecycle && contentOf(lifecycle.body, { attributes: ['destroy'] }, 'this lifecycle block', diagnostics);
  const destroy = flagOf(settings?.attributes.get('destroy'), reading);
  if (destroy === undefined) {
    const advice = 'Say which you mean, with lifecycle { destroy = false } or true';
    diagnostics.warn(
      range,
      `Pawl will forget this and leave it in the cloud, as OpenTofu does. Terraform would destroy it. ${advice}`,
    );
  }
  for (const { range } of content.blocks.filter(({ type }) => type === 'provisioner')) {
    const refusal = 'Pawl runs no provisioner of a removed block. Run its commands yourself, and take it out';
    if (destroy) diagnostics.error(range, refusal, 'unsupported');
    else diagnostics.warn(range, 'This provisioner will not run, since nothing is destroyed');
  }
  if (!from) return undefined;
  if (from.resource?.mode === 'data')
    diagnostics.error(range, 'A data source needs no removed block. Delete both blocks');
  else if ([...from.modules, from.resource].some((part) => part?.key !== undefined)) {
    diagnostics.error(range, 'A removed block is about all the instances of a block. Leave out the keys in [ ]');
  } else return { from, destroy: destroy ?? false, range };
  return undefined;
}

export function readImport(block: Block, { diagnostics }: Reading): Import | undefined {
  const before = diagnostics.count;
  const content = contentOf(block.body, IMPORT, 'an import block', diagnostics);
  if (diagnostics.count > before) return undefined;
  const [written, id] = ['to', 'id'].map((name) => required(content, name, block, diagnostics));
  const to = written && diagnostics.attempt(() => unquoted(written));
  const target = to && diagnostics.attempt(() => addressOf(to, () => undefined));
  if (!to || !id || !target) return undefined;
  if (target.resource?.mode !== 'managed') {
    diagnostics.error(to.range, 'Only a resource can be imported, not a module or a data source');
    return undefined;
  }
  const provider = providerOf(content, diagnostics);
  if (provider && target.modules.length > 0) {
    diagnostics.error(provider.range, 'A resource in a module gets its provider from the module block. Remove this');
  }
  return { to, id, forEach: content.attributes.get('for_each')?.value, provider, range: block.range };
}

function addressIn(content: Content, name: string, block: Block, diagnostics: Diagnostics): Address | undefined {
  const written = required(content, name, block, diagnostics);
  return written && diagnostics.attempt(() => addressOf(unquoted(written)));
}
