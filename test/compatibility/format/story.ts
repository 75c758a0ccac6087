import { storeBody } from '../../../infra/aws/large-bodies.ts';
import { moveBodyToStore } from '../../../infra/gcp/large-bodies.ts';
import { outsider } from '../../../infra/simulator/openstack/outsider.ts';
import { noteSinks } from '../../../infra/worker/notices.ts';
import { HOUR, MINUTE } from '../../../shared/base/timing.ts';
import type { ResourceRecord } from '../../../shared/engine/model/records.ts';
import { SWEEP_STACK } from '../../../shared/engine/runtime/identity.ts';
import { resources } from '../../../shared/engine/runtime/tables.ts';
import { Attendance } from '../../../shared/engine/stack/attendance.ts';
import { CHECK_STACK, checkIdOf, checkRuns } from '../../../shared/jobs/check/records.ts';
import { readReport, sweepIdOf } from '../../../shared/jobs/cleanup/api.ts';
import { holdOf, pause, resume, trustOf } from '../../../shared/jobs/cleanup/hold.ts';
import { TICK } from '../../../shared/jobs/cleanup/messages.ts';
import { runs } from '../../../shared/jobs/cleanup/records.ts';
import { listLetters } from '../../../shared/service/kept-letters.ts';
import { withScope } from '../../../shared/service/rights.ts';
import { IMAGE, mount, os } from '../../simulation/chaos/fragments.ts';
import { GKE } from '../../simulation/check/rig.ts';
import { confirmationIn } from '../../support/chat.ts';
import { pod, waiting } from '../../support/kubernetes/objects.ts';
import { dumpCloud } from './cloud.ts';
import { FolderPawl, HOOK } from './folder-pawl.ts';
import type { Sampler } from './samples.ts';
import { dumpFolder } from './state-folder.ts';

export const one = (stack: string, spec: object = {}, more: object = {}) => ({
  stack,
  resources: { data: os('volume', { size: 1, ...spec }) },
  ...more,
});
const SERVER = os('server', { image_name: 'tiny', flavor_name: 'tiny', network_mode: 'none' });
const ATTACHED = { box: SERVER, data: os('volume', { size: 1, description: 'Data' }), mount: mount('box', 'data') };
const STALE = { name: 'stale', kind: 'openstack.volume', match: { metadata: { env: 'ci' } }, action: 'delete' };

async function start(folder: string, sampler: Sampler) {
  const pawl = await FolderPawl.open(folder, 'killed-worker', 1);
  sampler.watch(pawl.runtime);
  const { run } = pawl;
  pawl.run = (message) => {
    sampler.message(message.queue, message.body);
    return run(message);
  };
  pawl.receivers.set(HOOK, () => ({ status: 503, headers: { 'retry-after': '300' }, body: '' }));
  return pawl;
}

function stray(pawl: FolderPawl): string {
  const volume = { size: 1, name: 'stray', metadata: { env: 'ci' } };
  return outsider(pawl.simulator)('POST', 'cinder', '/volumes', { volume }).body.volume.id;
}

/** Messages that hold this text fail until one is a dead letter. */
async function bury(pawl: FolderPawl, text: string, send: () => Promise<unknown>) {
  const { run, onFailure } = pawl;
  const before = (await listLetters(pawl.runtime)).length;
  pawl.run = (message) =>
    message.queue !== 'dead-letter' && message.body.includes(text)
      ? Promise.reject(new Error('An outage'))
      : run(message);
  pawl.onFailure = () => {};
  await send();
  await pawl.until(async () => (await listLetters(pawl.runtime)).length > before);
  Object.assign(pawl, { run, onFailure });
}

