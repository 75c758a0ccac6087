import { ADMINISTRATION } from './administration.ts';
import { ASSOCIATIONS } from './associations.ts';
import { CLUSTERS } from './clusters.ts';
import { DNS } from './dns.ts';
import { GOOGLE } from './google.ts';
import { IN_PLACE } from './in-place.ts';
import { LOAD_BALANCING } from './load-balancing.ts';
import { NETWORK_EXTENSIONS } from './network-extensions.ts';
import { NETWORKING } from './networking.ts';
import { OBJECT_STORAGE } from './object-storage.ts';
import { ROLLING } from './rolling.ts';

/** One of the options, chosen by the seed anew for each request. */
type Pick = <T>(...options: T[]) => T;

/** Resources that belong together. `stack` keeps apart names that the cloud wants unique. */
export type Fragment = (pick: Pick, stack: string) => Record<string, { kind: string; [field: string]: unknown }>;

export const IMAGE = '1a6e0000-0000-4000-a000-000000000001';
export const ROOT_DISK = {
  source_type: 'blank',
  destination_type: 'volume',
  volume_size: 1,
  boot_index: 0,
  delete_on_termination: true,
};
export const KEYS = [
  'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB',
  'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC',
];

export const os = (kind: string, spec: object, more: object = {}) => ({ kind: `openstack.${kind}`, spec, ...more });
export const server = (spec: object = {}) =>
  os('server', { image_name: 'tiny', flavor_name: 'tiny', network: [{ name: 'private' }], ...spec });
export const mount = (on: string, volume: string) =>
  os('volume_attachment', { instance_id: `\${${on}.id}`, volume_id: `\${${volume}.id}` });

/**
 * What a seed builds its stacks from. A kind joins the simulation with an entry here. Resource names must be unique
 * across entries, and each choice must be reachable from every other, in place or by replacement.
 */
export const FRAGMENTS: Record<string, Fragment> = {
  ...NETWORKING,
  ...NETWORK_EXTENSIONS,
  ...LOAD_BALANCING,
  ...GOOGLE,
  ...CLUSTERS,
  ...DNS,
  ...OBJECT_STORAGE,
  ...ASSOCIATIONS,
  ...IN_PLACE,
  ...ADMINISTRATION,
  ...ROLLING,
  volumes: (pick) => ({
    data: os('volume', { size: 1, description: pick('a', 'b', undefined) }, { count: pick(1, 2) }),
  }),
  retyped: (pick) => ({
    tiered: os('volume', { size: 1, volume_type: pick('standard', 'fast'), metadata: pick({ a: '1' }, { b: '2' }) }),
  }),
  snapshot: (pick) => ({
    source: os('volume', { size: 1, ...pick({}, { image_id: IMAGE }) }),
    snap: os('volume_snapshot', { volume_id: '${source.id}', description: pick('a', 'b') }),
  }),
  backup: (pick) => ({
    ledger: os('volume', { size: 1 }),
    archive: os('volume_backup', { volume_id: '${ledger.id}', description: pick('a', 'b') }),
    ...pick({ revived: os('volume', { size: 1, backup_id: '${archive.id}' }) }, {}),
  }),
  chained: (pick) => {
    const backup = (spec: object, more = {}) => os('volume_backup', { volume_id: '${journal.id}', ...spec }, more);
    const delta = backup({ incremental: true, description: pick('a', 'b') }, pick({}, { depends_on: ['whole'] }));
    return { journal: os('volume', { size: 1 }), whole: backup({}), ...pick({ delta }, { delta }, {}) };
  },
  keypair: (pick) => ({ key: os('keypair', { public_key: pick(...KEYS) }) }),
  builtin: (pick) => ({
    noted: { kind: 'builtin.terraform_data', spec: { input: pick('a', 'b'), triggers_replace: pick(1, 2) } },
    pause: {
      kind: 'builtin.time_sleep',
      spec: { create_duration: '20s', destroy_duration: pick('9s', undefined), triggers: { of: '${noted.id}' } },
    },
    labelled: os('volume', { size: 1, metadata: { of: '${noted.output}', since: '${pause.id}' } }),
  }),
  image: (pick) => ({
    golden: os('image', {
      container_format: 'bare',
      disk_format: 'raw',
      image_source_url: `http://127.0.0.1:1/files/${pick('one', 'one', 'two')}.img`,
      web_download: pick(false, false, true),
      properties: pick({ a: '1' }, { b: '2' }),
    }),
  }),
  attached: (pick) => ({
    box: server({ user_data: pick('one', 'one', 'two'), power_state: pick('active', 'active', 'shutoff') }),
    disk: os('volume', { size: 1 }),
    ...pick({ plug: mount('box', 'disk') }, { plug: mount('box', 'disk') }, {}),
  }),
  laden: (pick) => {
    const cargo = (doomed: boolean) => [{ source_type: 'volume', uuid: '${cargo.id}', delete_on_termination: doomed }];
    return {
      barge: server({ block_device: pick(cargo(true), cargo(true), cargo(false), undefined, undefined) }),
      cargo: os('volume', { size: 1 }),
      crate: os('volume', { size: 1 }),
      ...pick({ rope: mount('barge', 'crate') }, {}),
    };
  },
  booted: (pick) => ({
    rooted: server({
      image_name: undefined,
      metadata: pick({ a: '1' }, {}),
      block_device: [ROOT_DISK],
    }),
  }),
};
