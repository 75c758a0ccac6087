import type { Context } from '../service.ts';
import type { OpenStack } from '../state.ts';
import { type Collection, deleteAll, type Fields } from './collection.ts';
import { invalidInput, neutronFault, notAuthorized } from './errors.ts';
import { bare, type Standard } from './state.ts';

const KEY = ['object_type', 'object_id', 'action', 'target_tenant'];

export function isSharedWith({ cloud, projectId }: Context, id: string): boolean {
  return [...cloud.neutron.rbacPolicies.values()].some(
    ({ object_id, target_tenant }) => object_id === id && (target_tenant === '*' || target_tenant === projectId),
  );
}

/** Only an administrator may turn these on. */
export function checkPublishing({ token }: Context, fields: Fields, ...flags: string[]): void {
  if (!token.user.admin && flags.some((flag) => fields[flag] === true)) throw notAuthorized();
}

export function dropPolicies(cloud: OpenStack, id: string): void {
  deleteAll(cloud, rbacPolicies, ({ object_id }) => object_id === id, id);
}

function check({ cloud: { neutron }, token }: Context, policy: Fields): void {
  const { networks: network, securityGroups: security_group, bgpvpns: bgpvpn } = neutron;
  const { subnetPools: subnetpool, addressScopes: address_scope, qosPolicies: qos_policy } = neutron;
  const sharable: Record<string, Map<string, Standard>> = {
    network,
    security_group,
    bgpvpn,
    subnetpool,
    address_scope,
    qos_policy,
  };
  const { object_type, object_id, target_tenant } = policy;
  const objects = sharable[String(object_type)];
  if (!objects) throw invalidInput(`'${object_type}' is not a valid RBAC object type`);
  if (!objects.has(String(object_id))) throw neutronFault(404, 'ObjectNotFound', `Object ${object_id} not found.`);
  if (target_tenant === '*' && !token.user.admin) throw notAuthorized();
  const isSame = (other: Standard): boolean => other.id !== policy.id && KEY.every((key) => other[key] === policy[key]);
  if ([...neutron.rbacPolicies.values()].some(isSame)) {
    // Only a create has no id yet, and only a create expects this.
    if (policy.id) throw neutronFault(500, 'HTTPInternalServerError', 'Request Failed: internal server error.');
    throw neutronFault(409, 'DuplicateRbacPolicy', 'An RBAC policy already exists with those values.');
  }
}

export const rbacPolicies: Collection = {
  singular: 'rbac_policy',
  title: 'RbacPolicy',
  items: (cloud) => cloud.neutron.rbacPolicies,
  plain: KEY,
  fixed: ['object_type', 'object_id', 'action'],
  view: (_, policy) => bare(policy, 'name', 'description'),
  create(context, base, fields) {
    check(context, fields);
    return base;
  },
  update: (context, policy, fields) => check(context, { ...policy, ...fields }),
};