/** Brings a state folder to the moment at which its worker is killed, with work of every sort under way. */
export async function workInFlight(folder: string, sampler: Sampler) {
  const pawl = await start(folder, sampler);
  const ids: Record<string, string> = { stray: stray(pawl) };
  await pawl.pass(2 * HOUR);
  for (const stack of ['updating', 'replacing', 'deleting', 'confirming'])
    ids[stack] = (await pawl.apply(one(stack))).resources.data.id;
  ids.detaching = (await pawl.apply({ stack: 'detaching', resources: ATTACHED })).resources.data.id;
  const event = pawl.event('pawl.stack.apply', one('buried'));
  await bury(pawl, '"buried"', () => pawl.publish(JSON.stringify(event)));
  await pawl.apply(one('expiring', {}, { ttl: '2h' }));
  await pawl.until(() => pawl.logs.some(({ receiver }) => receiver === 'sink audit'));
  const confirmation = confirmationIn(await pawl.say('destroy confirming'));

  // From its moment on, each stack's messages stay with the worker.
  const stopped = new Set<string>();
  const moments = new Map<string, () => Promise<unknown>>();
  const { run } = pawl;
  const { transport } = pawl.runtime;
  let die = () => {};
  const death = new Promise<'kept'>((resolve) => {
    die = () => resolve('kept');
  });
  pawl.run = async (message) => {
    if (await moments.get(message.stack)?.()) stopped.add(message.stack);
    if (stopped.has(message.stack)) return 'kept';
    return message.stack === 'calling' ? Promise.race([run(message), death]) : run(message);
  };
  const stopAt = async (stack: string, type: string, data: object, moment: (record: ResourceRecord) => unknown) => {
    moments.set(stack, async () => (await resources(pawl.runtime, stack).all()).some(moment));
    await pawl.publish(JSON.stringify(pawl.event(type, data)));
    await pawl.until(() => stopped.has(stack), MINUTE);
  };
  const applyUntil = (manifest: { stack: string }, moment: (record: ResourceRecord) => unknown) =>
    stopAt(manifest.stack, 'pawl.stack.apply', manifest, moment);

  pawl.simulator.inject({ method: 'POST', path: /\/volumes$/, lose: 'cut', times: 1 });
  await applyUntil(one('unknown'), ({ pendingCreates }) => pendingCreates.length > 0);
  await applyUntil(one('polling'), ({ operation }) => operation?.activity === 'create');
  await applyUntil(one('updating', { size: 2 }), ({ operation }) => operation?.activity === 'update');
  const replacement = one('replacing', { image_id: IMAGE }, { allow_delete: true });
  await applyUntil(replacement, ({ progress, deposed }) => progress.replacing || deposed.length > 0);
  await stopAt(
    'deleting',
    'pawl.stack.destroy',
    { stack: 'deleting' },
    ({ operation }) => operation?.activity === 'delete',
  );
  const detach = { stack: 'detaching', name: 'data' };
  await stopAt('detaching', 'pawl.resource.detach', detach, ({ operation }) =>
    ['detach', 'delete'].includes(operation?.activity),
  );

  const sweep = sweepIdOf((await pawl.submit('pawl.sweep', { policies: [{ ...STALE, grace: '0s' }] })).origin);
  moments.set(SWEEP_STACK, async () => (await runs(pawl.runtime).get(sweep))?.value.stage === 'act');
  await pawl.until(() => stopped.has(SWEEP_STACK), MINUTE);

  const check = checkIdOf((await pawl.submit('pawl.check', { kubeconfig: 'PROD' })).origin);
  moments.set(CHECK_STACK, async () => (await checkRuns(pawl.runtime).get(check))?.value.stage === 'pods');
  await pawl.until(() => stopped.has(CHECK_STACK), MINUTE);

  // The last step holds its lease, and the cloud has taken its create.
  pawl.runtime.transport = async (request) => {
    const answer = await transport(request);
    if (!request.body?.includes('"calling"')) return answer;
    stopped.add('calling');
    die();
    return new Promise(() => {});
  };
  await applyUntil(one('calling'), () => false);
  const unread = JSON.stringify(pawl.event('pawl.stack.apply', one('queued')));
  await pawl.publish(unread);
  await pawl.close();

  // The cloud finishes what it was asked while no Pawl runs.
  pawl.clock.advance(MINUTE);
  const facts = { now: pawl.clock.now(), ids, confirmation, sweep, check };
  return { state: dumpFolder(folder), cloud: dumpCloud(pawl.simulator.openstack), facts };
}

