import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { filesIn, ROOT, textOf } from '../support/source.ts';
import { checkFor } from './data.ts';
import { type Block, PAGES } from './markdown.ts';
import { programCheckFor } from './programs.ts';
import { commandsIn, heredocsIn } from './shell.ts';

/** YAML, JSON or code that Pawl has no reader for. Any other that no check knows is a failure. */
const FOREIGN: [RegExp, string][] = [
  [/^display_information:/m, 'only Slack reads it'],
  [/^OS_CLOUD: .*\$\(sed/s, 'the shell puts it together'],
];
/** commands.test.ts checks these, and they need no other tool. */
const OURS = /^(pawl|npm|vitest|curl|export|cat|cp|mv|(test|scripts)\/.*)$/;

const files = filesIn('examples', /\.(ya?ml|json)$/).map((at) => ({ at, language: 'yaml', text: textOf(at) }));
/** tutorial.test.ts and guides.test.ts run these from top to bottom. */
const FOLLOWED = ['docs/tutorial.md', 'docs/environments.md', 'docs/previews.md'];
const pages = PAGES.filter(({ path }) => !FOLLOWED.includes(path));
const blocks = pages.flatMap((page) => page.blocks).flatMap((block) => [block, ...dataInside(block)]);
const unchecked: string[] = [];

/** Manifests, events and settings that a shell example writes or sends. */
function dataInside({ at, language, text }: Block): Block[] {
  if (language !== 'sh') return [];
  const quoted = [...text.matchAll(/'(\{".*\})'|PAWL_SINKS "(.*)"/g)].map(
    ([, json, sinks]) => json ?? sinks.replace(/\$\w+/, 'https://sqs.test/1/out'),
  );
  return [...heredocsIn(text), ...quoted].map((inner) => ({ at: `${at} (inside)`, language: 'yaml', text: inner }));
}

/** Gives what it could not check, if anything. */
async function check({ language, text }: Block): Promise<string | undefined> {
  const excerpt = /^\/\/ (\S+\.ts)\n/.exec(text);
  if (excerpt) {
    const flat = (code: string) => code.replace(/^ +/gm, '');
    return void expect(flat(textOf(excerpt[1]))).toContain(flat(text.slice(excerpt[0].length)));
  }
  const schema = /^# yaml-language-server: \$schema=node_modules\/pawl\/(\S+)\n$/.exec(text);
  if (schema) return void expect(existsSync(join(ROOT, schema[1]))).toBe(true);
  if (language === 'sh') {
    const others = new Set(commandsIn(text).flatMap(([program]) => (/^[a-z][\w./-]*$/.test(program) ? program : [])));
    const foreign = [...others].filter((program) => !OURS.test(program));
    return foreign.length > 0 ? `only the shell syntax of its ${foreign.join(', ')} commands is checked` : undefined;
  }
  if (!/^(yaml|json|ts|js)$/.test(language)) return 'it is output or a drawing';
  const foreign = FOREIGN.find(([pattern]) => pattern.test(text));
  if (foreign) return foreign[1];
  const run = /^(ts|js)$/.test(language) ? programCheckFor(text) : checkFor(text);
  if (!run) throw new Error('No check knows this example. Add one in test/docs, or list it in FOREIGN with the reason');
  return run(text);
}

test.for([...blocks, ...files].map((block) => [block.at, block] as const))('%s', async ([at, block], { skip }) => {
  const gap = await check(block);
  if (!gap) return;
  unchecked.push(`  ${at}: ${gap}`);
  skip(gap);
});

afterAll(() => void process.stdout.write(`Examples in the docs that are not run:\n${unchecked.join('\n')}\n`));
