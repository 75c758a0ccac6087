import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import type { JsonObject } from '../../../shared/base/index.ts';
import { eventDataOf } from '../../../shared/config/compiled/write.ts';
import {
  ADMIN,
  type Caller,
  EVERYTHING,
  type PawlService,
  type RequestOutcome,
  withTerms,
} from '../../../shared/service/index.ts';

/** An empty Pawl on a simulated OpenStack, which has the settings of `KEY` and takes the tokens of `CALLERS`. */
export interface ServiceRig {
  as(caller: Caller): PawlService;
  /** Lets Pawl work until `check` gives something truthy, and gives that. */
  until<T>(check: () => Promise<T>): Promise<NonNullable<T>>;
  /** Puts text on the intake queue, past the service. */
  enqueue(text: string): Promise<void>;
  close?(): void | Promise<void>;
}

export const CALLERS = {
  admin: { name: ADMIN, scope: EVERYTHING },
  ci: { name: 'ci', scope: { readOnly: false, prefix: 'ci-', byId: false } },
  viewer: { name: 'viewer', scope: { readOnly: true, prefix: '', byId: true } },
  junior: { name: 'junior', scope: { readOnly: false, prefix: '', byId: false, needsApproval: true } },
} satisfies Record<string, Caller>;

export const KEY = { PAWL_KEY: 'k'.repeat(32), PAWL_SECRET_DB: 'the-secret-of-the-db' };

const volume = (size = 1) => ({ kind: 'openstack.volume', spec: { size } });
const apply = (stack: string, resources: JsonObject = { data: volume() }, more: JsonObject = {}) => ({
  type: 'pawl.stack.apply',
  data: { stack, resources, ...more },
});
const destroy = (stack: string, more: JsonObject = {}) => ({ type: 'pawl.stack.destroy', data: { stack, ...more } });
const BY_ID = { kind: 'openstack.volume', id: '11111111-1111-4111-8111-111111111111' };
const refused = (code: string) => ({ problems: [expect.objectContaining({ code })] });

/** Whatever passes through it must come out of JSON as it went in. */
function checkingJson(service: PawlService): PawlService {
  return new Proxy(service, {
    get:
      (target, method: keyof PawlService) =>
      async (...args: unknown[]) => {
        const result = await Reflect.apply(target[method], target, args);
        expect(JSON.parse(JSON.stringify({ result }))).toEqual({ result });
        return result;
      },
  });
}

