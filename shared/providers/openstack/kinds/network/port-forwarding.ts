import * as z from 'zod';
import { text } from '../../../../sdk/fields.ts';
import { path } from '../../client.ts';
import { item, restKind } from '../rest/index.ts';
import { inPlace } from '../support/rules.ts';
import { id, portNumber } from '../support/schemas.ts';
import { address } from './addresses.ts';
import { args, described, filters, having, removedFilters, rules } from './neutron.ts';
import { preflightOf } from './preflight.ts';
import { awaitingRouter, inTheWay, ROUTER_PATIENCE } from './users.ts';

const KIND = 'openstack.port_forwarding';
const protocol = (): z.ZodType<string> => text(z.string().trim().toLowerCase().min(1));

export const portForwarding = restKind({
  name: KIND,
  role: 'part',
  description: "Forwards one TCP or UDP port of a floating IP to a port's address.",
  ...described,
  path: '/floatingips/:floatingip_id/port_forwardings',
  one: 'port_forwarding',
  answer: item,
  timeouts: ROUTER_PATIENCE,
  schema: z.strictObject({
    region: args.region,
    description: args.description,
    tenant_id: args.tenant_id,
    floatingip_id: id().describe('The floating IP. It must not lead to a port of its own.'),
    protocol: protocol().describe('The protocol, such as `tcp` or `udp`.'),
    external_port: portNumber().describe('The port number on the floating IP.'),
    internal_port_id: id().describe('The Neutron port to forward to.'),
    internal_ip_address: address().describe('Which of its IPv4 addresses.'),
    internal_port: portNumber().describe('The port number there.'),
  }),
  fields: {
    description: rules.description,
    tenant_id: { api: 'project_id', output: false },
    protocol: inPlace(),
    external_port: inPlace(),
    // Neutron deletes it with the port.
    internal_port_id: { ...inPlace(), fixedPart: (value) => value },
    internal_ip_address: inPlace(),
    internal_port: inPlace(),
  },
  preflight: preflightOf(undefined, { floatingip_id: 'floating IP', internal_port_id: 'port' }),
  refused(error, { context, spec, observed }) {
    if (!/port collision|duplicate port forwarding/i.test(error.reason)) {
      return awaitingRouter(error) ?? inTheWay(error, ['FipInUseByPortForwarding']);
    }
    return inTheWay(error, [error.type ?? ''], async () => {
      const { floatingip_id = '' } = spec;
      const has = (other: Record<string, unknown>, ...names: (keyof typeof spec)[]): boolean =>
        names.every((name) => other[name] === spec[name]);
      const rival = (await having(context, path`/floatingips/${floatingip_id}/port_forwardings`, item, {}))
        .filter((other) => other.id !== observed?.raw.id && has(other, 'protocol'))
        .find((other) => has(other, 'external_port') || has(other, 'internal_ip_address', 'internal_port'));
      return rival && { kind: KIND, id: `${floatingip_id}/${rival.id}` };
    });
  },
  lookup: {
    schema: z.strictObject({
      region: filters.region,
      description: filters.description,
      floatingip_id: id().describe('The floating IP.'),
      protocol: protocol().optional().describe('The protocol.'),
      external_port: portNumber().optional().describe('The port number on the floating IP.'),
      internal_port_id: id().optional().describe('The Neutron port that it forwards to.'),
    }),
    removed: removedFilters,
  },
});
