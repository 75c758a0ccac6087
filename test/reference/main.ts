import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { referencePages } from '../../scripts/reference/pages.ts';
import { KINDS } from '../../shared/providers/kinds.ts';
import { readEvidence } from './evidence.ts';

const folder = new URL('../../docs/reference/', import.meta.url);
const pages = referencePages(KINDS, readEvidence());

mkdirSync(folder, { recursive: true });
for (const name of readdirSync(folder)) if (!pages.has(name)) rmSync(new URL(name, folder));
for (const [name, text] of pages) writeFileSync(new URL(name, folder), text);
console.log(`Wrote ${pages.size} files to docs/reference`);
