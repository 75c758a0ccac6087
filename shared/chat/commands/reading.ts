import { type Asking, type Command, noWords, oneWord, type Work } from '../command.ts';
import type { Decision } from '../records.ts';
import { md, showSpan, showTime, table } from '../reply.ts';
import { readTemplates, variablesOf } from '../templates.ts';
import { expiryOf, statusLines } from '../views.ts';
import { findStack } from './find.ts';

const HISTORY_LINES = 20;

const listStacks: Work = async (asking) => {
  const now = asking.runtime.clock.now();
  const rows = (await asking.service.stacks())
    .filter(({ phase }) => phase !== 'destroyed')
    .map(({ stack, phase, size, owner, expires_at: at, overdue, drifted, failure }) => [
      stack,
      phase,
      size === undefined ? '' : `${size} ${size === 1 ? 'resource' : 'resources'}`,
      owner ? `by ${owner}` : '',
      [
        overdue ? 'expiry overdue' : at && `expires in ${showSpan(Date.parse(at) - now)}`,
        drifted && `drift in ${drifted.total}, found ${showTime(drifted.found_at)}`,
        failure,
      ]
        .filter(Boolean)
        .join('; '),
    ]);
  const title =
    rows.length === 0 ? 'There are no stacks.' : `${rows.length} ${rows.length === 1 ? 'stack' : 'stacks'}:`;
  return { reply: { title, lines: table(rows) } };
};

export const list: Command = {
  usage: '',
  about: 'Show the stacks',
  aliases: ['ls', 'stacks'],
  touches: 'store',
  read: (words) => (/^(stacks?)?$/i.test(words.join(' ')) ? listStacks : undefined),
};

async function showStack(asking: Asking, typed: string): Promise<Decision> {
  const summary = await findStack(asking, typed);
  const shown = (await asking.service.status(summary.stack)) ?? { ...summary, resources: {} };
  const title = `${md`Stack ${shown.stack}`}: ${shown.phase}.${expiryOf(shown, asking.runtime.clock.now())}`;
  return { reply: { title, lines: statusLines(shown) } };
}

export const status: Command = {
  usage: '[STACK]',
  about: "Show a stack's outputs and resources",
  aliases: ['show'],
  touches: 'store',
  read: (words) => (words.length === 0 ? listStacks : oneWord(showStack)(words)),
};

export const history: Command = {
  usage: 'STACK',
  about: 'Show who asked for what',
  touches: 'store',
  read: oneWord(async (asking, typed) => {
    const { stack } = await findStack(asking, typed);
    const entries = ((await asking.service.history(stack)) ?? []).filter(({ resource }) => !resource);
    const rows = entries.slice(-HISTORY_LINES).map((it) => [showTime(it.at), it.note || it.phase, it.actor ?? '']);
    return { reply: { title: md`History of ${stack}:`, lines: table(rows) } };
  }),
};

const listTemplates: Work = async ({ runtime }) => {
  const rows = Object.entries(await readTemplates(runtime.env)).map(([name, text]) => {
    try {
      const variables = [...variablesOf(name, text)].map(([key, value]) =>
        value === undefined ? `${key}=…` : `[${key}=${value}]`,
      );
      return [name, variables.join(' ')];
    } catch (error) {
      return [name, `cannot be used: ${(error as Error).message}`];
    }
  });
  const title =
    rows.length > 0 ? 'Templates:' : md`There are no templates. They go in the folder ${'PAWL_CHAT_TEMPLATES'}.`;
  return { reply: { title, lines: table(rows) } };
};

export const templates: Command = {
  usage: '',
  about: 'Show the templates and their variables',
  touches: 'store',
  read: noWords(listTemplates),
};
