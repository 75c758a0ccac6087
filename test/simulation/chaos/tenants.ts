import { LAB_PROJECT } from '../../../infra/simulator/openstack/keystone/state.ts';
import type { HttpRequest } from '../../../shared/base/host.ts';
import type { Runtime } from '../../../shared/engine/model/ports.ts';
import { bind } from '../../../shared/engine/resource/binding.ts';
import { resources } from '../../../shared/engine/runtime/tables.ts';
import { MAIN } from './audit.ts';
import { type Fragment, os } from './fragments.ts';
import type { Change } from './observed.ts';
import type { Seat } from './platform.ts';
import type { Story } from './run.ts';
import { requestOf } from './sender.ts';

/** Each has a user and an entry in `clouds.yaml` of its name. */
const PROJECTS = { lab: LAB_PROJECT, annex: 'a22e0000000000000000000000000001' };
const SECRETS = ['first-secret-word', 'second-secret-word'];

export const IN_ANY_PROJECT = ['volumes', 'retyped', 'snapshot', 'image', 'ports', 'routed', 'firewall'];
export const SECRET_HOLDERS: Fragment = (pick) => ({
  safe: os('volume', { size: 1, description: pick('a ${secret.WORD}', 'b ${secret.WORD}') }, { count: pick(1, 2) }),
});

interface Shell {
  project: keyof typeof PROJECTS;
  /** It has `clouds.yaml`, and so reaches both projects by their names. Without, it has one project's variables. */
  hasFile: boolean;
  secret?: string;
}

/** Workers whose default projects and secrets differ, and a sender who means its own. */
export class Tenants {
  readonly seats: Seat[];
  readonly #story: Story;
  /** Whether requests are bound by their sender. If not, they are the server's, or whichever worker's takes them. */
  readonly #binds: boolean;
  readonly #hasServer: boolean;
  /** What each request means, or has been taken to mean. */
  readonly #meant = new Map<string, { project?: string; secret?: string }>();
  readonly #requests = new WeakMap<Change, string>();
  #shell: Shell;
  #sender: Runtime | undefined;
  #hasLeft: boolean;
  #isCalm = false;

