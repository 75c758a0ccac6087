import type { Range } from '../../../language/syntax/source.ts';
import { InstalledModules } from '../sources/installed.ts';
import { Loader, type LoadOptions } from './loader.ts';
import type { Module } from './model.ts';

export type { LoadOptions } from './loader.ts';

/**
 * Reads a root module and all that it calls. Mistakes go to `diagnostics`, and leave the module incomplete. Throws a
 * `ValidationError` if the folder cannot be read at all, or is past a limit.
 */
export function loadModule(folder: string, options: LoadOptions): Module {
  return loaderFor(folder, options).root();
}

/** Reads a module that a manifest in the folder `from` calls. `given` gives that call's inputs. */
export function loadCall(
  source: string,
  version: string | undefined,
  from: string,
  range: Range | undefined,
  options: LoadOptions,
): Module | undefined {
  return loaderFor(from, options).call({ source, version, range });
}

function loaderFor(folder: string, options: LoadOptions): Loader {
  const installed = new InstalledModules(folder, options.env);
  return new Loader(folder, options, (request) => installed.require(request));
}
