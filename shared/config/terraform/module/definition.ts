import { join } from 'node:path';
import { didYouMean } from '../../../base/index.ts';
import type { Attribute, Block, Body } from '../../../language/syntax/ast.ts';
import { parseJsonFile } from '../../../language/syntax/json.ts';
import { parseFile } from '../../../language/syntax/parse.ts';
import { placeOf } from '../../../language/syntax/position.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { quote } from '../../manifest/problems.ts';
import type { Diagnostics } from '../diagnostics.ts';
import { readCall, type WrittenCall } from './call.ts';
import type { Reading } from './constant.ts';
import { addOnce, attributesOf, checkName, contentOf, type Declaration, type Schema } from './content.ts';
import { configurationFiles, type FileReader, isOverrideFile, reading, showFile, sourceOf } from './files.ts';
import type { Check, Module } from './model.ts';
import { providerKey, readProvider } from './provider.ts';
import { readImport, readMoved, readRemoved } from './refactoring.ts';
import { readCheck, readResource, resourceKey } from './resource.ts';
import { readSettings, type Settings } from './settings.ts';
import { readOutput, readVariable } from './variable.ts';

/** What the files of one folder say. Where its calls lead may depend on who calls it. */
export interface Definition extends Omit<Module, 'calls' | 'requiredProviders'>, Settings {
  calls: Map<string, WrittenCall>;
  isWhole: boolean;
}

export interface Folder {
  /** With no symbolic link in it. */
  real: string;
  /** For messages. */
  name: string;
  /** From the root module. */
  path: string;
  isRoot: boolean;
}

const FILE: Schema = {
  blocks: {
    terraform: 0,
    provider: 1,
    variable: 1,
    locals: 0,
    output: 1,
    module: 1,
    resource: 2,
    data: 2,
    moved: 0,
    removed: 0,
    import: 0,
    check: 1,
  },
  unsupported: {
    ephemeral: 'Pawl has no ephemeral resources. Give the value in a sensitive variable, which Pawl seals',
    action: 'Pawl runs no actions. Remove this block, and run the action after "pawl apply"',
    required_providers: 'required_providers belongs inside a terraform block',
  },
};

/** Throws a `LanguageError`, at `range`, if the folder holds no module. */
export function readDefinition(
  folder: Folder,
  range: Range | undefined,
  files: FileReader,
  context: Reading,
): Definition {
  const { diagnostics } = context;
  const names = reading(`the folder ${folder.name}`, range, () => configurationFiles(folder.real));
  if (names.length === 0) {
    const message = `The folder ${folder.name} has no .tf or .tofu files`;
    // OpenTofu takes an empty module, but in the root it would mean that everything is to be deleted.
    if (folder.isRoot) diagnostics.error(range, message);
    else diagnostics.warn(range, message);
  }
  const before = diagnostics.count;
  const blocksIn = (name: string): Block[] => {
    const body = diagnostics.attempt(() => parse(folder, name, files, diagnostics));
    return body ? contentOf(body, FILE, 'a Terraform file', diagnostics).blocks : [];
  };
  const blocks = names.filter((name) => !isOverrideFile(name)).flatMap(blocksIn);
  const overrides = names.filter(isOverrideFile).flatMap(blocksIn);
  return define(folder, new Blocks(blocks, overrides, diagnostics.count === before, diagnostics), context);
}

function parse(folder: Folder, file: string, files: FileReader, diagnostics: Diagnostics): Body {
  const name = showFile(folder.name, file);
  const source = sourceOf(files.bytes(join(folder.real, file), name), name);
  const { body, errors } = file.endsWith('.json') ? parseJsonFile(source, {}) : parseFile(source);
  for (const { range, message, code } of errors) diagnostics.error(range, message, code);
  return body;
}

