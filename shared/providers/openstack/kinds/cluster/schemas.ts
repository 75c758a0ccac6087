import * as z from 'zod';
import { flag, integer, type TextMap, text, textMap } from '../../../../sdk/fields.ts';
import { isReserved } from '../support/marks.ts';
import { addIssue, id, name, optionalName, region, reserved } from '../support/schemas.ts';

type Optional<T> = z.ZodOptional<z.ZodType<T>>;

const word = (meaning: string): Optional<string> => id().optional().describe(meaning);
const toggle = (meaning: string): Optional<boolean> => flag().optional().describe(meaning);

function labels(meaning: string): Optional<TextMap> {
  return textMap()
    .superRefine((map, context) => {
      for (const key of Object.keys(map).filter(isReserved)) addIssue(context, key, reserved('A key'));
    })
    .optional()
    .describe(meaning);
}

export const templateSchema = z.strictObject({
  region,
  name: optionalName,
  coe: id().describe('The container orchestration engine: `kubernetes`, or another that the cloud has.'),
  image: id().describe("The nodes' image, by name or id. It needs the property `os_distro`."),
  flavor: word("The workers' flavor, by name or id."),
  master_flavor: word("The control plane's flavor, by name or id."),
  keypair_id: word('The name of a key pair for the nodes.'),
  labels: labels("Settings for Magnum's driver, such as `kube_tag`."),
  external_network_id: word('The external network, by name or id.'),
  fixed_network: word("The nodes' network. By default, each cluster gets its own."),
  fixed_subnet: word("The nodes' subnet."),
  network_driver: word('Such as `calico` or `flannel`.'),
  dns_nameserver: word('Name servers, separated by commas.'),
  floating_ip_enabled: toggle('Whether nodes get floating IPs. By default they do.'),
  master_lb_enabled: toggle('Whether the control plane gets a load balancer.'),
  apiserver_port: integer(1024, 65_535).optional().describe("The API server's port."),
  tls_disabled: toggle('Whether the API server goes without TLS.'),
  volume_driver: word('Such as `cinder`.'),
  docker_storage_driver: word('Such as `overlay2`.'),
  docker_volume_size: integer(1).optional().describe("The GB of each node's volume for containers."),
  registry_enabled: toggle('Whether each cluster runs an image registry.'),
  insecure_registry: word('A registry that nodes may use without TLS.'),
  http_proxy: word("The nodes' proxy for HTTP."),
  https_proxy: word("The nodes' proxy for HTTPS."),
  no_proxy: word('Hosts that need no proxy, separated by commas.'),
  server_type: word('`vm`, which is the default, or `bm` for bare metal.'),
  cluster_distro: word("Magnum takes it from the image's `os_distro`, so it must be the same."),
  public: toggle('Whether every project may use it. Needs an administrator.'),
  hidden: toggle("Whether it is left out of other projects' lists. Needs an administrator."),
});

const clusterName = z
  .string()
  .max(242)
  .regex(/^[a-zA-Z][\w.-]*$/, 'Takes letters, digits and the signs _ . -, and starts with a letter');

export const clusterSchema = z.strictObject({
  region,
  name: text(clusterName).optional().describe('The name. By default, one made from the stack and the resource.'),
  cluster_template_id: id().describe('The template, by id or name. A change upgrades the cluster.'),
  node_count: integer(0)
    .optional()
    .describe('The size of the default worker group, from 0. Left out, it starts at 1 and is then left alone.'),
  master_count: integer(1).optional().describe('The size of the control plane. By default 1.'),
  flavor: word("The workers' flavor. By default the template's."),
  master_flavor: word("The control plane's flavor. By default the template's."),
  keypair: word("The name of a key pair for the nodes. By default the template's."),
  labels: labels("Settings for Magnum's driver. They take the place of the template's, unless `merge_labels` is set."),
  merge_labels: toggle("Whether `labels` are laid over the template's."),
  docker_volume_size: integer(1).optional().describe("The GB of each node's volume for containers."),
  fixed_network: word("The nodes' network. By default the template's."),
  fixed_subnet: word("The nodes' subnet. By default the template's."),
  floating_ip_enabled: toggle("Whether nodes get floating IPs. By default the template's choice."),
  master_lb_enabled: toggle("Whether the control plane gets a load balancer. By default the template's choice."),
  discovery_url: word("The address of etcd's discovery service."),
  issue_kubeconfig: toggle("Whether to have the output `kubeconfig`. It is an administrator's, and needs the key."),
  create_timeout: integer(0).optional().describe('The minutes after which Magnum fails the create. By default 60.'),
});

export type TemplateSpec = z.infer<typeof templateSchema>;
export type ClusterSpec = z.infer<typeof clusterSchema>;

export const lookupSchema = z.strictObject({
  region,
  id: word('The id.'),
  name: name().optional().describe('The name.'),
  labels: textMap().optional().describe('Labels that it must have.'),
});
