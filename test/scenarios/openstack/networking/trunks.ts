import { expect } from 'vitest';
import { lifecycle } from '../../lifecycle.ts';
import type { Scenarios } from '../stage.ts';
import { byHand, os, port } from './parts.ts';

export const bare = (spec: object = {}) => port([], { no_fixed_ip: true, no_security_groups: true, ...spec });
export const vlan = (name: string, segmentation_id: number) => ({ port_id: `\${${name}.id}`, segmentation_id });
export const trunk = (sub_port: object[], spec: object = {}) =>
  os('trunk', { port_id: '${parent.id}', sub_port, ...spec });
export const PORTS = { net: os('network'), parent: bare(), a: bare(), b: bare() };

export function trunks({ scenario }: Scenarios) {
  lifecycle(scenario, 'openstack.trunk', (stage) => {
    const hand = byHand(stage, '/trunks', 'trunk');
    return {
      async read(id) {
        const held = await hand.read(id);
        return held && { ...held, vlans: held.sub_ports.map((it) => it.segmentation_id).sort() };
      },
      remove: hand.remove,
      dependencies: { ...PORTS, spare: bare() },
      spec: trunk([vlan('a', 10)], { tags: ['a'], admin_state_up: false }).spec,
      shows: { name: `${stage.stack}-it`, vlans: [10], tags: ['a'], admin_state_up: false },
      updates: [
        { set: { sub_port: [vlan('b', 10), vlan('a', 20)] }, shows: { vlans: [10, 20], admin_state_up: false } },
        { set: { sub_port: vlan('b', 10), admin_state_up: undefined }, shows: { vlans: [10], admin_state_up: true } },
      ],
      replacement: { set: { port_id: '${spare.id}' }, shows: { vlans: [10] } },
      lookup: ({ port_id }) => ({ port_id }),
      async tamper(id) {
        const { sub_ports } = (await hand.read(id)) ?? {};
        await stage.cloud.send('network', 'PUT', `/trunks/${id}/remove_subports`, { sub_ports });
      },
    };
  });

  scenario(
    "a trunk that is off follows a replaced sub-port, and holds its ports against another stack's delete",
    async (stage) => {
      const stack = (value_specs?: object) => ({
        ...PORTS,
        a: bare({ mac_address: 'fa:16:3e:00:00:0a', value_specs }),
        it: trunk([vlan('a', 10)], { admin_state_up: false }),
      });
      const before = await stage.apply(stack());
      // The new port needs the old one's MAC address, so the old one goes first.
      const id = await stage.apply(stack({ admin_state_up: true }));
      expect(id('a')).not.toBe(before('a'));
      const held = await stage.cloud.get('network', `/trunks/${before('it')}`);
      expect(held).toMatchObject({ admin_state_up: false, sub_ports: [{ port_id: id('a') }] });

      await stage.apply(PORTS);
      const guest = `${stage.stack}-guest`;
      const it = trunk([{ port_id: id('b'), segmentation_id: 7 }], { port_id: id('parent') });
      const theirs = (await stage.apply({ it }, { stack: guest }))('it');
      const { resources } = await stage.pawl.destroy(stage.stack);
      const blocked = { phase: 'blocked', error: { message: expect.stringContaining(`trunk ${theirs}`) } };
      expect(resources).toMatchObject({ parent: blocked, b: blocked });
      await stage.destroy(guest);
      await stage.destroy();
    },
  );
}
