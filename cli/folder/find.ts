import { existsSync, readdirSync, statSync } from 'node:fs';

export function isFolder(path: string): boolean {
  return path !== '-' && existsSync(path) && statSync(path).isDirectory();
}

export function hasTerraformFiles(path: string): boolean {
  return isFolder(path) && readdirSync(path).some((name) => /^[^.#].*\.(tf|tofu)(\.json)?$/.test(name));
}
