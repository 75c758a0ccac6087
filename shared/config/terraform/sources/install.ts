import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { HOUR, mapSome } from '../../../base/index.ts';
import { LanguageError } from '../../../language/errors.ts';
import { printable } from '../../manifest/problems.ts';
import { Diagnostics } from '../diagnostics.ts';
import { FETCH_LIMITS } from '../limits.ts';
import { isSystemError, showFile } from '../module/files.ts';
import { Loader, type LoadOptions, type Locate } from '../module/loader.ts';
import type { Origin } from '../module/origin.ts';
import { Fetcher } from './fetch.ts';
import {
  FILES_FOLDER,
  InstalledModules,
  MODULES_FOLDER,
  type PackageRecord,
  packageName,
  RECORD_FILE,
  type Request,
} from './installed.ts';

export interface InstallOptions extends LoadOptions {
  /** Fetch again what is installed, and so take the newest version or commit that each call allows. */
  upgrade?: boolean;
  /** Gets a line for each package that is fetched. */
  say?: (line: string) => void;
  signal?: AbortSignal;
  /** The calls of a manifest in the folder, in place of its Terraform files. */
  calls?: (Origin & Pick<LoadOptions, 'given'>)[];
}

export interface Installation {
  fetched: PackageRecord[];
  /** How many packages were there already. */
  kept: number;
}

const AT_ONCE = 4;
const WORK_PREFIX = '.fetching-';
/** By then, no run can be at work in a folder. */
const ABANDONED_MS = 6 * HOUR;

/** Fetches the remote modules that a root module calls, and those that they call. Mistakes go to `diagnostics`. */
export async function installModules(folder: string, options: InstallOptions): Promise<Installation> {
  const { env, diagnostics, upgrade, say, signal, calls } = options;
  const fetcher = new Fetcher(env, signal);
  const outcomes = new Map<string, PackageRecord | LanguageError>();
  const kept = new Set<string>();

  /** Loads all that is installed, and gives what is not. */
  const load = (to: Diagnostics): Request[] => {
    const installed = new InstalledModules(folder, env);
    const missing = new Map<string, Request>();
    const locate: Locate = (request) => {
      const name = packageName(request);
      const outcome = outcomes.get(name);
      if (outcome instanceof LanguageError) throw new LanguageError(outcome.message, request.range, outcome.code);
      if (outcome) return installed.require(request);
      const found = upgrade ? undefined : (installed.own(request) ?? installed.terraforms(request));
      if (found) kept.add(name);
      else missing.set(name, request);
      return found;
    };
    const loader = (given = options.given): Loader =>
      new Loader(folder, { ...options, given, diagnostics: to }, locate);
    if (calls) for (const call of calls) loader(call.given).call(call);
    else loader().root();
    return [...missing.values()];
  };

  const install = async (request: Request): Promise<void> => {
    try {
      const record = await installPackage(folder, request, fetcher);
      outcomes.set(packageName(request), record);
      say?.(printable(`Fetched ${record.source}${record.version ? ` ${record.version}` : ''}`));
    } catch (error) {
      if (error instanceof LanguageError) outcomes.set(packageName(request), error);
      else if (!isSystemError(error)) throw error;
      else {
        const message = `Cannot write in ${showFile(folder, MODULES_FOLDER)} (${error.code})`;
        outcomes.set(packageName(request), new LanguageError(message));
      }
    }
  };

  // Only what has been fetched tells what it calls in turn. Mistakes are told by the last load alone.
  for (let missing = load(new Diagnostics()); missing.length > 0; missing = load(new Diagnostics())) {
    if (outcomes.size + missing.length > FETCH_LIMITS.packages) {
      diagnostics.stop(missing.at(-1)?.range, `The modules come from more than ${FETCH_LIMITS.packages} packages`);
    }
    await mapSome(missing, install, AT_ONCE);
  }
  load(diagnostics);
  const fetched = [...outcomes.values()].flatMap((outcome) => (outcome instanceof LanguageError ? [] : [outcome]));
  return { fetched, kept: kept.size };
}

/** A package appears whole, with its record, by one rename. So a run that is killed leaves no half of one. */
async function installPackage(root: string, request: Request, fetcher: Fetcher): Promise<PackageRecord> {
  const modules = prepare(root);
  const work = mkdtempSync(join(modules, WORK_PREFIX));
  try {
    const [fresh, home] = [join(work, 'new'), join(modules, packageName(request))];
    mkdirSync(fresh);
    const record = await fetcher.fetch(request, join(fresh, FILES_FOLDER));
    writeFileSync(join(fresh, RECORD_FILE), `${JSON.stringify(record, null, 2)}\n`);
    renameUnless('ENOENT', home, join(work, 'old'));
    // Another run may have put the same package there this instant.
    renameUnless('ENOTEMPTY', fresh, home);
    return record;
  } finally {
    rmSync(work, { recursive: true, force: true, maxRetries: 3 });
  }
}

function prepare(root: string): string {
  const modules = resolve(root, MODULES_FOLDER);
  // The folder above is by default that of the state too, which is private.
  const made = mkdirSync(modules, { recursive: true, mode: 0o700 });
  if (made) writeFileSync(join(made, '.gitignore'), '*\n');
  for (const name of readdirSync(modules).filter((it) => it.startsWith(WORK_PREFIX))) {
    const changed = statSync(join(modules, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - changed > ABANDONED_MS) rmSync(join(modules, name), { recursive: true, force: true });
  }
  return modules;
}

function renameUnless(code: string, from: string, to: string): void {
  try {
    renameSync(from, to);
  } catch (error) {
    if (!isSystemError(error) || error.code !== code) throw error;
  }
}
