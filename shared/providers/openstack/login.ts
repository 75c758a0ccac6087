// The order of a login's requests, for each way to log in.

import * as z from 'zod';
import { type Factor, type Proof, tokenProof } from './credentials.ts';
import { parseJson } from './errors.ts';
import { type Answers, answersFor } from './login-answers.ts';
import { type Attempt, askForToken, type Reply, type Token, tokenFrom } from './token.ts';

const receiptSchema = z.object({
  receipt: z.object({ methods: z.array(z.string()) }),
  required_auth_methods: z.array(z.array(z.string())),
});

export async function logIn(attempt: Attempt): Promise<Token> {
  const { proof, factors } = attempt.credentials;
  if (proof) return tokenFrom(attempt, await askForToken(attempt, proof));
  const answers = answersFor(attempt);
  return answers.inTurn(async () => {
    const reply =
      (await withKeptToken(attempt, answers)) ??
      (await (factors ? withFactors(attempt, answers, factors) : withOidc(attempt, answers)));
    return tokenFrom(attempt, reply);
  });
}

/** What worked only once is not asked for again while the token that it gave is good, whatever the project. */
async function withKeptToken(attempt: Attempt, answers: Answers): Promise<Reply | undefined> {
  const { kept } = answers;
  if (!kept) return undefined;
  const { scope } = attempt.credentials;
  // Some clouds make no token from a scoped one, and none does from a trust's.
  const isSameScope = JSON.stringify(kept.scope) === JSON.stringify(scope);
  const asIs: Proof = { secrets: [kept.id] };
  const reply = await askForToken(attempt, isSameScope ? asIs : tokenProof(kept.id));
  return [401, 403, 404].includes(reply.answer.status) ? undefined : reply;
}

async function withFactors(attempt: Attempt, answers: Answers, first: Factor[]): Promise<Reply> {
  const { user, scope } = attempt.credentials;
  const send = async (factors: Factor[], earlier?: Reply): Promise<Reply> => {
    const password = factors.includes('password') ? await answers.password(attempt) : '';
    const passcode = factors.includes('totp') ? await answers.passcode(attempt) : '';
    const identity = {
      methods: factors,
      ...(password && { password: { user: { ...user, password } } }),
      ...(passcode && { totp: { user: { ...user, passcode } } }),
    };
    const receipt = earlier?.answer.headers['openstack-auth-receipt'];
    const reply = await askForToken(attempt, { identity, receipt, secrets: [password, passcode, receipt ?? ''] });
    answers.judged(reply.answer, passcode);
    return reply;
  };
  const opening = await send(first);
  const further = furtherFactors(opening);
  const reply = further ? await send(further, opening) : opening;
  const id = reply.answer.headers['x-subject-token'];
  if (id && [...first, ...(further ?? [])].includes('totp')) answers.kept = { id, scope };
  return reply;
}

/** Keystone answers a correct factor that is not enough with a receipt, and the combinations that would be. */
function furtherFactors({ answer }: Reply): Factor[] | undefined {
  const said = answer.headers['openstack-auth-receipt'] && receiptSchema.safeParse(parseJson(answer.body)).data;
  if (!said) return undefined;
  return said.required_auth_methods
    .map((rule) => rule.filter((method) => !said.receipt.methods.includes(method)))
    .find((rest): rest is Factor[] => rest.length > 0 && rest.every((it) => it === 'password' || it === 'totp'));
}

async function withOidc(attempt: Attempt, answers: Answers): Promise<Reply> {
  const { federatedToken, worksOnce } = await import('./oidc.ts');
  const id = await federatedToken(attempt, answers);
  if (worksOnce(attempt)) answers.kept = { id };
  return askForToken(attempt, tokenProof(id));
}
