import { inProcess } from '../../../shared/service/in-process.ts';
import { type AuditQuery, EVERYTHING, type PawlService } from '../../../shared/service/index.ts';
import { KEY } from '../../simulation/engine/compiled.ts';
import { ChattyPawl } from '../../support/chat.ts';

export const volume = (spec = {}) => ({ kind: 'openstack.volume', spec: { size: 1, ...spec } });

export const applying = (stack: string, resources: object, allow_delete = false) => ({
  type: 'pawl.stack.apply',
  data: { stack, resources, allow_delete },
});

export function start(env = {}) {
  const pawl = new ChattyPawl({ PAWL_KEY: KEY, ...env });
  const as = (name: string, scope = {}) => inProcess(pawl, { name, scope: { ...EVERYTHING, ...scope } });
  const admin = as('admin');
  /** Submits an event, and waits until it has ended. */
  const send = async (service: PawlService, event) => {
    pawl.clock.advance(10);
    const request = await service.submit(event);
    await pawl.until(async () => ((await service.result(request))?.result ?? 'working') !== 'working');
  };
  /** Oldest first. */
  const told = async (query?: AuditQuery) =>
    (await admin.audit(query)).entries.map(({ type, outcome }) => `${type.slice(5)} ${outcome}`).reverse();
  return { pawl, as, admin, send, told };
}
