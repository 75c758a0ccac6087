import { expect } from 'vitest';
import type { StackStatus } from '../../shared/engine/stack/status.ts';
import type { Pawl } from '../support/pawl.ts';

export type Resources = Record<string, object>;

interface Call {
  method: string;
  path: string;
  status?: number;
}

/** Declares one test. A runner decides which cloud its stage is set on. */
/** The kinds that a scenario vouches for in docs/reference/terraform.md. */
export interface Covers {
  lifecycle?: string;
  lookups?: string[];
}

export type Scenario<S extends Stage = Stage> = (
  title: string,
  play: (stage: S) => Promise<void>,
  covers?: Covers,
) => void;

/** One Pawl with a stack name of its own, on a simulated or a real cloud. It knows no vendor. */
export class Stage {
  readonly pawl: Pawl;
  /** Unique on the cloud, so it also serves as a prefix for names. */
  readonly stack: string;
  readonly #stacks = new Set<string>();
  readonly #chores: (() => Promise<unknown>)[] = [];

  constructor(pawl: Pawl, stack: string) {
    this.pawl = pawl;
    this.stack = stack;
  }

  /** `more` is merged into the manifest, and may name another stack. */
  manifest(resources: Resources, more: object = {}) {
    const manifest = { stack: this.stack, resources, ...more };
    this.#stacks.add(manifest.stack);
    return manifest;
  }

  /** Applies, however that ends. */
  attempt(resources: Resources, more?: object) {
    return this.pawl.apply(this.manifest(resources, more));
  }

  /** Applies, and expects the stack to be ready. Gives each resource's id. */
  async apply(resources: Resources, more?: object) {
    const status = await this.attempt(resources, more);
    expectPhase(status, 'ready');
    return idsOf(status);
  }

  async destroy(stack = this.stack) {
    expectPhase(await this.pawl.destroy(stack), 'destroyed');
  }

  plan(resources: Resources, more?: object) {
    return this.pawl.plan({ stack: this.stack, resources, ...more });
  }

  /** The plan in brief, as `{ data: 'update' }`. It must foresee no failure. */
  async actions(resources: Resources) {
    const { changes, problems, refusals } = await this.plan(resources, { allow_delete: true });
    expect([...problems, ...refusals]).toEqual([]);
    return Object.fromEntries(changes.map(({ resource, action }) => [resource, action]));
  }

  async expectNoChanges(resources: Resources) {
    expect(await this.plan(resources)).toMatchObject({ changes: [], problems: [], refusals: [] });
  }

  async resource(name: string) {
    const resource = (await this.pawl.status(this.stack)).resources[name];
    if (!resource) throw new Error(`The stack has no ${name}`);
    return resource;
  }

  /** Lets Pawl work until the cloud has given a resource its id. */
  idOnceSent(name: string) {
    return this.pawl.until(async () => {
      const { id, phase, error } = (await this.pawl.status(this.stack)).resources[name] ?? {};
      if (!id && phase === 'failed') throw new Error(`${name} failed: ${error?.message}`);
      return id;
    });
  }

  /** Every call that Pawl has made to the cloud. */
  get calls() {
    return this.pawl.logs.filter((line) => 'message' in line && line.message === 'Cloud call') as Call[];
  }

  /** The calls that Pawl makes during `work`, apart from logins. */
  async callsDuring(work: () => Promise<unknown>) {
    const before = this.calls.length;
    await work();
    return this.calls.slice(before).filter(({ path }) => !/tokens?$/.test(path));
  }

  async changesDuring(work: () => Promise<unknown>) {
    return (await this.callsDuring(work)).filter(({ method }) => !['GET', 'HEAD'].includes(method));
  }

  /** Removes something that the test made behind Pawl's back. Chores run in reverse order, once the stacks are gone. */
  afterwards(chore: () => Promise<unknown>) {
    this.#chores.unshift(chore);
  }

  /** Leaves the cloud as it was found, however the test ended. */
  async strike() {
    const destroyAll = async () => {
      for (const stack of [...this.#stacks].reverse()) await this.pawl.destroy(stack).catch(() => {});
    };
    await destroyAll();
    for (const chore of this.#chores) await chore().catch((error) => console.warn(`${this.stack}: ${error}`));
    // What the test made may have stood in the way.
    if (this.#chores.length > 0) await destroyAll();
    await this.pawl.close();
  }
}

export function expectPhase(status: StackStatus, phase: StackStatus['phase']) {
  const errors = Object.entries(status.resources).flatMap(([name, { error }]) => (error ? [{ name, ...error }] : []));
  expect({ phase: status.phase, errors }).toEqual({ phase, errors: [] });
}

/** Reading the id of a resource that has none fails the test. */
export function idsOf({ resources }: StackStatus) {
  return (name: string) => {
    const id = resources[name]?.id;
    if (!id) throw new Error(`${name} has no id`);
    return id;
  };
}
