// The file of a saved plan: one JSON object, with the request to send and the plan that it is held to.

import { existsSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import * as z from 'zod';
import {
  canonical,
  decodeUnchecked,
  digest,
  isObject,
  type JsonObject,
  LIMITS,
  refuse,
  VERSION,
} from '../../shared/base/index.ts';
import { printable, quote, showBytes } from '../../shared/config/manifest/problems.ts';
import type { Plan } from '../../shared/service/index.ts';
import type { Invocation } from '../command.ts';
import { readInput } from '../files.ts';

const FORMAT = 'pawl-plan';
const FORMAT_VERSION = 1;
/** A plan shows each value of an expanded stack at most twice. */
const MOST_BYTES = 3 * LIMITS.expandedBytes;
/** Terraform's plan is a zip archive. */
const ZIP = 'PK\u0003\u0004';
const MARK = new RegExp(`^\\s*\\{\\s*"format":\\s*"${FORMAT}"`);

export interface SavedPlan {
  /** The version of Pawl that made it. */
  pawl: string;
  /** Its id and its time stay, so that it is one request however often it is sent. */
  event: { id: string; time: string; type: 'pawl.stack.apply' | 'pawl.stack.destroy'; data: JsonObject };
  plan: Plan;
  /** Sealed. Only if the apply needs the configuration again. */
  configuration?: string;
}

const named = z.looseObject({ resource: z.string() });
const change = named.extend({
  kind: z.string(),
  action: z.enum(['create', 'update', 'replace', 'delete', 'import', 'rename', 'forget']),
  fields: z.array(z.looseObject({ field: z.string() })),
});
const diagnostics = z.array(named.extend({ message: z.string() }));
const schema = z.looseObject({
  pawl: z.string(),
  event: z.strictObject({
    id: z.string(),
    time: z.iso.datetime(),
    type: z.enum(['pawl.stack.apply', 'pawl.stack.destroy']),
    data: z.looseObject({ stack: z.string(), if_revision: z.int(), if_plan: z.string() }),
  }),
  plan: z.looseObject({ stack: z.string(), changes: z.array(change), problems: diagnostics, refusals: diagnostics }),
  configuration: z.string().optional(),
});

/** Called before any work, so that a slip such as `--out main.tf` costs nothing. */
export function checkWritable(path: string): void {
  if (path === '-') refuse('invalid', '--out needs a file. To print the plan as JSON, use --json');
  if (!existsSync(path)) return;
  const stats = statSync(path);
  const start = stats.isFile() && stats.size <= MOST_BYTES ? readFileSync(path).toString('utf8', 0, 100) : undefined;
  if (start === undefined || !(start === '' || start.startsWith(ZIP) || MARK.test(start)))
    refuse('invalid', `${quote(path)} exists and is no saved plan, so Pawl does not write over it`);
}

/** The file appears whole or not at all. */
export function writePlanFile(path: string, saved: Omit<SavedPlan, 'pawl'>): void {
  const content = { format: FORMAT, version: FORMAT_VERSION, pawl: VERSION, ...saved };
  const text = `${JSON.stringify({ ...content, checksum: digest(canonical(content)) })}\n`;
  if (Buffer.byteLength(text) > MOST_BYTES) refuse('too_large', `A saved plan is at most ${showBytes(MOST_BYTES)}`);
  const draft = `${path}.${process.pid}.new`;
  try {
    writeFileSync(draft, text, { flag: 'wx', mode: 0o600 });
    renameSync(draft, path);
  } catch (error) {
    if (existsSync(draft)) rmSync(draft);
    const { code } = error as NodeJS.ErrnoException;
    refuse('invalid', `Cannot write ${quote(path)}: ${code === 'ENOENT' ? 'its folder does not exist' : code}`);
  }
}

export function readPlanFile(invocation: Invocation, path: string): Promise<SavedPlan> {
  return readInput(invocation, path, planIn, MOST_BYTES + 1);
}

function planIn(bytes: Uint8Array, name: string): SavedPlan {
  const wrong = (what: string): never => refuse('invalid', `${quote(name)} ${what}`);
  const anew = 'Make a new one with "pawl plan --out FILE"';
  if (bytes.length > MOST_BYTES) wrong(`is larger than a saved plan can be, ${showBytes(MOST_BYTES)}`);
  const text = decodeUnchecked(bytes).replace(/^\uFEFF/, '');
  const file = parsed(text);
  if (text.startsWith(ZIP) || file?.terraform_version !== undefined)
    wrong(`seems to be a plan of Terraform or OpenTofu, which Pawl cannot read. ${anew}`);
  if (file?.format !== FORMAT && !MARK.test(text))
    wrong('is no saved plan. Make one with "pawl plan --out FILE". A manifest or a folder is given with -f');
  const { checksum, ...content } = file ?? {};
  if (typeof content.version === 'number' && content.version !== FORMAT_VERSION) {
    const maker = `Pawl ${printable(String(content.pawl).slice(0, 40))}`;
    wrong(`has format ${content.version}, from ${maker}, and this Pawl reads format ${FORMAT_VERSION}. ${anew}`);
  }
  if (checksum !== digest(canonical(content)) || !schema.safeParse(content).success)
    wrong(`is damaged, or has been changed since it was saved. ${anew}`);
  return content as unknown as SavedPlan;
}

/** A large plan may have more values than any event. */
function parsed(text: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
