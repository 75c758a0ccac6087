import { expect } from 'vitest';
import { type Lifecycle, lifecycle } from '../lifecycle.ts';
import type { Scenario } from '../stage.ts';
import { type GoogleStage, google, instance, template } from './stage.ts';

const ALLOW = { allow_delete: true };
const vpc = (spec: object = {}) => google('network', { auto_create_subnetworks: false, ...spec });
const range = (spec: object = {}) =>
  google('subnetwork', { network: '${vpc.id}', ip_cidr_range: '10.0.0.0/24', ...spec });
const box = (access_config: object = { nat_ip: '${outer.address}' }) =>
  instance({ network_interface: { subnetwork: '${range.id}', access_config } });
const without = (key: string) => expect.not.objectContaining({ [key]: expect.anything() });
const secondary = (ranges: Record<string, string>) => ({
  set: {
    secondary_ip_range: Object.entries(ranges).map(([range_name, ip_cidr_range]) => ({ range_name, ip_cidr_range })),
  },
  shows: { secondaryIpRanges: Object.entries(ranges).map(([rangeName, ipCidrRange]) => ({ rangeName, ipCidrRange })) },
});

/** An instance with a static address, in a network of its own. */
export const site = () => ({
  vpc: vpc(),
  range: range(),
  gate: google('firewall', {
    network: '${vpc.name}',
    allow: { protocol: 'tcp', ports: 22 },
    source_ranges: '192.0.2.0/24',
  }),
  outer: google('address'),
  box: box(),
});

