import { refuse } from '../../base/index.ts';
import { quote } from '../../config/manifest/problems.ts';
import { type Command, oneWord, tokenOf, type Work } from '../command.ts';
import { md, showTime, table } from '../reply.ts';
import { approvalReply } from '../views.ts';
import { approveSweep } from './cleanup.ts';

/** The id of a sweep's report is shorter, and that of a finding has another form. */
const REQUEST_ID = /^[\da-f]{16}(-\d+)?$/i;

const listWaiting: Work = async ({ named, job }) => {
  const waiting = (await named.approvals()).filter(({ state }) => state === 'waiting');
  if (waiting.length === 0) return { reply: { title: 'No request waits for approval.' } };
  const rows = waiting.map((it) => [it.id, it.stack ?? '', it.asked_by, showTime(it.asked_at), it.reasons[0] ?? '']);
  const hint = md`To see one with its plan: ${`${job.conversation.command} approvals REQUEST`.trim()}`;
  return { reply: { title: 'These requests wait for approval:', lines: table(rows), hint } };
};

const showOne = oneWord(async ({ named, job }, id) => {
  const approval = (await named.approval(id)) ?? refuse('not_found', `There is no request ${quote(id)}`);
  return { reply: approvalReply(approval, job.conversation.command) };
});

export const approvals: Command = {
  usage: '[REQUEST]',
  about: 'Show the requests that wait for approval',
  touches: 'store',
  read: (words) => (words.length === 0 ? listWaiting : showOne(words)),
};

function deciding(method: 'approve' | 'reject' | 'withdraw'): Command['read'] {
  return ([id, ...words]) => {
    if (id === undefined) return undefined;
    return async ({ named, job }) => {
      const token = tokenOf(job);
      // The service adds a token's name itself.
      const actor = token === undefined ? job.actor : job.actor === token ? undefined : job.user;
      const decided = await named[method]({ id, actor, comment: words.join(' ') || undefined });
      return { reply: approvalReply(decided, job.conversation.command) };
    };
  };
}

export const approve: Command = {
  ...approveSweep,
  usage: `REQUEST | ${approveSweep.usage}`,
  about: "Let a waiting request run, or delete a sweep's findings",
  read: (words) => (REQUEST_ID.test(words[0] ?? '') ? deciding('approve')(words) : approveSweep.read(words)),
};

export const reject: Command = {
  usage: 'REQUEST [COMMENT]',
  about: 'Turn a waiting request down',
  touches: 'change',
  read: deciding('reject'),
};

export const withdraw: Command = {
  usage: 'REQUEST',
  about: "Take back a bot's waiting request",
  touches: 'change',
  read: deciding('withdraw'),
};
