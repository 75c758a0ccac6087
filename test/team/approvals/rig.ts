import { expect } from 'vitest';
import { auditLog } from '../../../shared/engine/runtime/tables.ts';
import { inProcess } from '../../../shared/service/in-process.ts';
import { tokensOf } from '../../../shared/service/token.ts';
import { ChattyPawl } from '../../support/chat.ts';

export const secretOf = (name: string) => `${name}-0123456789abcdef`;

export const TOKENS = JSON.stringify(
  [
    { name: 'ci', needs_approval: true, by_id: true },
    { name: 'both', needs_approval: true, approver: true },
    { name: 'lead', approver: true, by_id: true },
    { name: 'boss', approver: true, read_only: true },
    { name: 'other', approver: true, prefix: 'other-' },
    { name: 'viewer', read_only: true },
    { name: 'preview', max_ttl: '4h', by_id: true },
  ].map((it) => ({ ...it, token: secretOf(it.name) })),
);

export const volume = (spec: object = {}, more: object = {}) => ({
  kind: 'openstack.volume',
  spec: { size: 1, ...spec },
  ...more,
});
export const server = (spec: object = {}) => ({
  kind: 'openstack.server',
  spec: { image_name: 'tiny', flavor_name: 'tiny', network_mode: 'none', ...spec },
});
export const apply = (resources: object, more: object = {}) => ({
  type: 'pawl.stack.apply',
  data: { stack: 'web', resources, allow_delete: true, ...more },
});
export const destroy = (more: object = {}) => ({ type: 'pawl.stack.destroy', data: { stack: 'web', ...more } });
export const refused = (code: string) => ({ problems: [expect.objectContaining({ code })] });

export class Team extends ChattyPawl {
  constructor(env: Record<string, string> = {}) {
    super({ PAWL_TOKEN: secretOf('admin'), PAWL_TOKENS: TOKENS, ...env });
  }

  as(name: string, runtime = this.runtime) {
    const caller = tokensOf(runtime.env).find((it) => it.name === name);
    return inProcess({ runtime, publish: (text) => this.publish(text) }, caller);
  }

  /** Submits, and gives the first outcome that is not `working`, with a way to wait for the last. */
  async send(name: string, event: object) {
    const service = this.as(name);
    const request = await service.submit(event);
    const unless = (...results: string[]) =>
      this.until(async () => {
        const outcome = await service.result(request);
        return results.includes(outcome?.result) ? undefined : outcome;
      });
    const outcome = await unless('working');
    return { ...outcome, request, id: outcome.approval?.id, end: () => unless('working', 'waiting') };
  }

  get volumes() {
    return [...this.simulator.openstack.cinder.volumes.values()];
  }

  get changingCalls() {
    return this.simulator.calls.filter(({ method, path }) => method !== 'GET' && !/tokens/.test(path)).length;
  }

  async audit() {
    return (await auditLog(this.runtime).all()).reverse();
  }
}
