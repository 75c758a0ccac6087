import { applying } from '../../../../language/evaluate/residual.ts';
import { convert } from '../../../../language/values/convert.ts';
import { string } from '../../../../language/values/make.ts';
import { BOOL, STRING } from '../../../../language/values/types.ts';
import type { ObjectValue, Value } from '../../../../language/values/value.ts';
import { argument, either } from '../arguments.ts';
import type { Declaration, Declarations, Output } from '../declaration.ts';
import { NO_EFFECT, TEXT_SET } from './common.ts';

const route = (parent: string): Declaration => ({
  kind: `openstack.${parent}_route`,
  attributes: { id: { read: 'format("%s-route-%s/%s-%s", split("/", v)...)' } },
  importId: (id) => id.replace(/^(.+)-route-(.+)-(.+)$/, '$1/$2/$3'),
});

/** The provider makes one up: `ADDRESS/SERVER_ID/FIXED_IP`. */
function providerId(config: ObjectValue, output: Output): Value {
  const parts = {
    a: output('floating_ip'),
    b: output('instance_id'),
    c: either(argument(config, 'fixed_ip'), string('')),
  };
  return convert(applying('join("/", [a, b, c])', parts), STRING);
}

export const ASSOCIATIONS: Declarations = {
  networking_floatingip_associate_v2: {
    kind: 'openstack.floating_ip_association',
    without: 'instance_id',
    attributes: { id: { output: 'floatingip_id' } },
    required: 'port_id',
    computed: 'fixed_ip',
    plain: 'id fixed_ip',
  },
  compute_floatingip_associate_v2: {
    kind: 'openstack.floating_ip_association',
    without: 'port_id',
    attributes: {
      id: { value: providerId },
      wait_until_associated: { ...NO_EFFECT, type: BOOL },
    },
    required: 'instance_id',
  },
  compute_interface_attach_v2: {
    kind: 'openstack.interface_attachment',
    computed: 'port_id network_id fixed_ip',
    plain: 'port_id network_id fixed_ip',
  },
  networking_port_secgroup_associate_v2: {
    kind: 'openstack.port_security_group_association',
    attributes: { id: { output: 'port_id' }, all_security_group_ids: TEXT_SET },
    sets: 'security_group_ids',
    plain: 'id',
    defaults: { enforce: false },
  },
  networking_router_route_v2: route('router'),
  networking_subnet_route_v2: route('subnet'),
  networking_router_routes_v2: {
    kind: 'openstack.router_routes',
    attributes: { id: { output: 'router_id' } },
    sets: 'routes',
    plain: 'id',
  },
};
