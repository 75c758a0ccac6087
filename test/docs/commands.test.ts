import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readArguments } from '../../cli/arguments.ts';
import { ValidationError } from '../../shared/base/errors.ts';
import { understand } from '../../shared/chat/commands/index.ts';
import { EVERYTHING } from '../../shared/service/index.ts';
import { hasRoute } from '../support/api.ts';
import { filesIn, productSource, ROOT, textOf } from '../support/source.ts';
import { PAGES } from './markdown.ts';
import { commandsIn } from './shell.ts';

const blocks = PAGES.flatMap((page) => page.blocks);
const spans = PAGES.flatMap((page) => page.spans);
const scripts = blocks.filter(({ language }) => language === 'sh');

/** A command in a sentence may leave out what it needs. One in a block must be whole. */
const shown = [
  ...scripts.flatMap(({ at, text }) => commandsIn(text).map((words) => ({ at, words, isWhole: true }))),
  ...blocks.flatMap(({ at, text }) =>
    [...text.matchAll(/^(?:\$ |(?=\/pawl ))(.+)$/gm)].flatMap(([, line]) =>
      commandsIn(line).map((words) => ({ at, words, isWhole: true })),
    ),
  ),
  ...spans.flatMap(({ at, text }) =>
    commandsIn(text.replace(/[[\]…]/g, '')).map((words) => ({ at, words, isWhole: false })),
  ),
];

function checkPawl(args: string[], isWhole: boolean) {
  try {
    readArguments(args.map((word) => (word === 'COMMAND' ? 'apply' : word)));
  } catch (error) {
    const isAbridged = error instanceof ValidationError && /missing|not specified/.test(error.message);
    if (isWhole || !isAbridged) throw error;
    // A required option is missed before an unknown one is noticed.
    if (/not specified/.test(error.message)) checkPawl(args.toSpliced(1, 0, '-f', 'FILE'), false);
  }
}

function checkChat(words: string[], isWhole: boolean) {
  const conversation = { system: 'slack', channel: 'C', command: '/pawl' };
  try {
    understand({ PAWL_CHAT_OPERATORS: 'U' }, { text: words.join(' '), user: 'U', scope: EVERYTHING, conversation });
  } catch (error) {
    if (isWhole || /There is no command/.test(error.message) || !(error instanceof ValidationError)) throw error;
  }
}

const npmScripts = JSON.parse(textOf('package.json')).scripts;
function checkNpm([verb, name]: string[]) {
  if (verb === 'run' && name && !(name in npmScripts)) throw new Error(`package.json has no script ${name}`);
}

function checkCurl(args: string[]) {
  const path = args.map((arg) => /^(?:\$URL|http:\/\/127\.0\.0\.1:\d+)(\/[^?]*)/.exec(arg)?.[1]).find(Boolean);
  const method = args.some((arg) => /^(-d|--data)/.test(arg)) ? 'POST' : 'GET';
  if (path && !hasRoute(method, path)) throw new Error(`There is no route ${method} ${path}`);
}

const CHECKS = { pawl: checkPawl, '/pawl': checkChat, npm: checkNpm, curl: checkCurl };

test.each(Object.entries(CHECKS))('every `%s` command in the docs is one that Pawl has', (program, check) => {
  const commands = shown.filter(({ words }) => words[0] === program);
  const mistakes = commands.flatMap(({ at, words, isWhole }) => {
    try {
      check(words.slice(1), isWhole);
      return [];
    } catch (error) {
      return `${at}: ${words.join(' ')}: ${error.message}`;
    }
  });
  expect(commands).not.toEqual([]);
  expect(mistakes).toEqual([]);
});

test('a wrong command would be noticed', () => {
  const [words] = commandsIn('OS_CLOUD=a npx pawl plan -f "a b.yaml" --fast > out   # remark');
  expect(words).toEqual(['pawl', 'plan', '-f', 'a b.yaml', '--fast']);
  expect(() => checkPawl(words.slice(1), false)).toThrow('--fast');
  expect(() => checkPawl(['delete'], true)).toThrow('KIND');
  expect(() => checkChat(['explode'], false)).toThrow('no command');
  expect(() => checkCurl(['$URL/events'])).toThrow('GET /events');
});

test('every shell example has sound syntax', () => {
  execFileSync('bash', ['-n'], { input: scripts.map(({ text }) => `( :\n${text})\n`).join('') });
});

test('every file of the repository that the docs name exists', () => {
  const named = shown.flatMap(({ at, words }) => words.map((word) => ({ at, word })));
  const paths = named.filter(({ word }) =>
    /^(cli|docs|examples|functions|infra|scripts|shared|test)\/[\w./-]*$/.test(word),
  );
  const isUsers = (path: string) => path.endsWith('.tfvars');
  expect(paths).not.toEqual([]);
  expect(paths.filter(({ word }) => !isUsers(word) && !existsSync(join(ROOT, word)))).toEqual([]);
});

test('every PAWL_ setting that the docs name is read somewhere', () => {
  const others = ['serverless.yml', ...filesIn('scripts', /\.(ts|sh)$/), ...filesIn('test', /^test\/(?!docs).*\.ts$/)];
  const source = [...productSource().map(({ text }) => text), ...others.map(textOf)].join('\n');
  const read = new Set(source.match(/PAWL_[A-Z_]+/g));
  const named = new Set(PAGES.flatMap(({ whole }) => whole.match(/PAWL_(?!SECRET_)[A-Z_]*[A-Z]\b/g) ?? []));
  expect([...named].filter((name) => !read.has(name))).toEqual([]);
});
