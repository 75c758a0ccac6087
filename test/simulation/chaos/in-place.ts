import type { OpenStack } from '../../../infra/simulator/openstack/state.ts';
import type { Fragment } from './fragments.ts';

const os = (kind: string, spec: object = {}) => ({ kind: `openstack.${kind}`, spec });
const server = (spec: object) => os('server', { flavor_name: 'tiny', network: [{ name: 'private' }], ...spec });
const picture = (file: string) =>
  os('image', {
    container_format: 'bare',
    disk_format: 'raw',
    web_download: true,
    image_source_url: `http://127.0.0.1:1/files/${file}.img`,
  });

export const IN_PLACE: Record<string, Fragment> = {
  rewired: (pick) => {
    const [home, any, given] = [{ name: 'private' }, { uuid: '${fibre.network_id}' }, { port: '${socket.id}' }];
    const fixed = { ...any, fixed_ip_v4: '10.31.0.250' };
    const allocation_pool = { start: '10.31.0.2', end: '10.31.0.200' };
    return {
      loom: os('network'),
      fibre: os('subnet', { network_id: '${loom.id}', cidr: '10.31.0.0/24', allocation_pool }),
      socket: os('port', {
        network_id: '${loom.id}',
        fixed_ip: { subnet_id: '${fibre.id}' },
        value_specs: { admin_state_up: pick('true', 'true', 'false') },
      }),
      weaver: server({
        image_name: 'tiny',
        network: pick([home], [home, any], [any, home, any], [given, home], [home, fixed, given]),
      }),
    };
  },
  rebuilt: (pick) => {
    const image = () => pick('${dawn.id}', '${dusk.id}');
    return {
      dawn: picture('one'),
      dusk: picture('two'),
      phoenix: server({ image_id: image() }),
      salamander: server({
        block_device: [{ source_type: 'image', uuid: image(), volume_size: 1, delete_on_termination: true }],
      }),
    };
  },
};

type Spec = { network?: object[]; image_id?: string; block_device?: { uuid?: string }[] };

/** Where a server's interfaces or image are not those of its spec, by the cloud's own records. */
export function strayParts(
  { nova, cinder }: OpenStack,
  id: string,
  spec: Spec,
  idOf: (name: string) => unknown,
): string[] {
  const server = nova.servers.get(id);
  if (!server) return [];
  const wanted = /^\$\{(dawn|dusk)\./.exec(spec.image_id ?? spec.block_device?.[0]?.uuid ?? '')?.[1];
  const image = server.imageId ?? cinder.volumes.get(server.disks[0]?.volumeId ?? '')?.imageId;
  return [
    ...(wanted && image !== idOf(wanted) ? [`has image ${image}`] : []),
    ...(server.nics.length < (spec.network?.length ?? 0) ? ['lacks an interface'] : []),
  ];
}
