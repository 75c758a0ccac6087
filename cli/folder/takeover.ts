// Works out the request that adopts a state under the addresses of its folder.

import { equal, groupBy, type JsonObject, refuse, ValidationError } from '../../shared/base/index.ts';
import { eventDataOf } from '../../shared/config/compiled/write.ts';
import type { Compiled } from '../../shared/config/terraform/compile/compile.ts';
import type { Project } from '../../shared/config/terraform/project.ts';
import { type Adopted, adoptionOf } from '../../shared/config/terraform/state/adoption.ts';
import type { Located } from '../../shared/config/terraform/state/locate.ts';
import { type Match, match } from '../../shared/config/terraform/state/match.ts';
import type { Entry } from '../../shared/config/terraform/state/read.ts';
import type { LeftOut } from '../../shared/config/terraform/state/survey.ts';
import {
  giveHeredocsCrlf,
  hashIn,
  hashOf,
  type Known,
  userDataOf,
} from '../../shared/config/terraform/state/user-data.ts';
import { KINDS } from '../../shared/providers/kinds.ts';
import type { Plan } from '../../shared/service/index.ts';
import { useLogins } from '../logins.ts';
import { outgoing } from '../request/event.ts';
import { reading } from '../request/review.ts';
import type { Session } from '../session.ts';
import { projectIn } from './project.ts';
import { outputIn } from './rounds.ts';
import { sealingFor } from './sealing.ts';
import { terraformCommand } from './states.ts';

export interface Subject {
  folder: string;
  stack: string;
  project: Project;
  entries: Entry[];
}

export interface Takeover {
  manifest: Manifest;
  compiled: Compiled;
  adopted: Adopted[];
  /** The cloud no longer has them. */
  gone: Match[];
  leftOut: LeftOut[];
}

type Manifest = Compiled['manifest'];
type Outputs = Record<string, JsonObject>;
type Found = Match & { located: Located };

export function planOf(session: Session, manifest: Manifest): Promise<Plan> {
  const event = outgoing(session, { type: 'pawl.stack.apply', data: eventDataOf(manifest) });
  return reading(session, session.service.plan(event));
}

/** Refuses unless all that exists can be adopted, as the next apply would make the rest a second time. */
export async function takeoverOf(session: Session, subject: Subject): Promise<Takeover> {
  const { folder, stack, project, entries } = subject;
  const { seal, open, settle } = sealingFor(session, stack);
  const skipsProvisioners = session.flags.has('skip-provisioners');
  let outputs: Outputs = {};
  const known: Known = (input) => outputIn(outputs, input, open);
  const compile = (it: Project): Promise<Compiled> =>
    settle(() => it.compile({ stack, kinds: KINDS, seal, skipsProvisioners, known }));
  const adoption = (adopted: Adopted[], { manifest }: Compiled): Promise<Manifest> =>
    settle(() => adoptionOf(adopted, manifest, KINDS, seal));
  const outputsOf = async (adopted: Adopted[], compiled: Compiled): Promise<Outputs> => {
    // A plan shows outputs only to a request with a later round.
    const asking = { ...(await adoption(adopted, compiled)), deferred: ['import'] };
    return (await planOf(session, asking)).known ?? {};
  };
  const locate = locator(session, stack);

  let compiled = await compile(project);
  for (useLogins(session, compiled.env); compiled.manifest.deferred; useLogins(session, compiled.env)) {
    const placed = match(entries, compiled).matches.filter(({ resource }) => resource && !resource.isDeferred);
    const shown = await outputsOf(presentAmong(await locate(placed)), compiled);
    if (equal(shown, outputs)) break;
    outputs = shown;
    compiled = await compile(project);
  }

  const { matches, leftOut } = match(entries, compiled);
  if (!matches.some(({ resource }) => resource))
    refuse('not_found', `No resource of the state is in the configuration. Is it the state of ${folder}?`);
  const found = await locate(matches);
  refuseUnlessWhole(session, folder, found);
  const adopted = presentAmong(found);

  let unsure = adopted.filter(({ entry, resource }) => resource && hashIn(entry));
  if (unsure.length > 0) outputs = await outputsOf(adopted, compiled);
  const recognise = async ({ resources }: Compiled): Promise<void> => {
    const texts = await settle(() =>
      unsure.map((it) => [it.resource, resources.get(it.name)].map((one) => userDataOf(one, known, session.now()))),
    );
    for (const [at, it] of unsure.entries()) {
      const [text, read] = texts[at] ?? [];
      const forms = read === undefined ? [] : [read, read.replace(/\r?\n/g, '\r\n')];
      if (forms.some((form) => hashOf(form) === hashIn(it.entry))) it.userData = text;
    }
    unsure = unsure.filter(({ userData }) => userData === undefined);
  };
  await recognise(compiled);
  // Standard input can be read only once.
  if (unsure.length > 0 && !session.flags.all('var-file').includes('-')) {
    const withCrlf = await projectIn(session, folder);
    try {
      if (giveHeredocsCrlf(withCrlf.module)) await recognise(await compile(withCrlf));
    } catch (error) {
      // Then that is not how Terraform read it.
      if (!(error instanceof ValidationError)) throw error;
    }
  }

  // A deposed object shares its address with the instance that succeeded it.
  const gone = found.flatMap(({ located, ...it }) =>
    'missing' in located && it.entry.standing !== 'deposed' ? { ...it, place: located.missing } : [],
  );
  for (const { entry, place } of gone) leftOut.push({ address: entry.address, reason: `It is gone from ${place}` });
  return { manifest: await adoption(adopted, compiled), compiled, adopted, gone, leftOut };
}

