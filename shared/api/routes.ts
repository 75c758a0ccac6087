import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../base/index.ts';
import { BARE_SOURCE } from '../service/events/envelope.ts';
import { eventFromHttp } from '../service/events/http-binding.ts';
import { inProcess } from '../service/host.ts';
import { type Caller, requireWriting, type StoreMetrics } from '../service/index.ts';
import { type ApiContext, idIn } from './context.ts';
import { exposition, gauge, type Metric, singleGauge } from './prometheus.ts';
import { json, locationOf, problem } from './responses.ts';

const NOBODY: Caller = { name: '', scope: { readOnly: true, prefix: '\0', byId: false } };
/** A store may wait out an outage, and a load balancer should not wait with it. */
const READY_MS = 2 * SECOND;

export async function postEvent({ req, var: { backend, service, caller, body } }: ApiContext): Promise<Response> {
  // The service checks this too, but by then a reader's body would have been parsed.
  requireWriting(caller.scope);
  const fallback = { id: randomUUID(), now: backend.runtime.clock.now() };
  const event = eventFromHttp({ headers: req.raw.headers, body }, fallback);
  const { id, source } = await service.submit(event);
  return json(202, { id }, { location: locationOf('/requests', id, source === BARE_SOURCE ? {} : { source }) });
}

export async function getRequest({ req, var: { service } }: ApiContext): Promise<Response> {
  const id = idIn(req);
  const outcome = await service.result({ id, source: req.query('source') ?? BARE_SOURCE });
  const unknown = 'Intake has not taken a request with this id and source from this token. It may still be queued';
  return outcome ? json(200, { id, ...outcome }) : problem(404, 'not_found', unknown, { 'retry-after': '1' });
}

export async function getStacks({ var: { service } }: ApiContext): Promise<Response> {
  return json(200, { stacks: await service.stacks() });
}

export async function getStack({ req, var: { service } }: ApiContext): Promise<Response> {
  const status = await service.status(req.param('name') ?? '');
  return status ? json(200, status) : problem(404, 'not_found', 'There is no stack of that name');
}

export async function getMetrics({ var: { backend, service } }: ApiContext): Promise<Response> {
  const headers = { 'content-type': 'text/plain; version=0.0.4; charset=utf-8', 'cache-control': 'no-store' };
  return new Response(metricsText(await service.metrics(), await backend.metrics?.()), { headers });
}

export async function getHealth({ var: { backend } }: ApiContext): Promise<Response> {
  await inProcess(backend, NOBODY).health();
  return json(200, { status: 'ok' });
}

export async function getReady({ env, var: { backend } }: ApiContext): Promise<Response> {
  const notReady = (why: string): Response => problem(503, 'unavailable', why, { 'retry-after': '5' });
  if (env?.stopping?.aborted) return notReady('This server is stopping');
  const checks = Promise.all([inProcess(backend, NOBODY).health(), backend.checkQueue?.()]);
  const hasAnswered = await Promise.race([checks, sleep(READY_MS, false, { ref: false })]);
  return hasAnswered ? json(200, { status: 'ready' }) : notReady('The store or the queue does not answer');
}

/** No label names a stack or a resource, so their number is bounded. */
function metricsText(store: StoreMetrics, ofProcess: Metric[] = []): string {
  return exposition([
    ...ofProcess,
    gauge('pawl_stacks', 'Stacks in each phase.', 'phase', store.stacks),
    gauge('pawl_troubled_resources', 'Resources that are stuck, blocked or failed.', 'phase', store.troubled_resources),
    singleGauge('pawl_dead_letters', 'Messages that were given up on.', store.dead_letters),
    singleGauge('pawl_cleanup_on_hold', 'Is 1 while cleanup is on hold.', Number(store.cleanup_on_hold)),
    singleGauge('pawl_drifted_stacks', 'Stacks in which the last check found drift.', store.drifted_stacks),
    singleGauge('pawl_drifted_resources', 'Resources in which the last check found drift.', store.drifted_resources),
    singleGauge(
      'pawl_overdue_expiries',
      'Stacks that should have expired and are still there.',
      store.overdue_expiries,
    ),
    singleGauge('pawl_overdue_snapshots', 'Volumes and disks whose snapshot is overdue.', store.overdue_snapshots),
    singleGauge('pawl_waiting_approvals', 'Requests that wait for approval.', store.waiting_approvals),
  ]);
}