/** What every `PawlService` must do. */
export function serviceContract(name: string, open: () => ServiceRig | Promise<ServiceRig>): void {
  describe(`${name} keeps the service contract`, () => {
    let rig: ServiceRig;
    let admin: PawlService;
    let ci: PawlService;
    let viewer: PawlService;
    const finish = async (service: PawlService, event: JsonObject): Promise<RequestOutcome> => {
      const request = await service.submit(event);
      return rig.until(async () => {
        const outcome = await service.result(request);
        return outcome?.result === 'working' ? undefined : outcome;
      });
    };

    beforeEach(async () => {
      rig = await open();
      admin = checkingJson(rig.as(CALLERS.admin));
      ci = checkingJson(rig.as(CALLERS.ci));
      viewer = checkingJson(rig.as(CALLERS.viewer));
    });
    afterEach(() => rig.close?.());

    it('plans without changing anything', async () => {
      expect(await admin.plan(apply('web'))).toMatchObject({
        stack: 'web',
        revision: 0,
        changes: [{ resource: 'data', action: 'create' }],
      });
      expect(await admin.stacks()).toEqual([]);
    });

    it('carries out an event, and then shows its stack', async () => {
      const outcome = await finish(admin, apply('web', { data: volume() }, { outputs: { disk: '${data.id}' } }));
      expect(outcome).toMatchObject({ accepted: true, result: 'done', stack: 'web', revision: 1 });
      expect(await viewer.status('web')).toEqual(outcome.status);
      expect(await viewer.outputs('web')).toEqual({ disk: outcome.status?.resources.data?.id });
      expect(await viewer.stacks()).toMatchObject([{ stack: 'web', phase: 'ready' }]);
      expect((await viewer.history('web'))?.[0]).toMatchObject({ note: 'pawl.stack.apply', actor: ADMIN });
      expect(await viewer.metrics()).toMatchObject({ stacks: { ready: 1 }, dead_letters: 0 });
      await expect(viewer.health()).resolves.toBeUndefined();
    });

    it('acts once on an event that is submitted twice', async () => {
      const event = { ...apply('web'), id: 'build-1', source: 'pipeline' };
      await finish(admin, event);
      expect(await finish(admin, event)).toMatchObject({ result: 'done', revision: 1 });
    });

    it.each(['nope', 'x'.repeat(500), 'a\0b'])('knows nothing of a stack that does not exist (%#)', async (stack) => {
      const answers = await Promise.all([admin.status(stack), admin.history(stack), admin.outputs(stack)]);
      expect(answers).toEqual([undefined, undefined, undefined]);
    });

    it('refuses a wrong event before it is queued', async () => {
      const event = apply('web', { data: volume(0) });
      await expect(admin.submit(event)).rejects.toMatchObject(refused('invalid'));
      await expect(admin.plan(event)).rejects.toMatchObject(refused('invalid'));
    });

    it('tells a rejected, a failed and a superseded request apart', async () => {
      const first = { ...apply('web'), id: 'first', source: 'pipeline' };
      await finish(admin, first);
      expect(await finish(admin, destroy('web', { if_revision: 7 }))).toMatchObject({
        accepted: false,
        result: 'rejected',
        errors: [{ code: 'revision_mismatch' }],
      });
      expect((await finish(admin, apply('web', { data: volume(1e6) }))).result).toBe('failed');
      expect((await admin.result(first))?.result).toBe('superseded');
    });

    it('fails a request only for a resource that it asked for', async () => {
      await finish(admin, apply('web', { huge: volume(1e6) }));
      const one = { type: 'pawl.resource.apply', data: { stack: 'web', name: 'data', ...volume() } };
      expect(await finish(admin, one)).toMatchObject({ result: 'done', status: { phase: 'failed' } });
      expect(await admin.progress('web', 1)).toMatchObject([
        { name: 'data', result: 'created' },
        { name: 'huge', isTroubled: true, error: { resource: 'huge' } },
      ]);
    });

    it('supersedes a request that is followed only if the stack ends otherwise than it asked', async () => {
      const event = { ...apply('web'), id: 'first', source: 'pipeline' };
      const request = { id: event.id, source: event.source };
      await finish(admin, event);
      await finish(admin, apply('web'));
      expect((await admin.result(request, { event, at: 0 }))?.result).toBe('done');
      await finish(admin, destroy('web'));
      expect(await admin.result(request, { event, at: 0 })).toMatchObject({
        result: 'superseded',
        superseded_by: { revision: 3, type: 'pawl.stack.destroy', actor: ADMIN },
      });
    });

    it('holds an event to the plan that was reviewed', async () => {
      await finish(admin, apply('web'));
      const stale = await admin.review(destroy('web'));
      expect(stale.deletions).toMatchObject([{ resource: 'data', destroys_data: true }]);
      expect(stale.terms).toEqual({ if_revision: 1, may_delete: { data: [] } });
      await finish(admin, apply('web', { data: volume(), more: volume() }));
      expect((await finish(admin, withTerms(destroy('web'), stale.terms))).result).toBe('rejected');
      const { terms } = await admin.review(destroy('web'));
      expect((await finish(admin, withTerms(destroy('web'), terms))).status?.phase).toBe('destroyed');
    });

    it('refuses in a review what intake would, and tells of an earlier expiry', async () => {
      await finish(admin, apply('web', { data: volume() }, { ttl: '8h' }));
      await expect(admin.review(apply('web', { other: volume() }))).rejects.toMatchObject(
        refused('delete_not_allowed'),
      );
      const sooner = async (ttl: string) =>
        (await admin.review(apply('web', { data: volume() }, { ttl }))).sooner_ttl_ms;
      expect([await sooner('1h'), await sooner('9h')]).toEqual([3_600_000, undefined]);
    });

    it('finds a resource, and imports it once its stack has let go of it', async () => {
      const id = (await finish(admin, apply('web'))).status?.resources.data?.id ?? '';
      const kind = 'openstack.volume';
      const deleting = { type: 'pawl.resource.delete', data: { kind, id } };
      expect(await admin.resources('web')).toEqual([await admin.find(kind, id)]);
      expect(await admin.inspect(deleting)).toEqual({ owner: { stack: 'web', name: 'data' } });
      const wanted = { stack: 'db', name: 'disk', kind, id };
      await expect(admin.planImport(wanted)).rejects.toMatchObject(refused('claimed'));

      await finish(admin, { type: 'pawl.resource.forget', data: { stack: 'web', name: 'data' } });
      expect(await admin.inspect(deleting)).toEqual({ found: { name: 'web-data', holders: [] } });
      await finish(admin, { type: 'pawl.resource.apply', data: await admin.planImport(wanted) });
      expect(await admin.manifest('db', 'disk')).toMatchObject({
        is_whole: true,
        manifest: { stack: 'db', resources: { disk: { kind, import: id, spec: { size: 1 } } } },
      });
    });

    it("gives a sweep's progress and report", async () => {
      const event = { type: 'pawl.sweep', id: 'nightly', source: 'pipeline', data: { dry_run: true } };
      const { report } = await finish(admin, event);
      expect(await admin.sweepProgress(event)).toMatchObject({ id: report?.id, findings: 0 });
      expect(await admin.report({ id: report?.id })).toMatchObject({ total: 0, dry_run: true });
      expect(await admin.report({ id: 'none' })).toBeUndefined();
    });

    it('resumes cleanup only for the reason that was shown', async () => {
      await admin.pauseCleanup({ actor: 'ann' });
      const shown = await admin.cleanupHold();
      expect(shown).toContain('admin (for ann) paused it');
      await expect(admin.resumeCleanup({ actor: 'ann' })).rejects.toMatchObject(refused('busy'));
      await admin.resumeCleanup({ actor: 'ann', shown });
      expect(await admin.cleanupHold()).toBeUndefined();
    });

    it('lists, shows and discards a dead letter', async () => {
      await rig.enqueue('not JSON');
      const { id } = await rig.until(async () => (await admin.deadLetters())[0]);
      expect(await admin.deadLetter(id)).toMatchObject({ queue: 'intake', body: 'not JSON' });
      await expect(admin.redrive(id)).rejects.toMatchObject(refused('invalid'));
      await admin.discard(id);
      await expect(admin.deadLetter(id)).rejects.toMatchObject(refused('not_found'));
    });

    it("keeps each token's requests and stacks apart", async () => {
      const event = { ...apply('ci-1'), id: 'same', source: 'pipeline', actor: 'ann' };
      await finish(admin, apply('web'));
      await finish(ci, event);
      expect(await admin.result({ id: 'same', source: 'pipeline' })).toBeUndefined();
      expect((await ci.stacks()).map(({ stack }) => stack)).toEqual(['ci-1']);
      expect(await ci.stack('web')).toBeUndefined();
      expect((await ci.history('ci-1'))?.[0]?.actor).toBe('ci (for ann)');
    });

    it('holds a delete until somebody else decides', async () => {
      const junior = checkingJson(rig.as(CALLERS.junior));
      await finish(junior, apply('web'));
      const ask = async () => (await finish(junior, destroy('web'))).approval?.id ?? '';
      expect(await junior.withdraw({ id: await ask() })).toMatchObject({ state: 'withdrawn' });
      expect(await admin.reject({ id: await ask(), comment: 'No' })).toMatchObject({
        state: 'rejected',
        comment: 'No',
      });
      const id = await ask();
      expect(await admin.approvals()).toMatchObject([{ id, stack: 'web', asked_by: 'junior', may_approve: true }]);
      expect((await admin.approval(id))?.plan?.changes).toMatchObject([{ resource: 'data', action: 'delete' }]);
      expect([await ci.approvals(), await ci.approval(id)]).toEqual([[], undefined]);
      expect(await admin.approve({ id })).toMatchObject({ state: 'approved', decided_by: 'admin' });
      await rig.until(async () => (await admin.stack('web'))?.phase === 'destroyed');
    });

    it('opens a sealed value only for the stack and the purpose that it was sealed for', async () => {
      const values = ['hunter2', null, { list: [1] }];
      const sealed = await ci.seal({ stack: 'ci-1' }, values);
      expect(sealed.join()).not.toContain('hunter2');
      expect(await admin.open({ stack: 'ci-1' }, sealed)).toEqual(values);
      const theirs = await admin.seal({ stack: 'web' }, values);
      const unopened = { problem: { code: 'secret_missing' } };
      await expect(ci.open({ stack: 'ci-1' }, theirs)).rejects.toMatchObject(unopened);
      await expect(ci.open({ stack: 'web' }, theirs)).rejects.toMatchObject(refused('forbidden'));
      await expect(ci.open({ stack: 'ci-1', purpose: 'saved plan' }, sealed)).rejects.toMatchObject(unopened);
      await expect(ci.open({ stack: 'ci-1 (saved plan)' }, sealed)).rejects.toMatchObject(refused('invalid'));
      const reference = { a: { $expr: [{ secret: 'DB' }] } };
      await expect(ci.seal({ stack: 'ci-1' }, [reference])).rejects.toMatchObject(refused('invalid'));
    });

    it("gives a command its stack's values, and no secret or other stack's value that its token lacks", async () => {
      const password = { kind: 'builtin.random_password', spec: { length: 12 } };
      await finish(admin, apply('base', { password }, { outputs: { it: '${password.result}' } }));
      await finish(admin, apply('ci-1', { password, base: { kind: 'pawl.stack', lookup: { name: 'base' } } }));
      const wanted = [
        { input: { resource: 'password', path: ['result'] } },
        { input: { resource: 'base', path: ['outputs', 'it'] } },
        { input: { secret: 'DB' } },
      ];
      const own = { value: expect.stringMatching(/^.{12}$/), isSensitive: true };
      const theirs = { value: (await admin.outputs('base', { reveal: true }))?.it, isSensitive: true };
      expect(await admin.localValues('ci-1', wanted)).toEqual([own, theirs, { ...own, value: KEY.PAWL_SECRET_DB }]);
      expect(await ci.localValues('ci-1', wanted)).toMatchObject([own, {}, { error: { code: 'forbidden' } }]);
      expect((await ci.localValues('ci-1', wanted))[1]).toEqual({});
      const { entries } = await admin.audit({ type: 'pawl.value.open' });
      expect(entries.map(({ caller }) => caller).sort()).toEqual([ADMIN, 'ci']);
    });

    it('gives a local task to the command of its own request alone, and takes its word twice', async () => {
      const resources = [
        { name: 'hook', kind: 'builtin.null_resource', spec: {}, dependencies: [], local: { create: true } },
      ];
      const request = { id: 'one', source: 'pipeline' };
      const command = { id: 'run', stack: 'ci-1', request };
      await ci.attend(command);
      await ci.submit({
        ...request,
        type: 'pawl.stack.apply',
        data: eventDataOf({ stack: 'ci-1', resources, outputs: {} }),
      });
      const { activity, instance } = await rig.until(async () => (await ci.localTasks(command))[0]);
      const task = { activity, logicalId: instance.logicalId, token: instance.token };
      expect([await admin.localTasks(command), await admin.beginTask(command, task)]).toEqual([[], false]);
      const begin = (id: string) => ci.beginTask({ ...command, id }, task);
      expect([await begin('run'), await begin('run'), await begin('another')]).toEqual([true, true, false]);
      for (const _ of [1, 2]) await ci.finishTask(command, task, { warnings: ['It was slow'] });
      const status = await rig.until(async () => (await ci.result(request))?.status);
      expect(status.resources.hook).toMatchObject({ phase: 'ready', warnings: ['It was slow'] });
    });

    it("tells a token of its own request's dead letter, and of no other's", async () => {
      const source = 'pawl:token:ci/pipeline';
      await rig.enqueue(`{"id":"one","source":"${source}","type":"pawl.sweep","type":"twice"}`);
      const { id } = await rig.until(async () => (await admin.deadLetters())[0]);
      const request = { id: 'one', source: 'pipeline' };
      expect(await ci.letterOf(request, 0)).toMatchObject({ id, reason: "the server's log says why" });
      expect([await viewer.letterOf(request, 0), await admin.letterOf({ id: 'one', source }, 0)]).toEqual([
        undefined,
        undefined,
      ]);
    });

    const FORBIDDEN: [what: string, call: () => Promise<unknown>][] = [
      ['a token that is no approver approves', () => ci.approve({ id: 'any' })],
      ['a token that is no approver rejects', () => ci.reject({ id: 'any' })],
      ['a reader submits', () => viewer.submit(apply('web'))],
      ['a token sets its own limits', () => ci.submit({ ...apply('ci-1'), pawlscope: '{}' })],
      ['a limited token submits beyond its prefix', () => ci.submit(apply('web'))],
      ['a limited token plans beyond its prefix', () => ci.plan(destroy('web'))],
      ["a limited token reads another's status", () => ci.status('web')],
      ["a limited token reads another's history", () => ci.history('web')],
      ["a limited token reads another's outputs", () => ci.outputs('web')],
      ['a limited token reads the metrics', () => ci.metrics()],
      ["a limited token reads another's progress", () => ci.progress('web', 1)],
      ["a limited token reads another's resources", () => ci.resources('web')],
      ["a limited token names another's cluster", () => ci.cluster({ stack: 'web' })],
      ['a limited token names a kubeconfig', () => ci.cluster({ kubeconfig: 'prod' })],
      ['a limited token reviews beyond its prefix', () => ci.review(destroy('web'))],
      ['a limited token inspects by id', () => ci.inspect({ type: 'pawl.resource.delete', data: BY_ID })],
      ['a limited token plans an import', () => ci.planImport({ stack: 'ci-1', name: 'disk', ...BY_ID })],
      ['a limited token plans an adoption', () => ci.planAdoption({ stack: 'ci-1', name: 'disk', ...BY_ID })],
      ['a limited token imports a state', () => ci.planStateImport({ stack: 'ci-1', entries: [] })],
      ['a limited token locates a state', () => ci.locateState({ stack: 'ci-1', sought: [] })],
      ["a limited token reads another's provenance", () => ci.provenance('web')],
      ['a limited token lists orphans', () => ci.orphans({ report: 'any' })],
      ['a limited token reads a report', () => ci.report()],
      ['a limited token lists dead letters', () => ci.deadLetters()],
      ['a limited token reads a dead letter', () => ci.deadLetter('any')],
      ['a reader reads a manifest', () => viewer.manifest('web', 'data')],
      ['a reader spares', () => viewer.spare({ ids: ['any'], actor: '' })],
      ['a reader unspares', () => viewer.unspare({ ids: ['any'], actor: '' })],
      ['a reader pauses cleanup', () => viewer.pauseCleanup({ actor: '' })],
      ['a reader resumes cleanup', () => viewer.resumeCleanup({ actor: '' })],
      ['a reader redrives', () => viewer.redrive('any')],
      ['a reader discards', () => viewer.discard('any')],
      ['a limited token sweeps', () => ci.submit({ type: 'pawl.sweep', data: {} })],
    ];
    it.each(FORBIDDEN)('refuses when %s', async (_, call) => {
      await expect(call()).rejects.toMatchObject(refused('forbidden'));
    });
  });
}
