import type { Kind } from '../../../../sdk/index.ts';
import { addressScope } from './address-scope.ts';
import { bgpvpn } from './bgpvpn.ts';
import { bgpvpnNetworkAssociation, bgpvpnPortAssociation, bgpvpnRouterAssociation } from './bgpvpn-associations.ts';
import { floatingIp } from './floating-ip.ts';
import { floatingIpAssociation } from './floating-ip-association.ts';
import { network } from './network.ts';
import { port } from './port.ts';
import { portForwarding } from './port-forwarding.ts';
import { portSecurityGroupAssociation } from './port-security-group-association.ts';
import { qosPolicy } from './qos-policy.ts';
import { QOS_RULES } from './qos-rules.ts';
import { rbacPolicy } from './rbac-policy.ts';
import { router } from './router.ts';
import { routerInterface } from './router-interface.ts';
import { routerRoute, routerRoutes, subnetRoute } from './routes.ts';
import { securityGroup } from './security-group.ts';
import { securityGroupRule } from './security-group-rule.ts';
import { subnet } from './subnet.ts';
import { subnetPool } from './subnet-pool.ts';
import { trunk } from './trunk.ts';

export const NETWORKING: Kind[] = [
  network,
  subnet,
  subnetPool,
  addressScope,
  port,
  trunk,
  router,
  routerInterface,
  routerRoute,
  routerRoutes,
  subnetRoute,
  floatingIp,
  floatingIpAssociation,
  portForwarding,
  securityGroup,
  securityGroupRule,
  portSecurityGroupAssociation,
  qosPolicy,
  ...QOS_RULES,
  rbacPolicy,
  bgpvpn,
  bgpvpnNetworkAssociation,
  bgpvpnRouterAssociation,
  bgpvpnPortAssociation,
];
