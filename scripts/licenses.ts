import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Metafile } from 'esbuild';
import * as z from 'zod';

const manifestSchema = z.object({
  name: z.string(),
  version: z.string(),
  /** Some packages, such as ssh2, have only the text. */
  license: z.string().optional(),
  author: z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)]).optional(),
});

interface Bundled extends z.output<typeof manifestSchema> {
  /** Its licence and notices. Empty if it ships none. */
  text: string;
}

/** The licence of every package in a bundle, since they ask that the text goes with each copy of the code. */
export function licensesOf(root: string, { inputs }: Metafile): string {
  const folders = Object.keys(inputs).flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []);
  const packages = [...new Set(folders)].sort().map((folder) => readPackage(join(root, folder)));
  const sections = packages.map((it) => `== ${it.name} ${it.version}\n\n${it.text || declaredLicense(it, packages)}\n`);
  return [...new Set(sections)].join('\n');
}

function readPackage(folder: string): Bundled {
  const read = (name: string): string => readFileSync(join(folder, name), 'utf8').trim();
  const named = (pattern: RegExp): string[] => readdirSync(folder).filter((name) => pattern.test(name));
  const files = named(/^((un)?licen[cs]e|notice)/i).map(read);
  const inReadme = named(/^readme/i).flatMap((name) => /^Copyright \(c\).*/ms.exec(read(name))?.[0] ?? []);
  const text = (files.length > 0 ? files : inReadme).join('\n\n');
  return { ...manifestSchema.parse(JSON.parse(read('package.json'))), text };
}

/** For a package that only names its licence. */
function declaredLicense({ name, license, author }: Bundled, packages: Bundled[]): string {
  const other = packages.find((it) => it.license === license && it.text);
  if (!author || !license || !other) throw new Error(`${name} is bundled, and the text of its licence cannot be found`);
  return `By ${author}, under the ${license} licence, whose terms are given in this file under ${other.name}.`;
}
