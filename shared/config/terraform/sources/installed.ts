import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, posix, resolve } from 'node:path';
import * as z from 'zod';
import { decodeUnchecked, digest, getOrAdd, type Host, jsonIn } from '../../../base/index.ts';
import { LanguageError } from '../../../language/errors.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { quote } from '../../manifest/problems.ts';
import { isSystemError } from '../module/files.ts';
import { PUBLIC_REGISTRY, packageOf, parseSource, type RemoteSource, showSource } from './source.ts';
import { allows, type Constraint, showConstraint } from './version.ts';

/** A call's need for a remote module. */
export interface Request {
  source: RemoteSource;
  constraint: Constraint;
  /** The names of the calls that lead to it, joined by dots, by which Terraform files it. */
  key: string;
  range?: Range;
}

export interface Installed {
  package: string;
  /** The module's own, in the package. */
  folder: string;
}

/** Lies beside the files of each package that Pawl has fetched. */
export interface PackageRecord {
  source: string;
  /** That which a registry gave. */
  version?: string;
  /** Where the source's server said that the module is, among the files. */
  subfolder: string;
}

export const MODULES_FOLDER = '.pawl/modules';
export const RECORD_FILE = 'record.json';
export const FILES_FOLDER = 'files';

const PUBLIC_REGISTRIES = [PUBLIC_REGISTRY, 'registry.terraform.io'];

/** The folder of a package in `MODULES_FOLDER`. It is the same on every machine, as `path.module` may reach a spec. */
export function packageName({ source, constraint }: Request): string {
  const [, name = ''] =
    source.type === 'registry' ? source.name.split('/') : ['', posix.parse(source.url.pathname).name];
  const hint = name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 40)
    .replace(/^-|-$/g, '');
  return `${hint || 'module'}-${digest(packageOf(source), showConstraint(constraint)).slice(0, 16)}`;
}

/** The remote modules that `pawl init`, or else `terraform init`, has left under a root module. */
export class InstalledModules {
  readonly #root: string;
  readonly #dataFolder: string;
  readonly #records = new Map<string, { record?: PackageRecord }>();
  #terraforms: Map<string, TerraformRecord[]> | undefined;

  constructor(root: string, env: Host['env']) {
    this.#root = root;
    this.#dataFolder = resolve(root, env.TF_DATA_DIR || '.terraform');
  }

  /** Throws a `LanguageError`. */
  require(request: Request): Installed {
    const found = this.own(request) ?? this.terraforms(request);
    if (found) return found;
    const version = request.constraint.length > 0 ? ` (${showConstraint(request.constraint)})` : '';
    const message = `The module ${showSource(request.source)}${version} is not installed. Run "pawl init"`;
    throw new LanguageError(message, request.range);
  }

  own(request: Request): Installed | undefined {
    const home = resolve(this.#root, MODULES_FOLDER, packageName(request));
    const { record } = getOrAdd(this.#records, home, () => ({ record: readRecord(home) }));
    const files = join(home, FILES_FOLDER);
    if (!record || !existsSync(files)) return undefined;
    return { package: files, folder: folderIn(files, posix.join(record.subfolder, request.source.subfolder), request) };
  }

  terraforms({ source, constraint, key }: Request): Installed | undefined {
    this.#terraforms ??= readTerraformRecords(join(this.#dataFolder, 'modules', 'modules.json'));
    const isPublic = source.type === 'registry' && source.host === undefined;
    const sources = isPublic ? PUBLIC_REGISTRIES.map((host) => ({ ...source, host })) : [source];
    const fitting = sources
      .flatMap((it) => this.#terraforms?.get(moduleOf(it)) ?? [])
      .filter(({ Version }) => source.type !== 'registry' || allows(constraint, Version ?? ''));
    const record = fitting.find(({ Key }) => Key === key) ?? fitting[0];
    if (!record) return undefined;
    const folder = resolve(this.#root, record.Dir.replaceAll('\\', '/'));
    const home = join(this.#dataFolder, 'modules', record.Key);
    return existsSync(folder) && existsSync(home) ? { package: home, folder } : undefined;
  }
}

type TerraformRecord = { Key: string; Source: string; Version?: string; Dir: string };

function moduleOf(source: RemoteSource): string {
  return `${packageOf(source)} ${source.subfolder}`;
}

function readRecord(home: string): PackageRecord | undefined {
  const subfolder = z.string().refine((path) => !path.split('/').includes('..'));
  const schema = z.object({ source: z.string(), version: z.string().optional(), subfolder });
  return schema.safeParse(jsonAt(join(home, RECORD_FILE))).data;
}

function readTerraformRecords(file: string): Map<string, TerraformRecord[]> {
  const record = z.object({ Key: z.string(), Source: z.string(), Version: z.string().optional(), Dir: z.string() });
  const records = new Map<string, TerraformRecord[]>();
  for (const found of z.object({ Modules: z.array(record) }).safeParse(jsonAt(file)).data?.Modules ?? []) {
    try {
      const source = parseSource(found.Source);
      if (source.type !== 'local') getOrAdd(records, moduleOf(source), () => []).push(found);
    } catch (error) {
      // No call that Pawl follows has this source.
      if (!(error instanceof LanguageError)) throw error;
    }
  }
  return records;
}

/** A record that is missing or damaged only means that the module must be fetched again. */
function jsonAt(file: string): unknown {
  try {
    return jsonIn(decodeUnchecked(readFileSync(file)));
  } catch (error) {
    if (isSystemError(error)) return undefined;
    throw error;
  }
}

/** A name with `*` stands for the one folder that fits it, as archives have their version in that name. */
function folderIn(files: string, subfolder: string, { range }: Request): string {
  return subfolder.split('/').reduce((folder, name) => {
    if (!name.includes('*')) return join(folder, name);
    const [start = '', end = ''] = [name.slice(0, name.indexOf('*')), name.slice(name.lastIndexOf('*') + 1)];
    const entries = existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
    const fitting = entries.filter((it) => it.isDirectory() && it.name.startsWith(start) && it.name.endsWith(end));
    if (fitting[0] && fitting.length === 1) return join(folder, fitting[0].name);
    throw new LanguageError(
      `${quote(subfolder)} must fit one folder of the package, and fits ${fitting.length}`,
      range,
    );
  }, files);
}
