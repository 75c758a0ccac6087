import * as z from 'zod';
import { alreadyExists, checkFingerprint, invalid, invalidField, parsed } from '../errors.ts';
import { mergePatch } from '../json.ts';
import type { Google } from '../state.ts';
import { link } from './paths.ts';
import { boundsOf, overlap } from './ranges.ts';
import { add, type Entry, fingerprint, named } from './store.ts';
import {
  checkUnused,
  gatewayOf,
  networkAt,
  pathIn,
  type Subnetwork,
  subnetworkAt,
  subnetworksOf,
  usable,
} from './topology.ts';
import { type Collection, changing, creating, deleting, type Request, type Work } from './work.ts';

const unlabelled = named.omit({ labels: true });

const networkSettings = z.strictObject({
  routingConfig: z.object({ routingMode: z.enum(['REGIONAL', 'GLOBAL']) }).optional(),
  mtu: z.number().min(1300).max(8896).optional(),
  networkFirewallPolicyEnforcementOrder: z.string().optional(),
  enableUlaInternalIpv6: z.boolean().optional(),
});

export const networks: Collection = {
  scopes: ['global'],
  given: networkAt,
  view: (google, id, body) => ({ ...body, subnetworks: subnetworksOf(google, id).map(({ selfLink }) => selfLink) }),

  insert({ google, home, body }) {
    // Without a mode it would be a legacy network, which Google no longer makes.
    const given = parsed(unlabelled.extend({ ...networkSettings.shape, autoCreateSubnetworks: z.boolean() }), body);
    const id = `${home}/networks/${given.name}`;
    if (networkAt(google, id)) throw alreadyExists(id);
    const usual = {
      routingConfig: { routingMode: 'REGIONAL' },
      networkFirewallPolicyEnforcementOrder: 'AFTER_CLASSIC_FIREWALL',
    };
    return creating(google, add(google, id, 'google.network', { ...usual, ...given }), 'gce_network_create', 200);
  },

  remove({ google }, entry) {
    checkUnused(google, entry.id, [link(entry.id), ...subnetworksOf(google, entry.id).map(({ selfLink }) => selfLink)]);
    return deleting(google, entry, 'gce_network_delete', 200);
  },

  methods: { PATCH: ({ body }, entry) => changing(entry, 'gce_network_update', parsed(networkSettings, body)) },
};

const secondary = z.array(z.object({ rangeName: named.shape.name, ipCidrRange: z.string() }));
const subnetworkSettings = z.strictObject({
  secondaryIpRanges: secondary.optional(),
  logConfig: z.looseObject({ enable: z.boolean() }).optional(),
  stackType: z.string().optional(),
  ipv6AccessType: z.string().optional(),
  privateIpv6GoogleAccess: z.string().optional(),
  purpose: z.string().optional(),
  role: z.string().optional(),
});

type Ranged = Pick<Subnetwork, 'network' | 'ipCidrRange' | 'secondaryIpRanges'>;

const rangesOf = ({ ipCidrRange, secondaryIpRanges = [] }: Ranged): string[] => [
  ipCidrRange,
  ...secondaryIpRanges.map((it) => it.ipCidrRange),
];

function checkRanges(google: Google, id: string, wanted: Ranged): void {
  const others = subnetworksOf(google, pathIn(wanted.network)).filter(({ selfLink }) => selfLink !== link(id));
  const taken = others.flatMap(rangesOf);
  for (const range of rangesOf(wanted)) {
    boundsOf(range);
    if (taken.some((other) => overlap(range, other)))
      throw invalid(`Invalid IPCidrRange: ${range} conflicts with an existing subnetwork.`);
    taken.push(range);
  }
}

function edit({ google }: Request, entry: Entry<Subnetwork>, changes: object): Work {
  checkRanges(google, entry.id, { ...entry.body, ...changes });
  return changing(entry, 'gce_subnetwork_update', { ...changes, fingerprint: fingerprint(google) });
}

function checkSecondary(old: Subnetwork['secondaryIpRanges'] = [], wanted = old): void {
  const namesakes = wanted.map((range) => old.find(({ rangeName }) => rangeName === range.rangeName));
  if (namesakes.some((it, at) => it && it.ipCidrRange !== wanted[at]?.ipCidrRange))
    throw invalid('Existing secondary range cannot be modified.');
  if (namesakes.includes(undefined) && old.some((it) => !namesakes.includes(it)))
    throw invalid('Cannot add and remove secondary IP ranges in the same request.');
}

export const subnetworks: Collection<Subnetwork> = {
  scopes: ['regions'],
  given: subnetworkAt,

  insert({ google, home, body }) {
    const given = parsed(
      unlabelled.extend({ ...subnetworkSettings.shape, network: z.string(), ipCidrRange: z.string() }),
      body,
    );
    const id = `${home}/subnetworks/${given.name}`;
    if (subnetworkAt(google, id)) throw alreadyExists(id);
    const placed = { ...given, network: usable(google, home, 'network', given.network) };
    checkRanges(google, id, placed);
    const usual = { purpose: 'PRIVATE', stackType: 'IPV4_ONLY', privateIpGoogleAccess: false };
    const own = { gatewayAddress: gatewayOf(given.ipCidrRange), fingerprint: fingerprint(google) };
    return creating(
      google,
      add(google, id, 'google.subnetwork', { ...usual, ...placed, ...own }),
      'gce_subnetwork_create',
      200,
    );
  },

  remove({ google }, entry) {
    checkUnused(google, entry.id, [link(entry.id)]);
    return deleting(google, entry, 'gce_subnetwork_delete', 200);
  },

  methods: {
    PATCH(request, entry) {
      const { fingerprint: seen, ...changes } = parsed(
        subnetworkSettings.extend({ fingerprint: z.string() }),
        request.body,
      );
      checkFingerprint(seen, entry.body.fingerprint);
      if (Object.keys(changes).filter((key) => key !== 'ipv6AccessType').length > 1)
        throw invalid('Only one field at a time can be modified in the request.');
      checkSecondary(entry.body.secondaryIpRanges, changes.secondaryIpRanges);
      const logConfig = changes.logConfig && mergePatch((entry.body.logConfig ?? {}) as object, changes.logConfig);
      return edit(request, entry, { ...changes, ...(logConfig && { logConfig }) });
    },
    'POST expandIpCidrRange'(request, entry) {
      const { ipCidrRange } = parsed(z.object({ ipCidrRange: z.string() }), request.body);
      const [old, wanted] = [boundsOf(entry.body.ipCidrRange), boundsOf(ipCidrRange)];
      if (wanted[0] > old[0] || wanted[1] < old[1])
        throw invalidField('ipCidrRange', ipCidrRange, 'The new range must be a superset of the old one.');
      return edit(request, entry, { ipCidrRange });
    },
    'POST setPrivateIpGoogleAccess': (request, entry) =>
      edit(request, entry, parsed(z.object({ privateIpGoogleAccess: z.boolean() }), request.body)),
  },
};
