import { groupBy, type Json, type JsonObject, LIMITS } from '../../../base/index.ts';
import { mapTexts } from '../../secret-references.ts';
import { Graph } from './graph.ts';
import type { Path } from './read.ts';
import type { Found } from './survey.ts';
import { textsIn } from './values.ts';

/** An output that a text in another spec may stand for. */
interface Target {
  of: Found;
  path: Path;
  /** The arguments in which it can be meant. Without this, any that is not free text. */
  fields?: RegExp;
  /** An address can be the same by chance, so the state must show a dependency too. */
  ifDeclared?: boolean;
}

type Offer = Omit<Target, 'of' | 'path'> & { outputs: RegExp };

const FREE_TEXT = /^(name|description|metadata|labels|tags|properties)(\.|$)/;
const BY_ID: Offer = { outputs: /^(id|self_link)$/ };
const asPort = (outputs: RegExp): Offer => ({ outputs, fields: /^(internal_)?port_id$/ });
const asAddress = (outputs: RegExp): Offer => ({
  outputs,
  fields: /^((member\.)?address|fixed_ip|internal_ip_address)$/,
  ifDeclared: true,
});

/** For the kinds that offer more than an id, or whose id is a plain name or another resource's. */
const OFFERS: Record<string, Offer[]> = {
  'openstack.keypair': [{ outputs: /^name$/, fields: /^(key_pair|keypair|keypair_id)$/ }],
  'openstack.security_group': [BY_ID, { outputs: /^name$/, fields: /^security_groups$/ }],
  'openstack.server': [BY_ID, asPort(/^network\.port$/), asAddress(/^network\.fixed_ip_v[46]$/)],
  'openstack.port': [BY_ID, asAddress(/^all_fixed_ips$/)],
  'openstack.subnet': [BY_ID, { outputs: /^cidr$/, fields: /^remote_ip_prefix$/, ifDeclared: true }],
  'openstack.loadbalancer': [BY_ID, asPort(/^vip_port_id$/)],
  'openstack.router_interface': [],
  'openstack.lb_members': [],
  'openstack.lb_quota': [],
  'openstack.flavor': [{ outputs: /^id$/, fields: /^flavor_id$/, ifDeclared: true }],
  'google.storage_bucket': [{ outputs: /^name$/, fields: /^(bucket|logging\.log_bucket)$/ }],
};

const fieldAt = (path: Path): string => path.filter((step) => typeof step === 'string').join('.');

export interface Linked {
  found: Found;
  spec: JsonObject;
  dependencies: string[];
}

/** Puts references in place of ids, then adds the state's dependencies that no reference implies. */
export function link(all: Found[], kept: { name: string; dependencies: string[] }[]): Linked[] {
  const graph = new Graph();
  for (const { name, dependencies } of kept) graph.add(name, dependencies);
  const targets = groupBy(all.flatMap(targetsOf), ({ text }) => text);
  // A state lists indirect dependencies too, so this order puts each resource after all that it depends on.
  const ordered = all.toSorted((a, b) => a.entry.dependencies.length - b.entry.dependencies.length);

  const specs = new Map<Found, JsonObject>();
  for (const found of ordered) {
    const refer = (text: string, path: Path): Json => {
      const target = choose(found, fieldAt(path), targets.get(text) ?? []);
      const isTaken = target && graph.add(found.name, [target.of.name]).length > 0;
      return isTaken ? { $expr: [{ resource: target.of.name, path: target.path }] } : text;
    };
    specs.set(found, mapTexts(found.spec, refer));
  }
  const blocks = groupBy(all, ({ entry }) => entry.block);
  for (const found of ordered) addDependencies(found, blocks, graph);
  return all.map((found) => ({ found, spec: specs.get(found) ?? {}, dependencies: graph.dependenciesOf(found.name) }));
}

function targetsOf(of: Found): (Target & { text: string })[] {
  return textsIn(of.observed.outputs).flatMap(({ path, text }) => {
    const offer = (OFFERS[of.kind] ?? [BY_ID]).find(({ outputs }) => outputs.test(fieldAt(path)));
    return offer ? [{ ...offer, of, path, text }] : [];
  });
}

/** A resource's own id comes before an output that repeats it, and a port's address before its server's. */
function choose(from: Found, field: string, targets: Target[]): Target | undefined {
  const isDeclared = ({ of }: Target): boolean => from.entry.dependencies.includes(of.entry.block);
  const possible = targets.filter(
    (it) =>
      it.of !== from &&
      (it.fields ? it.fields.test(field) : !FREE_TEXT.test(field)) &&
      (!it.ifDeclared || isDeclared(it)) &&
      (!it.fields || !from.kind.startsWith('openstack.') || it.of.place.region === from.place.region),
  );
  const rank = ({ path, fields }: Target): number => (fields ? path.length : 0);
  const [best, rival] = possible.toSorted((a, b) => rank(a) - rank(b));
  return best && rival && rank(best) === rank(rival) ? undefined : best;
}

/** A dependency names a whole block. A reference to one of its instances says which was meant. */
function addDependencies({ name, entry }: Found, blocks: Map<string, Found[]>, graph: Graph): void {
  const depth = (block: Found[]): number => block[0]?.entry.dependencies.length ?? 0;
  const declared = entry.dependencies.map((block) => blocks.get(block) ?? []).sort((a, b) => depth(b) - depth(a));
  let implied = graph.below(name);
  for (const block of declared) {
    if (block.length === 0 || block.some((other) => implied.has(other.name))) continue;
    const beside = block.filter((other) => other.entry.module === entry.module);
    const names = (beside.length > 0 ? beside : block).map((other) => other.name);
    graph.add(name, names.slice(0, Math.max(0, LIMITS.dependencies - graph.dependenciesOf(name).length)));
    implied = graph.below(name);
  }
}
