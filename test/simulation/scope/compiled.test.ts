import { describe, expect, it } from 'vitest';
import { sealer } from '../../../shared/base/index.ts';
import { inProcess } from '../../../shared/service/in-process.ts';
import { EVERYTHING } from '../../../shared/service/index.ts';
import { box, compiled, computed, disk, KEY, ref, resource, sealed, startKeyed } from '../engine/compiled.ts';

const TEAM = { readOnly: false, prefix: 'sh', byId: false };

async function rig() {
  const base = startKeyed({ PAWL_SECRET_PAYROLL: 'the payroll password' });
  const { pawl } = base;
  const as = (scope) => inProcess(pawl, { name: 'team', scope });
  const event = (resources, more?) => ({ type: 'pawl.stack.apply', data: compiled(resources, more) });
  const send = async (sent, scope = TEAM) => {
    const origin = await as(scope).submit(sent);
    return pawl.until(async () => {
      const outcome = await as(scope).result(origin);
      return outcome?.result !== 'working' && outcome;
    });
  };
  const theirs = (await pawl.apply(compiled([disk('db')], { stack: 'payroll' }))).resources.db.id;
  return { ...base, as, event, send, theirs };
}

describe("a limited token's compiled stack", () => {
  it('reaches no further by a sealed or a computed value', async () => {
    const { as, event, send, theirs, volumes, everything } = await rig();
    const resources = [
      disk('own'),
      disk('a', { source_vol_id: sealed(theirs) }),
      disk('b', { source_vol_id: computed(`"${theirs}"`) }),
      disk('c', { source_vol_id: computed(`$0 == "" ? "" : "${theirs}"`, 'own.id') }),
    ];
    for (const one of resources.slice(1, 3)) await expect(as(TEAM).plan(event([one]))).rejects.toThrow(/source_vol_id/);
    const { a, b, c } = (await send(event(resources))).status.resources;
    expect([a, b, c].map(({ error }) => error?.code)).toEqual(['forbidden', 'forbidden', 'forbidden']);
    expect(a.error.message).not.toContain(theirs);
    expect(volumes()).toHaveLength(2);

    const secret = disk('d', { description: computed('upper($0)', 'secret.PAYROLL') });
    await expect(as(TEAM).submit(event([secret]))).rejects.toThrow(/may not use the secret PAYROLL/);
    const forged = disk('d', { description: computed('{ "$expr" = [{ secret = "PAYROLL" }] }') });
    expect((await send(event([forged]))).result).not.toBe('done');
    expect(everything() + JSON.stringify(volumes())).not.toContain('the payroll password');
  });

  it('does not delete a lent volume along with a server that names it in a sealed value', async () => {
    const { pawl, as, event, send, other, volumes, theirs, servers } = await rig();
    const lent = { ...TEAM, shared: ['payroll/db'] };
    const net = resource('net', 'openstack.network');
    const sub = resource('sub', 'openstack.subnet', { network_id: ref('net'), cidr: '10.9.0.0/24' });
    const block_device = [{ source_type: 'volume', uuid: sealed(theirs), boot_index: -1 }];
    const server = box({ network: [{ uuid: ref('net') }], block_device });
    expect((await send(event([net, sub, server]), lent)).result).toBe('done');
    await pawl.request('pawl.resource.forget', { stack: 'payroll', name: 'db' });
    const path = `/servers/${servers()[0].id}/os-volume_attachments/${theirs}`;
    const volumeAttachment = { volumeId: theirs, delete_on_termination: true };
    expect(other('PUT', 'nova', path, { volumeAttachment }).status).toBe(202);
    for (const PAWL_KEY of [KEY, undefined]) {
      pawl.runtime.env.PAWL_KEY = PAWL_KEY;
      await send({ type: 'pawl.stack.destroy', data: { stack: 'shop' } }, lent);
      expect((await as(lent).status('shop')).resources.box.error?.code).toBe('forbidden');
    }
    expect(volumes()).toHaveLength(1);
  });
});

describe('sensitive outputs', () => {
  it('are revealed only on request, to who may write that stack', async () => {
    const { pawl, as } = await rig();
    await pawl.apply(compiled([], { outputs: { word: sealed('hunter2'), plain: 1 } }));
    await pawl.apply(compiled([], { stack: 'other', outputs: { word: sealed('x', sealer(KEY, 'other')) } }));
    expect(await as(EVERYTHING).outputs('shop')).toEqual({ word: '(sensitive)', plain: 1 });
    expect(await as(TEAM).outputs('shop', { reveal: true })).toEqual({ word: 'hunter2', plain: 1 });
    expect(await as(TEAM).outputs('short', { reveal: true })).toBeUndefined();
    await expect(as(TEAM).outputs('other', { reveal: true })).rejects.toThrow(/only for stacks/);
    await expect(as({ ...TEAM, readOnly: true }).outputs('shop', { reveal: true })).rejects.toThrow(/only read/);
  });
});
