import { digest, refuse } from '../../base/index.ts';
import { quote } from '../../config/manifest/problems.ts';
import type { Report } from '../../service/index.ts';
import { type Asking, type Command, checked, noWords } from '../command.ts';
import { md, table } from '../reply.ts';
import { candidateLines, reportReply } from '../views.ts';
import { pick } from '../words.ts';

const REPORT_ID = /^[\da-f]{12}$/i;

/** `[REPORT] [NAME …]`. Without an id, the latest report is meant. */
function operands(words: string[]): { id?: string; names: string[] } {
  const [first = '', ...rest] = words.map((word) => word.replace(/,$/, ''));
  return REPORT_ID.test(first) ? { id: first.toLowerCase(), names: rest } : { names: first ? [first, ...rest] : [] };
}

async function reportNamed({ service }: Asking, id: string | undefined, limit?: number): Promise<Report> {
  const report = await service.report({ id, limit });
  return report ?? refuse('not_found', id ? `There is no report ${quote(id)}` : 'No sweep has run yet');
}

/** The findings that the names stand for. */
function chosen({ candidates }: Report, names: string[]): Report['candidates'] {
  if (names.length === 0 || /^all$/i.test(names.join(' '))) return candidates;
  const known = [...new Set(candidates.flatMap(({ id, name }) => [id, name]))];
  return [...new Set(names.map((typed) => pick('finding', typed, known)))].flatMap((wanted) =>
    candidates.filter(({ id, name }) => id === wanted || name === wanted),
  );
}

export const sweep: Command = {
  usage: '',
  about: 'Look for what cleanup would delete',
  aliases: ['cleanup'],
  touches: 'change',
  read: noWords(async (asking) => ({ event: await checked(asking, { type: 'pawl.sweep', data: { dry_run: true } }) })),
};

export const report: Command = {
  usage: '[REPORT]',
  about: "Show a sweep's findings",
  aliases: ['sweep report'],
  touches: 'store',
  read(words) {
    const { id, names } = operands(words);
    if (names.length > 0) return undefined;
    return async (asking) => ({
      reply: reportReply(await reportNamed(asking, id, 50), asking.job.conversation.command),
    });
  },
};

export const approveSweep: Command = {
  usage: '[REPORT] [NAME …]',
  about: "Delete a sweep's findings now, once confirmed",
  aliases: ['sweep approve'],
  touches: 'change',
  read: (words) => async (asking) => {
    const { id, names } = operands(words);
    const found = await reportNamed(asking, id);
    const picked = chosen(found, names);
    const deletions = picked.filter(({ action, state }) => action === 'delete' && state !== 'deleted');
    if (deletions.length === 0) refuse('not_found', `Sweep ${found.id} has nothing of that to delete`);
    const ids = deletions.map((candidate) => candidate.id);
    const data = { approve: found.id, ids: picked === found.candidates ? undefined : ids };
    const event = await checked(asking, { type: 'pawl.sweep', data });
    const gb = Math.round(deletions.reduce((sum, candidate) => sum + candidate.gb, 0));
    const title = md`This would delete ${ids.length} of the findings of sweep ${found.id} (${gb} GB), if they still match.`;
    const text = ['approve', found.id, ...(data.ids ?? [])].join(' ');
    return {
      event,
      reply: { title, lines: candidateLines(deletions) },
      unconfirmed: { text, plan: digest(found.id, ...ids) },
    };
  },
};

export const spare: Command = {
  usage: '[REPORT] NAME …|all',
  about: "Keep a sweep's findings from every sweep",
  aliases: ['sweep spare', 'keep'],
  touches: 'change',
  read(words) {
    const { id, names } = operands(words);
    if (names.length === 0) return undefined;
    return async (asking) => {
      const found = await reportNamed(asking, id);
      const picked = chosen(found, names);
      const kept = picked.filter(({ state }) => state !== 'deleted');
      if (kept.length === 0) refuse('not_found', `Sweep ${found.id} has nothing of that left to spare`);
      await asking.service.spare({ report: found.id, ids: kept.map((it) => it.id), actor: asking.job.actor });
      const title = md`Sweeps will leave ${kept.length} of the findings alone, as ${asking.job.actor} asked.`;
      return { reply: { title, lines: table(kept.map((it) => [it.name, it.id])) } };
    };
  },
};

export const unspare: Command = {
  usage: 'NAME …',
  about: 'Let sweeps take what was spared',
  aliases: ['sweep unspare'],
  touches: 'change',
  read(words) {
    if (words.length === 0) return undefined;
    return async ({ service, job }) => {
      const ids = await service.unspare({ ids: words.map((word) => word.replace(/,$/, '')), actor: job.actor });
      const title = md`Sweeps may take ${ids.length} of the spared again, as ${job.actor} asked.`;
      return { reply: { title, lines: table(ids.map((id) => [id])) } };
    };
  },
};