export function networks(scenario: Scenario<GoogleStage>) {
  const life = (kind: string, declare: (stage: GoogleStage) => Omit<Lifecycle, 'read' | 'remove'>) =>
    lifecycle(scenario, `google.${kind}`, (stage) => ({
      read: (id) => stage.cloud.get(id),
      remove: (id) => stage.cloud.send('DELETE', id),
      lookup: ({ name }) => ({ name }),
      ...declare(stage),
    }));

  life('network', ({ cloud, stack }) => ({
    spec: { description: 'web' },
    shows: { name: `${stack}-it`, autoCreateSubnetworks: true },
    updates: [
      { set: { mtu: 1500, routing_mode: 'global' }, shows: { mtu: 1500, routingConfig: { routingMode: 'GLOBAL' } } },
      { set: { enable_ula_internal_ipv6: true }, shows: { enableUlaInternalIpv6: true } },
    ],
    tamper: (id) => cloud.send('PATCH', id, { routingConfig: { routingMode: 'REGIONAL' } }),
    replacement: { set: { auto_create_subnetworks: false }, shows: { autoCreateSubnetworks: false } },
  }));

  life('subnetwork', ({ cloud }) => ({
    dependencies: { vpc: vpc() },
    spec: range(secondary({ pods: '10.1.0.0/24' }).set).spec,
    shows: { ipCidrRange: '10.0.0.0/24', gatewayAddress: '10.0.0.1', secondaryIpRanges: [{ rangeName: 'pods' }] },
    updates: [
      secondary({ pods: '10.2.0.0/24', services: '10.1.0.0/24' }),
      secondary({ other: '10.3.0.0/24' }),
      { set: { secondary_ip_range: [] }, shows: without('secondaryIpRanges') },
      {
        set: { log_config: { flow_sampling: 1 }, stack_type: 'IPV4_IPV6', ipv6_access_type: 'EXTERNAL' },
        shows: { logConfig: { enable: true, flowSampling: 1 }, stackType: 'IPV4_IPV6' },
      },
      { set: { log_config: undefined }, shows: { logConfig: { enable: false } } },
      {
        set: { ip_cidr_range: '10.0.0.0/23', private_ip_google_access: true },
        shows: { ipCidrRange: '10.0.0.0/23', privateIpGoogleAccess: true },
      },
    ],
    tamper: (id) => cloud.send('POST', `${id}/setPrivateIpGoogleAccess`, { privateIpGoogleAccess: false }),
    replacement: { set: { ip_cidr_range: '10.0.0.0/25' }, shows: { ipCidrRange: '10.0.0.0/25' } },
  }));

  life('firewall', ({ cloud }) => ({
    dependencies: { vpc: vpc() },
    spec: { ...site().gate.spec, target_tags: 'web' },
    shows: { allowed: [{ IPProtocol: 'tcp', ports: ['22'] }], sourceRanges: ['192.0.2.0/24'], priority: 1000 },
    updates: [
      { set: { source_ranges: undefined, source_tags: ['a'], target_tags: undefined }, shows: without('sourceRanges') },
      {
        set: { disabled: true, priority: 0, description: 'off', log_config: { metadata: 'EXCLUDE_ALL_METADATA' } },
        shows: { disabled: true, priority: 0, description: expect.stringMatching(/^off/), logConfig: { enable: true } },
      },
      {
        set: {
          disabled: undefined,
          log_config: undefined,
          allow: [{ protocol: 'ICMP' }, { protocol: 'udp', ports: '1-9' }],
        },
        shows: { disabled: false, logConfig: { enable: false }, allowed: [{ IPProtocol: 'icmp' }, { ports: ['1-9'] }] },
      },
    ],
    tamper: (id) => cloud.send('PATCH', id, { allowed: [{ IPProtocol: 'all' }] }),
    replacement: {
      set: {
        allow: undefined,
        deny: { protocol: 'all' },
        direction: 'EGRESS',
        source_tags: undefined,
        destination_ranges: [],
      },
      shows: { denied: [{ IPProtocol: 'all' }], direction: 'EGRESS', destinationRanges: ['0.0.0.0/0'] },
    },
  }));

  life('address', ({ cloud }) => ({
    dependencies: { vpc: vpc(), range: range() },
    spec: { labels: { tier: 1 } },
    shows: { status: 'RESERVED', addressType: 'EXTERNAL', labels: { tier: '1' } },
    updates: [{ set: { labels: { tier: 2 } }, shows: { labels: { tier: '2' } } }],
    lookup: ({ address }) => ({ address }),
    tamper: (id) => cloud.relabel(id, { tier: '9' }),
    replacement: {
      set: { address_type: 'INTERNAL', subnetwork: '${range.name}', address: '10.0.0.9' },
      shows: { address: '10.0.0.9', purpose: 'GCE_ENDPOINT' },
    },
  }));

  scenario('an instance outlives its static address, and follows its network', async (stage) => {
    const id = await stage.apply(site());
    const now = async () => {
      const { id: number, networkInterfaces } = await stage.cloud.get(id('box'));
      const reserved = (await stage.cloud.get(id('outer')))?.address;
      return { number, reserved, held: networkInterfaces[0].accessConfigs[0].natIP };
    };
    const settle = async (resources: Record<string, object>, more = {}) => {
      const { problems, refusals } = await stage.plan(resources, more);
      expect([...problems, ...refusals]).toEqual([]);
      await stage.apply(resources, more);
      await stage.expectNoChanges(resources);
      return now();
    };
    const { number, held } = await now();
    const renewed = await settle({ ...site(), outer: google('address', { description: 'new' }) });
    expect(renewed).toEqual({ number, reserved: renewed.held, held: expect.not.stringMatching(`^${held}$`) });

    const { outer: _outer, ...rest } = { ...site(), box: box({}) };
    expect(await settle(rest)).toEqual({
      number,
      reserved: undefined,
      held: expect.not.stringMatching(`^${renewed.held}$`),
    });

    const moved = { ...rest, vpc: vpc({ description: 'new' }) };
    expect(await stage.actions(moved)).toEqual({ vpc: 'replace', range: 'replace', gate: 'replace', box: 'replace' });
    expect((await settle(moved, ALLOW)).number).not.toBe(number);
    await stage.destroy();
    expect(await stage.cloud.get(id('vpc'))).toBeUndefined();
  });

  scenario("a plan names what of others' uses a network or an address, and that keeps its address", async (stage) => {
    const { box: _box, gate: _gate, ...own } = site();
    const members = {
      base: template({ network_interface: { subnetwork: '${range.id}' } }),
      fleet: google('region_instance_group_manager', { instance_template: '${base.id}', target_size: 1 }),
    };
    const id = await stage.apply({ ...own, ...members });
    expect((await stage.plan({}, ALLOW)).problems).toEqual([]);

    const { address: nat_ip } = await stage.cloud.get(id('outer'));
    const guest = instance({ network_interface: { subnetwork: id('range'), access_config: { nat_ip } } });
    const other = { stack: `${stage.stack}-guest` };
    const guestId = (await stage.apply({ guest }, other))('guest');
    const { problems } = await stage.plan({}, ALLOW);
    expect(problems.map(({ resource }) => resource).sort()).toEqual(['outer', 'range', 'vpc']);
    for (const { message } of problems) expect(message).toContain(`instance ${other.stack}-guest`);

    const { outer: _outer, ...rest } = own;
    expect((await stage.attempt(rest, ALLOW)).resources.outer).toMatchObject({ phase: 'blocked' });
    expect((await stage.cloud.get(guestId)).networkInterfaces[0].accessConfigs).toMatchObject([{ natIP: nat_ip }]);
    await stage.apply({}, { ...other, ...ALLOW });
    await stage.destroy();
  });

  scenario(
    'a subnetwork keeps the secondary ranges that others add, and an automatic network needs none',
    async (stage) => {
      const stack = (ranges: Record<string, string>) => ({ vpc: vpc(), range: range(secondary(ranges).set) });
      const id = (await stage.apply(stack({ own: '10.1.0.0/24' })))('range');
      const { fingerprint, secondaryIpRanges } = await stage.cloud.get(id);
      const theirs = { rangeName: 'gke-pods', ipCidrRange: '10.2.0.0/24' };
      await stage.cloud.send('PATCH', id, { fingerprint, secondaryIpRanges: [...secondaryIpRanges, theirs] });
      await stage.expectNoChanges(stack({ own: '10.1.0.0/24' }));
      await stage.apply(stack({}));
      expect((await stage.cloud.get(id)).secondaryIpRanges).toMatchObject([theirs]);

      await stage.apply({ auto: google('network'), box: instance({ network_interface: { network: '${auto.id}' } }) });
      const { changes, problems } = await stage.plan({}, ALLOW);
      expect(problems).toEqual([]);
      const taken = { kind: 'google.subnetwork', id: id.replace(/[^/]+$/, `${stage.stack}-auto`) };
      expect(changes.find(({ resource }) => resource === 'auto')?.also_deletes).toContainEqual(taken);
      await stage.destroy();
    },
  );
}