  constructor(story: Story) {
    const { pick, chance, between } = story.scheduler;
    const draw = (...secrets: (string | undefined)[]): Shell => ({
      project: pick('lab', 'annex'),
      hasFile: chance(0.5),
      secret: pick(...secrets),
    });
    this.#story = story;
    this.#shell = draw(...SECRETS);
    this.#binds = chance(0.6);
    this.#hasServer = chance(0.6);
    this.#hasLeft = this.#binds && chance(0.25);
    const others = Array.from({ length: between(1, 2) }, () => draw(...SECRETS, undefined));
    // The first is the server. Where it binds, the sender's settings are taken to be its.
    const shells = this.#hasLeft ? others : this.#binds ? [...others, this.#shell] : [this.#shell, ...others];
    this.seats = shells.map((shell, at) => ({ env: this.#envOf(shell), isServer: this.#hasServer && at === 0 }));
  }

  get sender() {
    const peers = { workingOn: () => [], mayBind: () => true };
    this.#sender ??= { ...this.#story.audit.observerWith(this.#envOf(this.#shell)), peers };
    return this.#sender;
  }

  moveIn() {
    const { simulator, platform, judge } = this.#story;
    const { projects, users } = simulator.openstack.keystone;
    const domain = { id: 'default', name: 'Default' };
    const id = PROJECTS.annex;
    projects.push({ id, name: 'annex', domain });
    users.push({
      id: `${id.slice(0, -1)}2`,
      name: 'annex',
      domain,
      password: 'annex-password',
      projectIds: [id],
      admin: false,
    });
    platform.onChange = (change) => this.#requests.set(change, judge.ledger.requestOf(change.record) ?? '');
    platform.onCall = (request, _answer, change) => change && this.#check(request, change);
  }

  /** What `cli/request/event.ts` adds to the request that is about to be published. */
  async bindingOf(type: string, data: object) {
    const { judge, platform } = this.#story;
    const isBound = this.#binds || this.#isCalm;
    const { project, secret } = this.#shell;
    const meant = isBound || this.#hasServer ? { project: PROJECTS[project], secret } : {};
    this.#meant.set(`request-${judge.asked.size + 1}`, meant);
    if (!type.endsWith('apply')) return undefined;
    platform.count(isBound ? 'boundBySender' : 'boundByIntake');
    return isBound ? bind(this.sender, requestOf(this.sender, type, data).action) : undefined;
  }

  /** Once the faults have stopped. True if the stack has failed for want of a worker with the right settings. */
  async settle() {
    const { audit, judge, platform } = this.#story;
    const records = await resources(audit.observer, MAIN).all();
    const homes = new Set(records.flatMap(({ current }) => current?.place.project ?? []));
    if (homes.size > 1) judge.fault(`${MAIN} is split between the projects ${[...homes].join(' and ')}`);
    const project = homes.has(PROJECTS.annex) ? 'annex' : homes.has(PROJECTS.lab) ? 'lab' : this.#shell.project;
    const isOpen = !this.#binds && !this.#hasServer;
    if (project !== this.#shell.project && !isOpen) judge.fault(`${MAIN} is in ${project}, which nobody meant`);
    // Only a sender that has left, a secret that a worker lacks, or a message that is held up for minutes explains it.
    const mayLack = this.#hasLeft || isOpen || platform.met.stall || platform.met.late || platform.met.death;
    const lacks = records.some(({ error }) => /^(credentials|wrong_project|secret_missing)$/.test(error?.code ?? ''));
    if (lacks) platform.count('noWorkerFor');
    this.#become({ ...this.#shell, project }, this.#hasLeft || isOpen);
    return lacks && !!mayLack;
  }

  /** A stack that was destroyed in one project is made again from a shell that means the other. */
  async moveOver() {
    const story = this.#story;
    if (story.judge.faults.length > 0 || story.scheduler.chance(0.6)) return;
    const { project, secret } = this.#shell;
    const other = {
      project: project === 'lab' ? 'annex' : 'lab',
      secret: SECRETS.find((it) => it !== secret),
    } as const;
    this.#become({ ...other, hasFile: true }, true);
    story.platform.count('movedOver');
    await story.ask('pawl.stack.apply', story.manifest());
    await story.audit.checkCloud();
    await story.destroy();
  }

  #become(shell: Shell, joins: boolean) {
    const { audit, platform } = this.#story;
    this.#shell = shell;
    this.#sender = undefined;
    this.#isCalm = true;
    // They must reach each resource under whichever name its maker had for the project.
    const { PAWL_CLOUDS_YAML } = this.#envOf({ ...shell, hasFile: true });
    if (joins) platform.join({ env: { ...this.#envOf(shell), PAWL_CLOUDS_YAML } });
    audit.observer = audit.observerWith({ ...this.#envOf({ ...shell, hasFile: false }), PAWL_CLOUDS_YAML });
  }

  /** By the token and the body that the cloud gets. */
  #check({ headers, body = '' }: HttpRequest, change: Change) {
    const { judge, simulator } = this.#story;
    const request = this.#requests.get(change) ?? '';
    const meant = this.#meant.get(request);
    const token = Object.entries(headers).find(([name]) => name.toLowerCase() === 'x-auth-token')?.[1] ?? '';
    const project = change.creates ? simulator.openstack.keystone.tokens.get(token)?.project?.id : undefined;
    const sent = { project, secret: SECRETS.find((secret) => body.includes(secret)) };
    for (const what of ['project', 'secret'] as const) {
      if (!meant || !sent[what]) continue;
      meant[what] ??= sent[what];
      if (meant[what] !== sent[what])
        judge.fault(`${change.record} was sent with the ${what} ${sent[what]}, and ${request} meant ${meant[what]}`);
    }
  }

  #envOf({ project, hasFile, secret }: Shell): Runtime['env'] {
    const { env } = this.#story.simulator;
    const login = (name: string) => ({ username: name, password: `${name}-password`, project_name: name });
    if (!hasFile) {
      const variables = Object.entries(login(project)).map(([key, value]) => [`OS_${key.toUpperCase()}`, value]);
      return { ...env, ...Object.fromEntries(variables), PAWL_SECRET_WORD: secret };
    }
    const common = { auth_url: env.OS_AUTH_URL, user_domain_name: 'Default', project_domain_name: 'Default' };
    const entries = Object.keys(PROJECTS).map((name) => [name, { auth: { ...common, ...login(name) } }]);
    const PAWL_CLOUDS_YAML = JSON.stringify({ clouds: Object.fromEntries(entries) });
    return { PAWL_CLOUDS_YAML, OS_CLOUD: project, PAWL_SECRET_WORD: secret };
  }
}
