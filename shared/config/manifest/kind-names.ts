import { misspelt } from '../../base/index.ts';
import { quote } from './problems.ts';
import type { Kinds } from './reading.ts';

const CLOUD_NAMES = new Map(Object.entries({ gcp: 'google', gce: 'google', os: 'openstack' }));

/** The services in Terraform's type names that Pawl has kinds of. A `db_instance` or a `fw_rule` is another thing. */
const SERVICES: Record<string, RegExp> = {
  openstack: /^(compute|blockstorage|networking|images|containerinfra)_/,
  google: /^(compute|container)_/,
};

/** What Terraform, the other cloud or everyday speech calls a kind. */
const OTHER_WORDS: Record<string, Record<string, string[]>> = {
  openstack: {
    server: ['instance', 'vm'],
    volume: ['disk'],
    volume_attachment: ['volume_attach', 'attachment', 'attached_disk'],
    volume_snapshot: ['snapshot'],
    volume_backup: ['backup'],
    security_group: ['secgroup'],
    security_group_rule: ['secgroup_rule'],
    port_forwarding: ['portforwarding'],
    loadbalancer: ['lb', 'lb_loadbalancer'],
    lb_listener: ['listener'],
    lb_pool: ['pool'],
    lb_member: ['member'],
    lb_members: ['members'],
    lb_monitor: ['monitor', 'health_monitor'],
    lb_l7_policy: ['l7_policy'],
    lb_l7_rule: ['l7_rule'],
    lb_flavor: ['loadbalancer_flavor'],
  },
  google: {
    instance: ['server', 'vm'],
    disk: ['volume'],
    attached_disk: ['volume_attachment'],
    snapshot: ['volume_snapshot'],
    storage_bucket: ['bucket'],
    network: ['vpc'],
    subnetwork: ['subnet'],
    firewall: ['firewall_rule', 'security_group_rule'],
    address: ['floating_ip'],
  },
};

/** Things that are no kind, though a kind has a name like theirs. */
const ADVICE: [RegExp, string][] = [
  [
    /^blockstorage_volume_attach$/,
    `Pawl does not offer Cinder's own attach. Use "openstack.volume_attachment", which takes instance_id and volume_id`,
  ],
  [/^(blockstorage_)?volume_type$/, `A volume's type is no kind. Give volume_type in the volume's spec`],
];

export function unknownKind(name: string, kinds: Kinds): string {
  const known = [...kinds.keys()];
  const [first = '', ...rest] = name
    .slice(0, 200)
    .toLowerCase()
    .replace(/_v\d+$/, '')
    .split(/[\s._:/-]+/);
  const providers = [...new Set(known.map((kind) => kind.slice(0, kind.indexOf('.'))))];
  const provider = misspelt(CLOUD_NAMES.get(first) ?? first, providers);
  const short = (provider ? rest : [first, ...rest]).join('_');
  const [, advice] = (provider !== 'google' && ADVICE.find(([pattern]) => pattern.test(short))) || [];
  if (advice) return `Unknown kind ${quote(name)}. ${advice}`;
  const match = nearestKind(short, provider ? [provider] : providers, known);
  return `Unknown kind ${quote(name)}${match ? ` (did you mean "${match}"?)` : '. docs/reference lists the kinds'}`;
}

/** Only a typo, or another word for the same thing, leads to a kind. One that merely shares a word would mislead. */
function nearestKind(short: string, providers: string[], known: string[]): string | undefined {
  const spellings = new Map<string, string>();
  const add = (spelling: string, kind: string): unknown => spellings.has(spelling) || spellings.set(spelling, kind);
  const offered = known.flatMap((kind) => {
    const [provider = '', own = ''] = kind.split('.');
    return providers.includes(provider) ? { kind, provider, own } : [];
  });
  for (const { kind, own } of offered) add(own, kind);
  for (const { kind, provider, own } of offered) for (const word of OTHER_WORDS[provider]?.[own] ?? []) add(word, kind);
  const bare = providers
    .reduce((text, provider) => text.replace(SERVICES[provider] ?? '', ''), short)
    .replace(/_associate$/, '_association');
  return spellings.get(misspelt(bare, spellings.keys()) ?? '');
}
