// What the configuration of Terraform's or OpenTofu's command line says about registries.

import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { domainToASCII } from 'node:url';
import type { Host } from '../../../base/index.ts';
import { LanguageError } from '../../../language/errors.ts';
import type { Block, Expression } from '../../../language/syntax/ast.ts';
import { parseJsonFile } from '../../../language/syntax/json.ts';
import { parseFile } from '../../../language/syntax/parse.ts';
import { placeOf } from '../../../language/syntax/position.ts';
import { FileReader, namesIn, reading, sourceOf } from '../module/files.ts';
import { keywordOf } from '../module/meta-arguments.ts';

/** Each by the name of a host. */
export interface CliConfig {
  tokens: Map<string, string>;
  /** The address of `modules.v1` that a `host` block gives in place of discovery, which is empty if it gives none. */
  services: Map<string, string>;
}

const TOKEN_PREFIX = 'TF_TOKEN_';

/** Throws a `LanguageError` with no place. */
export function readCliConfig(env: Host['env']): CliConfig {
  const config: CliConfig = { tokens: new Map(), services: new Map() };
  for (const { type, labels, body } of configFiles(env).flatMap(blocksIn)) {
    if (type !== 'credentials' && type !== 'host') continue;
    const host = hostOf(labels[0] ?? '');
    const setting = (name: string): Expression | undefined =>
      body.content({}).attributes.find((it) => it.name === name)?.value;
    const [token, services] = [setting('token'), setting('services')];
    if (type === 'credentials' && token?.type === 'string') config.tokens.set(host, token.value);
    if (type !== 'host') continue;
    const entries = services?.type === 'object' ? services.entries : [];
    const address = entries.find(({ key }) => keywordOf(key) === 'modules.v1')?.value;
    config.services.set(host, address?.type === 'string' ? address.value : '');
  }
  for (const [name, token] of Object.entries(env)) {
    if (!name.startsWith(TOKEN_PREFIX) || !token) continue;
    config.tokens.set(hostOf(name.slice(TOKEN_PREFIX.length).replaceAll('__', '-').replaceAll('_', '.')), token);
  }
  return config;
}

/** Where a token for the host belongs. A shell cannot set a variable with a port in its name. */
export function tokenPlace(host: string): string {
  if (host.includes(':')) return `a credentials "${host}" block of ~/.terraformrc`;
  return TOKEN_PREFIX + host.replaceAll('-', '__').replaceAll('.', '_');
}

function hostOf(written: string): string {
  const [name = '', port = '443'] = written.split(':');
  return domainToASCII(name) + (port === '443' ? '' : `:${port}`);
}

function configFiles(env: Host['env']): string[] {
  const chosen = env.TF_CLI_CONFIG_FILE || env.TERRAFORM_CONFIG;
  // Terraform goes on without one that is missing, and a public registry needs none.
  if (chosen) return [chosen].filter(existsSync);
  const home = env.HOME || homedir();
  const xdg = env.XDG_CONFIG_HOME ? [join(env.XDG_CONFIG_HOME, 'opentofu')] : [];
  const main = [join(home, '.tofurc'), join(home, '.terraformrc'), ...xdg.map((it) => join(it, 'tofurc'))].find(
    existsSync,
  );
  const folder = [join(home, '.terraform.d'), ...xdg].find(existsSync);
  const names = folder ? reading(folder, undefined, () => namesIn(folder)) : [];
  const others = names.filter((name) => /\.tfrc(\.json)?$/.test(name)).map((name) => join(folder ?? '', name));
  return main ? [main, ...others] : others;
}

function blocksIn(path: string): Block[] {
  const source = { ...sourceOf(new FileReader().bytes(path, path), path), isPrivate: true };
  const isJson = source.text.trimStart().startsWith('{');
  const { body, errors } = isJson ? parseJsonFile(source) : parseFile(source);
  const [error] = errors;
  if (error) throw new LanguageError(`Cannot read ${error.range ? placeOf(error.range) : path}: ${error.message}`);
  return body.content({ credentials: 1, host: 1 }).blocks;
}
