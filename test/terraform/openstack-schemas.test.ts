import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { typeNamed, typeNames, whyNoType } from '../../shared/config/terraform/resource-types/index.ts';
import type { TerraformType } from '../../shared/config/terraform/resource-types/type.ts';
import type { Raw } from '../scenarios/openstack/witness.ts';
import { schemaDifferences } from '../support/provider-schemas.ts';
import { tool } from '../support/tools.ts';

const SOURCE = 'registry.terraform.io/hashicorp/openstack';

/** Where version 3 of the provider, which Pawl follows, differs from 1.31.0. */
const SINCE_CHANGED = [
  'compute_interface_attach_v2.fixed_ip computed',
  'compute_keypair_v2.private_key sensitive',
  'containerinfra_cluster_v1.node_count computed',
  'data.images_image_v2.container_format optional',
  'data.images_image_v2.disk_format optional',
  'data.images_image_v2.tags optional',
  'dns_recordset_v2.records optional',
  'dns_recordset_v2.records required',
  'dns_recordset_v2.records type',
  'lb_loadbalancer_v2.flavor_id computed',
  'lb_loadbalancer_v2.vip_port_id optional',
  'networking_floatingip_v2.subnet_id computed',
  'networking_network_v2.segments.segmentation_id computed',
  'networking_port_v2.binding.host_id computed',
  'networking_port_v2.fixed_ip.subnet_id optional',
  'networking_port_v2.fixed_ip.subnet_id required',
  'networking_router_v2.external_fixed_ip.subnet_id computed',
  'networking_secgroup_rule_v2.port_range_max computed',
  'networking_secgroup_rule_v2.port_range_min computed',
  'networking_secgroup_rule_v2.protocol computed',
  'objectstorage_container_v1.versioning missing',
];

let provider: Raw;

beforeAll(() => {
  const tofu = tool('terraform', 'tofu');
  const cwd = mkdtempSync(join(tmpdir(), 'pawl-schemas-'));
  const env = { ...process.env, TF_CLI_CONFIG_FILE: join(dirname(tofu), '../offline.tfrc') };
  const run = (...args: string[]) => execFileSync(tofu, args, { cwd, env, encoding: 'utf8', maxBuffer: 2 ** 26 });
  try {
    const terraform = { required_providers: { openstack: { source: SOURCE } } };
    writeFileSync(join(cwd, 'main.tf.json'), JSON.stringify({ terraform }));
    run('init');
    provider = JSON.parse(run('providers', 'schema', '-json')).provider_schemas[SOURCE];
  } finally {
    rmSync(cwd, { recursive: true });
  }
});

const MODES = [
  ['managed', 'resource_schemas'],
  ['data', 'data_source_schemas'],
] as const;

test('each type has the schema that the provider has, or advice for what it lacks', () => {
  const found = MODES.flatMap(([mode, key]) =>
    typeNames(mode).flatMap((name) => {
      const [type, theirs] = [typeNamed(mode, name) as TerraformType, provider[key][name]];
      const prefix = `${mode === 'data' ? 'data.' : ''}${name.replace('openstack_', '')}`;
      return theirs ? schemaDifferences(type, type.schema, theirs.block).map((it) => `${prefix}.${it}`) : [];
    }),
  );
  expect(found.sort()).toEqual(SINCE_CHANGED.toSorted());
});

test("each of the provider's other types is known to be real", () => {
  for (const [mode, key] of MODES) {
    const others = Object.keys(provider[key]).filter((name) => !typeNamed(mode, name));
    expect(others.filter((name) => !whyNoType(mode, name).includes('has no kind'))).toEqual([]);
  }
});
