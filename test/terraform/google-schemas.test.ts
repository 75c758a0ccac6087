import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { providerNamed } from '../../shared/config/terraform/providers/index.ts';
import { typeNamed, typeNames } from '../../shared/config/terraform/resource-types/index.ts';
import type { Schema, TerraformType } from '../../shared/config/terraform/resource-types/type.ts';
import type { Type } from '../../shared/language/values/types.ts';
import type { Raw } from '../scenarios/openstack/witness.ts';
import { tool } from '../support/tools.ts';

const SOURCE = 'registry.opentofu.org/hashicorp/google';

/**
 * Limits of the API's that the provider leaves to it, two blocks in which Pawl asks for less, and ranges that only a
 * reserved internal range makes optional.
 */
const KNOWN = [
  'compute_instance.attached_disk max',
  'compute_instance.network_interface.access_config max',
  'compute_instance_from_template.attached_disk max',
  'compute_instance_from_template.network_interface.access_config max',
  'compute_instance_template.network_interface min',
  'compute_instance_template.network_interface.access_config max',
  'compute_region_instance_group_manager.version max',
  'compute_snapshot.source_disk required',
  'compute_subnetwork.ip_cidr_range required',
  'compute_subnetwork.secondary_ip_range.ip_cidr_range required',
  'container_cluster.master_auth.client_certificate_config min',
  'container_cluster.master_auth.client_certificate_config.issue_client_certificate required',
];

let provider: Raw;

beforeAll(() => {
  const tofu = tool('gcp', 'tofu');
  const cwd = mkdtempSync(join(tmpdir(), 'pawl-schemas-'));
  const env = { ...process.env, CHECKPOINT_DISABLE: '1', TF_CLI_CONFIG_FILE: join(dirname(tofu), '../offline.tfrc') };
  const run = (...args: string[]) => execFileSync(tofu, args, { cwd, env, encoding: 'utf8', maxBuffer: 2 ** 28 });
  try {
    const terraform = { required_providers: { google: { source: SOURCE } } };
    writeFileSync(join(cwd, 'main.tf.json'), JSON.stringify({ terraform }));
    run('init');
    provider = JSON.parse(run('providers', 'schema', '-json')).provider_schemas[SOURCE];
  } finally {
    rmSync(cwd, { recursive: true });
  }
}, 60_000);

/** An object may lack attributes, such as the blocks that Pawl does not take. */
function fits(ours: Type, theirs: Raw): boolean {
  if (ours.kind === 'object')
    return theirs[0] === 'object' && [...ours.attributes].every(([name, it]) => fits(it, theirs[1][name] ?? ''));
  return 'element' in ours ? theirs[0] === ours.kind && fits(ours.element, theirs[1]) : theirs === ours.kind;
}

type Subject = Pick<TerraformType, 'advice' | 'lookup'>;

function differences(type: Subject, ours: Schema, theirs: Raw, path: string[] = []): string[] {
  const differing = (name: string, faults: Record<string, unknown>) =>
    Object.keys(faults).flatMap((what) => (faults[what] ? `${[...path, name].join('.')} ${what}` : []));
  const isChecked = ([name]: [string, unknown]) => name !== 'timeouts' && !type.advice([...path, name]);
  const { attributes = {}, block_types: blocks = {} } = theirs;
  const invented = Object.keys({ ...ours.attributes, ...ours.blocks }).filter((it) => !attributes[it] && !blocks[it]);
  return [
    ...invented.flatMap((name) => differing(name, { invented: true })),
    ...Object.entries<Raw>(attributes)
      .filter(isChecked)
      .flatMap(([name, it]) => {
        const own = ours.attributes[name];
        // The SDK calls every id optional, though none can be set.
        const isArgument = (it.optional || it.required) && !(name === 'id' && path.length === 0);
        if (!own) return differing(name, { missing: isArgument || !type.lookup });
        return differing(name, {
          type: !fits(own.type, it.type),
          required: !own.required !== !it.required,
          settable: !(own.optional || own.required) !== !isArgument,
          computed: own.computed && !it.computed && !type.lookup,
        });
      }),
    ...Object.entries<Raw>(blocks)
      .filter(isChecked)
      .flatMap(([name, it]) => {
        const own = ours.blocks[name];
        if (!own) return differing(name, { missing: true });
        const outer = { nesting: own.nesting !== it.nesting_mode, max: own.max !== it.max_items };
        const inner = differences(type, own.schema, it.block, [...path, name]);
        return [...differing(name, { ...outer, min: own.min !== it.min_items }), ...inner];
      }),
  ];
}

test('each type has the schema that the provider has, or advice for what it lacks', () => {
  const modes = [
    ['managed', 'resource_schemas', ''],
    ['data', 'data_source_schemas', 'data.'],
  ] as const;
  const found = modes.flatMap(([mode, key, prefix]) =>
    typeNames(mode)
      .filter((name) => name.startsWith('google_'))
      .flatMap((name) => {
        const type = typeNamed(mode, name) as TerraformType;
        const all = differences(type, type.schema, provider[key][name].block);
        return all.map((it) => `${prefix}${name.replace('google_', '')}.${it}`);
      }),
  );
  expect(found.sort()).toEqual(KNOWN.toSorted());
});

test("the provider block takes each of the provider's arguments, or has advice for it", () => {
  const type = providerNamed('google');
  expect(type && differences(type, type.schema, provider.provider.block)).toEqual(['batching max']);
});
