import { didYouMean, isObject, type Json, type JsonObject, refuse } from '../../base/index.ts';
import type { Manifest } from '../../engine/index.ts';
import { variablesIn } from './mentions.ts';
import { expandManifest } from './parse.ts';
import { childOf, plain } from './plain.ts';
import { type Path, type Problems, quote } from './problems.ts';
import { type Kinds, type ReadingOptions, startReading } from './reading.ts';
import { layered, overridden, type VarFile, whereSet } from './vars.ts';
import { readYaml } from './yaml.ts';

export interface ReadOptions extends ReadingOptions {
  /** The name to show in problems. */
  file: string;
  /** From `--var`. */
  vars?: Record<string, string>;
  /** From `--var-file`. A later one wins, and `vars` wins over all. */
  varFiles?: VarFile[];
  kinds: Kinds;
  /** Adds what else is wrong, so that it is told with the rest. */
  finish?(manifest: Manifest, problems: Problems): void;
}

/**
 * Reads a manifest file. `data` is what a `pawl.stack.apply` event carries, and parses to the same manifest. Throws a
 * `ValidationError` with every mistake, or `NEEDS_LANGUAGE`.
 */
export function readManifest(
  bytes: Uint8Array,
  { file, vars = {}, varFiles = [], kinds, finish, language, request, isCommand }: ReadOptions,
): { manifest: Manifest; data: JsonObject } {
  if (/\.(tf|tofu)(\.json)?$/i.test(file)) {
    const advice = 'To run its project, name the folder that it is in';
    refuse('invalid', `${quote(file)} is Terraform's language, and a manifest is YAML or JSON. ${advice}`);
  }
  const { data: written, problems } = readYaml(bytes, file);
  const other = whatElse(written);
  if (other) problems.stop([], other, 'invalid');
  const defaults = childOf(written, 'vars') ?? {};
  const overriding = isObject(written) && isObject(defaults) && Object.keys(vars).length + varFiles.length > 0;
  const whole = overriding ? { ...written, vars: overridden(layered(defaults, varFiles), vars, problems) } : written;
  const data = plain(whole, [], problems);
  const origin = (name: string): string => {
    const where = whereSet(name, vars, varFiles);
    return where ? `. The variable ${quote(name)} comes from ${where}` : '';
  };
  problems.note = (path) => [...new Set(variablesIn(textAt(written, path)))].map(origin).join('');
  const reading = startReading(kinds, problems, { language, request, isCommand });
  const manifest = expandManifest(data, [], reading);
  const known = new Set([
    ...Object.keys(isObject(defaults) ? defaults : {}),
    ...reading.usedVars,
    ...variablesIn(written),
  ]);
  const given = [
    ...Object.keys(vars).map((name) => [name, `--var ${quote(name)}`] as const),
    ...varFiles.flatMap((it) => Object.keys(it.vars).map((name) => [name, `${quote(name)} in ${it.file}`] as const)),
  ];
  for (const [name, source] of given.filter(([name]) => !known.has(name))) {
    problems.add(['vars'], `${source} is not a variable of this manifest${didYouMean(name, known)}`);
  }
  finish?.(manifest, problems);
  problems.throwIfAny();
  return { manifest, data: data as JsonObject };
}

/** Files that are taken for a manifest, of which every field would otherwise be a mistake. */
function whatElse(data: Json): string | undefined {
  if (!isObject(data) || 'stack' in data) return undefined;
  if ('terraform_version' in data) return 'This is a Terraform state. Give it to "pawl import STACK --terraform-state"';
  if ('resources' in data) return undefined;
  if ('type' in data && 'data' in data) return 'This is an event, not a manifest. Give it to "pawl publish"';
  if ('policies' in data) return 'These are cleanup policies, not a manifest. Give them to "pawl sweep -f"';
  if ('clouds' in data) return 'This is a clouds.yaml, not a manifest. Name it in OS_CLIENT_CONFIG_FILE';
  return undefined;
}

/** The text at a path, or the one that the path runs into, as a variable may stand for a whole map. */
function textAt(data: Json | undefined, [step, ...rest]: Path): string {
  if (typeof data === 'string') return data;
  return step === undefined ? '' : textAt(childOf(data, step), rest);
}
