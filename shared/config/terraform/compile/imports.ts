import { SENSITIVE } from '../../../base/index.ts';
import { LanguageError } from '../../../language/errors.ts';
import type { Expression } from '../../../language/syntax/ast.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { describe, entriesOf } from '../../../language/values/inspect.ts';
import { STRING } from '../../../language/values/types.ts';
import { ifManaged } from '../../../sdk/index.ts';
import { addressOf, showAddress } from '../module/address.ts';
import type { Import } from '../module/model.ts';
import { converted } from './arguments.ts';
import { hasShape, iterator, shapedValueAt } from './expansion.ts';
import type { Key } from './instance.ts';
import { attemptAt } from './placed.ts';
import { boundBy, ReferenceReader } from './references.ts';
import { keyOf, type Site, withVariables } from './scope.ts';

const UNTOLD = new LanguageError('This is not known yet');

/** Gives the targets of the root module's `import` blocks their ids. Gives the blocks that are not known yet. */
export function applyImports(site: Site): Range[] {
  const { compilation, instance } = site;
  const { diagnostics } = compilation;
  const reader = new ReferenceReader(instance.module, compilation);
  const isCarriedOut = (block: Import): boolean => {
    reader.read([block.forEach]);
    reader.read([block.id], boundBy(block));
    const results = diagnostics.attempt(() =>
      sitesOf(site, block)?.map((own) => {
        const name = targetOf(own, block, reader);
        return name !== undefined && setId(own, name, block);
      }),
    );
    return results?.every(Boolean) ?? false;
  };
  return instance.module.imports.filter((block) => !isCarriedOut(block)).map(({ range }) => range);
}

function sitesOf(site: Site, { forEach }: Import): Site[] | undefined {
  if (!forEach) return [site];
  const value = shapedValueAt(site, forEach);
  if (!hasShape(value)) return undefined;
  if (value.sensitive || !('items' in value || 'entries' in value))
    throw new LanguageError(
      `for_each must be a collection that is not sensitive, not ${describe(value)}`,
      forEach.range,
    );
  return entriesOf(value).map(([key, item]) => withVariables(site, { each: iterator(key, item) }));
}

function targetOf(site: Site, block: Import, reader: ReferenceReader): string | undefined {
  const keyAt = (expression: Expression): Key => {
    reader.read([expression], boundBy(block));
    const value = shapedValueAt(site, expression);
    if (value.kind === 'unknown') throw UNTOLD;
    const key = value.sensitive ? undefined : keyOf(value);
    if (key !== undefined) return key;
    throw new LanguageError('A key must be a text or a whole number, and not sensitive', expression.range);
  };
  try {
    return showAddress(addressOf(block.to, keyAt));
  } catch (error) {
    if (error === UNTOLD) return undefined;
    throw error;
  }
}

function isWithin(name: string, block: string): boolean {
  return name.startsWith(block) && /^[.[]?$/.test(name.charAt(block.length));
}

/** False if the id is not known yet, and is needed in this round. */
function setId(site: Site, name: string, { to, id }: Import): boolean {
  const { resources, deferred, diagnostics } = site.compilation;
  const target = resources.get(name);
  if (!target) {
    const mayCome = diagnostics.count > 0 || deferred.some((block) => isWithin(name, block));
    if (!mayCome) diagnostics.error(to.range, `The configuration has no ${name} to import into`);
    return true;
  }
  const value = converted(site, shapedValueAt(site, id), STRING, 'id', id.range);
  if (value.kind === 'unknown') return target.isDeferred;
  const secretId = ifManaged(site.compilation.kinds.get(target.desired.kind))?.builtin?.secretId;
  if (value.kind !== 'string' || value.value === '' || value.sensitive)
    diagnostics.error(id.range, 'An id must be a text that is neither empty nor sensitive');
  else if (target.desired.import !== undefined) diagnostics.error(to.range, `${name} is imported twice`);
  else if (secretId) {
    target.desired.import = SENSITIVE;
    target.desired.generated = { [secretId]: { $expr: [{ sealed: site.compilation.seal(value.value) }] } };
  } else
    target.desired.import = attemptAt(site.compilation, id.range, () =>
      target.type.importId(value.value, target.config),
    );
  return true;
}