function define({ path, isRoot }: Folder, blocks: Blocks, context: Reading): Definition {
  const { diagnostics } = context;
  const each = <T>(
    declarations: Map<string, Declaration>,
    read: (it: Declaration, context: Reading) => T,
  ): Map<string, T> => new Map([...declarations].map(([key, declaration]) => [key, read(declaration, context)]));
  const all = <T>(type: string, read: (block: Block, context: Reading) => T | undefined): T[] =>
    blocks.withoutOverrides(type).flatMap((block) => read(block, context) ?? []);
  const labelled = ({ type, labels }: Block): string => (type === 'data' ? [type, ...labels] : labels).join('.');
  const resources = each(blocks.declared(['resource', 'data'], labelled), readResource);
  const checks = new Map<string, Check>();
  for (const { check, data } of all('check', readCheck)) {
    addOnce(checks, check.name, check, 'The check', diagnostics);
    if (data) addOnce(resources, resourceKey(data), data, 'The data source', diagnostics);
  }
  const imports = all('import', readImport);
  for (const { range } of isRoot ? [] : imports) diagnostics.error(range, 'An import block belongs in the root module');
  return {
    path,
    isWhole: blocks.isWhole,
    ...readSettings(...blocks.ofType(['terraform']), isRoot, context),
    variables: each(blocks.declared(['variable'], labelled), readVariable),
    locals: localsOf(blocks, diagnostics),
    outputs: each(blocks.declared(['output'], labelled), (it) => readOutput(it, isRoot, context)),
    resources,
    calls: each(blocks.declared(['module'], labelled), readCall),
    providers: each(
      blocks.declared(['provider'], (block) => providerKey(block, context)),
      readProvider,
    ),
    moved: all('moved', readMoved),
    removed: all('removed', readRemoved),
    imports: isRoot ? imports : [],
    checks: [...checks.values()],
  };
}

function localsOf(blocks: Blocks, diagnostics: Diagnostics): Map<string, Attribute> {
  const [written = [], overrides = []] = blocks
    .ofType(['locals'])
    .map((group) => group.flatMap(({ body }) => attributesOf(body, diagnostics)));
  const locals = new Map<string, Attribute>();
  for (const local of written) {
    checkName(local.name, local.range, diagnostics);
    addOnce(locals, local.name, local, 'The local value', diagnostics);
  }
  for (const local of overrides) {
    if (locals.has(local.name)) locals.set(local.name, local);
    else blocks.nothingToOverride('local value', local.name, local.range, locals.keys());
  }
  return locals;
}

/** The top-level blocks of a module's files. */
class Blocks {
  readonly isWhole: boolean;
  readonly #blocks: Block[];
  readonly #overrides: Block[];
  readonly #diagnostics: Diagnostics;

  constructor(blocks: Block[], overrides: Block[], isWhole: boolean, diagnostics: Diagnostics) {
    this.isWhole = isWhole;
    this.#blocks = blocks;
    this.#overrides = overrides;
    this.#diagnostics = diagnostics;
  }

  ofType(types: string[]): [blocks: Block[], overrides: Block[]] {
    const fits = ({ type }: Block): boolean => types.includes(type);
    return [this.#blocks.filter(fits), this.#overrides.filter(fits)];
  }

  withoutOverrides(type: string): Block[] {
    const [blocks, overrides] = this.ofType([type]);
    for (const { range } of overrides) this.#diagnostics.error(range, `An override file cannot have ${type} blocks`);
    return blocks;
  }

  /** Each block with those that override it. */
  declared(types: string[], keyOf: (block: Block) => string): Map<string, Declaration> {
    const [blocks, overrides] = this.ofType(types);
    const declarations = new Map<string, Declaration>();
    for (const block of blocks) {
      const key = keyOf(block);
      const [first] = declarations.get(key) ?? [];
      if (!first) declarations.set(key, [block]);
      else
        this.#diagnostics.error(
          block.range,
          `The ${block.type} block ${quote(key)} is already at ${placeOf(first.range)}`,
        );
    }
    for (const block of overrides) {
      const key = keyOf(block);
      const declaration = declarations.get(key);
      if (declaration) declaration.push(block);
      // A provider has a default configuration even if no block gives it.
      else if (block.type === 'provider' && key === block.labels[0]) declarations.set(key, [block]);
      else this.nothingToOverride(`${block.type} block`, key, block.range, declarations.keys());
    }
    return declarations;
  }

  nothingToOverride(what: string, name: string, range: Range, known: Iterable<string>): void {
    if (!this.isWhole) return;
    this.#diagnostics.error(range, `There is no ${what} ${quote(name)} to override${didYouMean(name, known)}`);
  }
}
