import { expect, test } from 'vitest';
import { backup } from '../../scenarios/openstack/backups.ts';
import { os } from '../../scenarios/openstack/networking/parts.ts';
import { qosRule } from '../../scenarios/openstack/networking/qos.ts';
import { pooled } from '../../scenarios/openstack/networking/subnet-pools.ts';
import { PORTS, trunk, vlan } from '../../scenarios/openstack/networking/trunks.ts';
import { simulatedStage } from '../../scenarios/openstack/venues.ts';
import { Team } from '../../scenarios/team.ts';

test("a limited token builds on its own pools, ports, policies and backups, and on no other team's", async () => {
  const stage = simulatedStage({
    env: { OS_USERNAME: 'admin', OS_PASSWORD: 'admin-password', OS_PROJECT_NAME: 'admin' },
  });
  const team = new Team(stage);
  const base = {
    ...PORTS,
    scope: os('address_scope'),
    pool: os('subnet_pool', { prefixes: '10.63.0.0/16', default_prefixlen: 24, address_scope_id: '${scope.id}' }),
    gold: os('qos_policy'),
    data: stage.volume(),
    saved: backup(),
  };
  const theirs = await stage.apply(base);
  const own = await team.apply({
    ...base,
    sub: pooled(),
    it: trunk([vlan('a', 10)]),
    limit: qosRule('dscp_marking', { dscp_mark: 8 }),
    shaped: os('network', { qos_policy_id: '${gold.id}' }),
    copy: stage.volume({ backup_id: '${saved.id}' }),
  });
  const prefixes = '10.64.0.0/16';
  await team.expectRefused({
    sub: pooled({ network_id: own('shaped'), subnetpool_id: theirs('pool') }),
    joining: os('subnet_pool', { prefixes, address_scope_id: theirs('scope') }),
    onParent: trunk([], { port_id: theirs('parent') }),
    onChild: trunk([{ port_id: theirs('a'), segmentation_id: 5 }], { port_id: own('b') }),
    limit: qosRule('dscp_marking', { qos_policy_id: theirs('gold'), dscp_mark: 8 }),
    shaped: os('network', { qos_policy_id: theirs('gold') }),
    saved: backup({ volume_id: theirs('data') }),
    copy: stage.volume({ backup_id: theirs('saved') }),
    usual: os('qos_policy', { is_default: true }),
    open: os('subnet_pool', { prefixes, shared: true }),
  });
  team.grant({ shared: [theirs('saved')] });
  const copy = (await team.apply({ copy: stage.volume({ backup_id: theirs('saved') }) }, 'lent'))('copy');
  expect((await stage.cloud.volume(copy))?.metadata.src_backup_id).toBe(theirs('saved'));
});