/** Asks about each entry once, however many rounds there are. */
function locator(session: Session, stack: string): (matches: Match[]) => Promise<Found[]> {
  const answers = new Map<Entry, Located | undefined>();
  return async (matches) => {
    const sought = matches.filter(({ entry }) => !answers.has(entry)).map(({ entry, cloud }) => ({ entry, cloud }));
    const located = await reading(session, session.service.locateState({ stack, sought }));
    for (const [at, { entry }] of sought.entries()) answers.set(entry, located[at]);
    return matches.map((it) => ({ ...it, located: answers.get(it.entry) as Located }));
  };
}

function presentAmong(found: Found[]): Adopted[] {
  const isCurrent = ({ entry }: Match): boolean => entry.standing === 'managed';
  return found.flatMap(({ located, ...it }) => ('id' in located && isCurrent(it) ? { ...it, present: located } : []));
}

function refuseUnlessWhole(session: Session, folder: string, found: Found[]): void {
  const run = (...words: string[]): string => `"${terraformCommand(session, folder, ...words)}"`;
  const firsts = new Map<string, string>();
  const whyNot = ({ entry, cloud, resource, located }: Found): string | undefined => {
    if ('missing' in located) return undefined;
    if (entry.standing === 'tainted')
      return `It is tainted. Let Terraform replace it with ${run('apply')}, or keep it with ${run('untaint', entry.address)}`;
    if (entry.standing === 'deposed') return `It has a deposed object. Let Terraform delete that with ${run('apply')}`;
    if ('reason' in located) return located.reason;
    if (resource && resource.desired.kind !== located.kind)
      return `It cannot be moved to ${resource.desired.name}, which is of another kind`;
    const key = JSON.stringify([located.kind, located.id, cloud, entry.attributes.region]);
    const first = firsts.get(key);
    firsts.set(key, first ?? entry.address);
    return first && `It is the same resource as ${first}. Take one out with ${run('state', 'rm', entry.address)}`;
  };
  const messages = found.flatMap((it) => {
    const reason = whyNot(it);
    return reason ? `${it.entry.address} cannot be imported. ${reason}` : [];
  });
  // With the wrong credentials, everything seems to be gone.
  for (const alike of groupBy(found, ({ entry, cloud }) => `${cloud} ${entry.provider}`).values()) {
    const [{ entry, located }] = alike as [Found];
    if (messages.length > 0 || !('missing' in located) || alike.some((it) => !('missing' in it.located))) continue;
    const advice = `Use the credentials that Terraform had or, if they are gone, first run ${run('apply', '-refresh-only')}`;
    messages.push(`Neither ${entry.address} nor anything else of its provider is in ${located.missing}. ${advice}`);
  }
  if (messages.length > 0) throw new ValidationError(messages.map((message) => ({ code: 'invalid', message })));
}
