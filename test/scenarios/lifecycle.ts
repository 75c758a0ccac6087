import { expect } from 'vitest';
import type { JsonObject } from '../../shared/base/json.ts';
import { managedKind, readingContext } from '../../shared/engine/runtime/context.ts';
import { knownInstallation } from '../../shared/engine/runtime/identity.ts';
import { expectPhase, type Resources, type Scenario, type Stage } from './stage.ts';

interface Edit {
  /** Merged into the spec. `undefined` removes a field. */
  set: object;
  /** What the cloud must then hold, as for `toMatchObject`. */
  shows: object;
}

/** What a kind says of itself to take the test that every kind takes. The resource is called `it`. */
export interface Lifecycle {
  /** Other resources that the spec refers to. */
  dependencies?: Resources;
  spec: object;
  /** The cloud's own record, asked for without the kind's help. Undefined when it is gone. */
  read(id: string): Promise<object | undefined>;
  /** What that record must hold after the create, as for `toMatchObject`. */
  shows: object;
  /** Outputs that only another spec would give it. */
  lacks?: string[];
  /** Made one after another, each in place. */
  updates?: Edit[];
  /** A change that replaces it. */
  replacement?: Edit;
  /** Filters that find it and nothing else. Needed if the kind has a lookup. */
  lookup?(outputs: JsonObject): object;
  /** Changes, behind Pawl's back, something that the last update's `shows`, or else the create's, checks. */
  tamper?(id: string): Promise<unknown>;
  /** Deletes it behind Pawl's back. It need not wait. */
  remove(id: string): Promise<unknown>;
}

/** Create, each update, listing, lookup, drift, forget and import, replacement, a delete behind Pawl's back, and destroy. */
export function lifecycle<S extends Stage>(
  scenario: Scenario<S>,
  kindName: string,
  declare: (stage: S) => Lifecycle | Promise<Lifecycle>,
  variant = '',
) {
  const play = async (stage: S) => {
    const life = await declare(stage);
    const { pawl } = stage;
    const kind = managedKind(pawl.runtime, kindName);
    let { spec, shows } = life;
    const stack = (more = {}) => ({ ...life.dependencies, it: { kind: kindName, spec, ...more } });
    const converge = async (more = {}) => {
      const made = (await stage.apply(stack(more), { allow_delete: true }))('it');
      expect(await life.read(made)).toMatchObject(shows);
      await stage.expectNoChanges(stack(more));
      return made;
    };
    const isMarked = async (id: string) => JSON.stringify(await life.read(id)).includes(installation);

    expect((await stage.actions(stack())).it).toBe('create');
    let id = await converge();
    const installation = String(await knownInstallation(pawl.runtime));
    const { outputs } = await stage.resource('it');
    const declared = [...new Set(['id', ...Object.keys(kind.outputs)])];
    expect(Object.keys(outputs).sort()).toEqual(declared.filter((name) => !life.lacks?.includes(name)).sort());
    expect(await stage.changesDuring(() => stage.apply(stack()))).toEqual([]);

    for (const update of life.updates ?? []) {
      [spec, shows] = [{ ...spec, ...update.set }, update.shows];
      expect(await stage.actions(stack()), `the plan for ${JSON.stringify(update.set)}`).toEqual({ it: 'update' });
      expect(await converge()).toBe(id);
    }
    expect(await isMarked(id)).toBe(kind.identity !== 'key');
    expect(JSON.stringify(await pawl.status(stage.stack))).not.toContain(installation);

    if (kind.list) {
      const listed = await listedAs(stage, kindName, id, spec);
      expect(listed.mark?.installation).toBe(kind.identity === 'key' ? undefined : installation);
    }

    expect(Boolean(life.lookup), 'the declaration has a lookup if the kind has').toBe(Boolean(kind.lookup));
    if (life.lookup) {
      const found = { kind: kindName, lookup: life.lookup((await stage.resource('it')).outputs) };
      const changes = await stage.changesDuring(async () => {
        expect((await stage.apply({ ...stack(), found }))('found')).toBe(id);
        await stage.apply(stack());
      });
      expect(changes).toEqual([]);
    }

    if (life.tamper) {
      await life.tamper(id);
      await pawl.until(async () => (await stage.actions(stack())).it === 'update');
      expect(await converge()).toBe(id);
    }

    expectPhase(await pawl.request('pawl.resource.forget', { stack: stage.stack, name: 'it' }), 'ready');
    expect(await life.read(id)).toMatchObject(shows);
    // What the cloud cannot change keeps its mark.
    expect(await isMarked(id)).toBe(kind.identity !== 'key' && !kind.setMark);
    const printed = { it: { kind: kindName, import: id, spec: await importedSpec(stage, kindName, id, spec) } };
    const { changes } = await stage.plan({ ...life.dependencies, ...printed });
    expect(changes).toMatchObject([{ resource: 'it', action: 'import', fields: [] }]);
    expect(await converge({ import: id })).toBe(id);
    expect(await isMarked(id)).toBe(kind.identity !== 'key');

    if (life.replacement) {
      const old = id;
      [spec, shows] = [{ ...spec, ...life.replacement.set }, life.replacement.shows];
      expect((await stage.actions(stack())).it).toBe('replace');
      id = await converge();
      if (kind.identity === 'token') expect(id).not.toBe(old);
      if (id !== old) expect(await life.read(old)).toBeUndefined();
    }

    await life.remove(id);
    await pawl.until(async () => (await life.read(id)) === undefined);
    // A setting that is always there is put back, not made anew.
    expect((await stage.actions(stack())).it).toMatch(kind.isReset ? /create|update/ : /create/);
    id = await converge();

    await stage.destroy();
    expect(await life.read(id)).toBeUndefined();
  };
  scenario(`${kindName}${variant && ` ${variant}`} goes through its whole lifecycle`, play, { lifecycle: kindName });
}

export async function reader({ pawl: { runtime }, stack }: Stage, name: string, spec: object) {
  const kind = managedKind(runtime, name);
  const place = await kind.locate(runtime, undefined, spec as JsonObject);
  const subject = { installation: '', stack, logicalId: 'it', generation: 0 };
  return { kind, context: readingContext(runtime, subject, { kind: name, place, token: '' }) };
}

/** The resource as a cleanup would come across it. */
async function listedAs(stage: Stage, name: string, id: string, spec: object) {
  const { kind, context } = await reader(stage, name, spec);
  let cursor: string | undefined;
  do {
    const page = await stage.pawl.patiently(async () => kind.list?.(context, cursor));
    const found = page?.items.find((item) => item.id === id);
    if (found) return found;
    cursor = page?.next;
  } while (cursor);
  throw new Error(`The list of ${name} leaves out ${id}`);
}

/** The spec that `pawl import` would print. */
async function importedSpec(stage: Stage, name: string, id: string, spec: object) {
  const { kind, context } = await reader(stage, name, spec);
  const seen = await stage.pawl.patiently(() => kind.read(context, id));
  if (!seen) throw new Error(`${name} cannot read ${id}`);
  const isEmpty = (value: unknown) => ['""', 'null', '[]', '{}', undefined].includes(JSON.stringify(value));
  return kind.specOf?.(seen) ?? Object.fromEntries(Object.entries(seen.fields).filter(([, value]) => !isEmpty(value)));
}