/** Has Pawl write each sort of message and item that `workInFlight` does not. A new sort needs a line here. */
export async function everythingElse(folder: string, sampler: Sampler) {
  const pawl = await start(folder, sampler);
  const { runtime, simulator } = pawl;
  const tick = async () => {
    await runtime.queue.send([{ queue: 'sweep', message: TICK }]);
    await pawl.pass(MINUTE);
  };
  // Ticks are few here, which must not pass for an outage.
  runtime.env.PAWL_TICK_SECONDS = '86400';
  await noteSinks(runtime);
  pawl.receivers.set(HOOK, () => ({ status: 204, headers: {}, body: '' }));

  const [swept, deleted] = [stray(pawl), stray(pawl)];
  await pawl.pass(2 * HOUR);
  await pawl.request('pawl.resource.detach', { kind: 'openstack.volume', id: deleted });
  await pawl.request('pawl.resource.delete', { kind: 'openstack.volume', id: deleted });

  await pawl.apply({ stack: 'web', resources: ATTACHED, drift: 'mend', outputs: { id: '${box.id}' } });
  await pawl.apply({ stack: 'reader', resources: { web: { kind: 'pawl.stack', lookup: { name: 'web' } } } });
  await pawl.destroy('reader');
  await pawl.request('pawl.resource.apply', { stack: 'web', name: 'more', ...os('volume', { size: 1 }) });
  await pawl.request('pawl.resource.delete', { stack: 'web', name: 'more' });
  await pawl.request('pawl.resource.apply', { stack: 'web', name: 'kept', ...os('volume', { size: 1 }) });
  const allow = simulator.inject({ method: ['PUT', 'POST', 'DELETE'], path: '/volumes/', status: 403 });
  await pawl.request('pawl.resource.forget', { stack: 'web', name: 'kept' });
  allow();
  await pawl.submit('pawl.stack.destroy', { stack: 'web', if_revision: 1 }).catch(() => {});

  const { data } = (await pawl.status('web')).resources;
  outsider(simulator)('PUT', 'cinder', `/volumes/${data.id}`, { volume: { description: 'Drifted' } });
  runtime.env.PAWL_POLICIES = JSON.stringify({ every: '1h', policies: [{ ...STALE, grace: '30m', snapshot: true }] });
  await tick();
  await pawl.pass(HOUR);
  await tick();
  await pawl.until(async () => !simulator.openstack.cinder.volumes.has(swept) && readReport(runtime, undefined, 0));

  const release = simulator.hold('volume_create');
  await pawl.apply({ stack: 'slow', resources: { data: os('volume', { size: 1 }, { timeouts: { create: '1m' } }) } });
  release();
  await pawl.until(async () => (await pawl.status('slow')).phase === 'ready');
  const pair = (user_data: string) => ({ node: { ...SERVER, spec: { ...SERVER.spec, user_data }, count: 2 } });
  for (const script of ['a', 'b']) await pawl.apply({ stack: 'rolled', resources: pair(script), allow_delete: true });
  await pawl.apply({
    stack: 'many',
    resources: { name: { ...os('volume', { size: 1, description: 'x'.repeat(200) }), count: 10 } },
  });
  await pawl.apply(one('wrong', { volume_type: 'none' }));
  await pawl.apply({ stack: 'guarded', ttl: '1h', resources: { data: os('volume', { size: 1 }, { protect: true }) } });
  await pawl.say('up scratch name=a ttl=1h');
  await pawl.until(() => pawl.events.some(({ type, subject }) => type.endsWith('ready') && subject === 'scratch-a'));
  await pawl.say('extend scratch-a 1h');
  await pawl.pass(3 * HOUR);
  await pawl.sayAndConfirm('destroy web');
  await pawl.pass(MINUTE);

  stray(pawl);
  await pawl.pass(2 * HOUR);
  await tick();
  await pawl.say('spare stray');
  await pause(runtime, 'alice');
  await pawl.submit('pawl.sweep', {});
  await pawl.pass(MINUTE);
  await resume(runtime, 'alice', holdOf(await trustOf(runtime)));
  await pawl.say('unspare stray');

  Object.assign(runtime.env, { PAWL_CHECK_ON_READY: 'true', PAWL_CHECK_EVERY: '6h' });
  pawl.kubernetes.add(pod('crash', waiting('CrashLoopBackOff')));
  await pawl.apply({ stack: 'cluster', resources: { main: GKE } });
  await tick();
  await pawl.say('check cluster');
  await pawl.pass(HOUR);

  // A command takes in an event that was meant for the server, which then chooses the project.
  let isServer = false;
  runtime.peers = { workingOn: () => [], mayBind: () => isServer };
  await pawl.submit('pawl.stack.apply', one('unbound'));
  isServer = true;
  await pawl.settle('unbound');
  runtime.peers = undefined;

  const limited = { readOnly: false, prefix: 'ci-', byId: false };
  for (const event of [
    pawl.event('pawl.stack.apply', one('ci-1')),
    pawl.event('pawl.resource.forget', { stack: 'ci-1', name: 'data' }),
  ]) {
    await pawl.publish(JSON.stringify(withScope(event, limited, runtime.env)));
    await pawl.pass(MINUTE);
  }

  const unapproved = pawl.event('pawl.stack.destroy', { stack: 'slow' });
  await pawl.publish(JSON.stringify(withScope(unapproved, { ...limited, prefix: '', needsApproval: true }, {}, 'ci')));
  await pawl.pass(2 * MINUTE);

  await new Attendance(runtime, 'web', 'request').renew();
  await storeBody(runtime.store, 'A body that SQS would not take', pawl.clock.now());
  await moveBodyToStore(
    runtime.store,
    { id: 'large', body: 'A body too large for a task', queuedAt: 0 },
    pawl.clock.now(),
  );
  await pawl.close();
}
