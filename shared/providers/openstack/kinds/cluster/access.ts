import { generateKeyPairSync, sign } from 'node:crypto';
import { stringify } from 'yaml';
import * as z from 'zod';
import { type JsonObject, ProviderError } from '../../../../base/index.ts';
import { bits, integer, oid, sequence, set, tagged } from '../../../../base/keys/der.ts';
import type { Context } from '../../../../sdk/index.ts';
import { CloudError, path } from '../../client.ts';
import { findTemplate, magnum } from './magnum.ts';

const addressAnswer = z.object({
  name: z.string().nullish(),
  api_address: z.string().nullish(),
  status: z.string().nullish(),
  cluster_template_id: z.string(),
});
const certificateAnswer = z.object({ pem: z.string() });
type Address = z.infer<typeof addressAnswer> & { api_address: string };

/** The names are those of the map in Terraform's provider. */
type Credentials = { cluster_ca_certificate: string; client_certificate: string; client_key: string };

/** A kubeconfig like that of `openstack coe cluster config`. Its key is made here, and never leaves memory. */
export async function access(context: Context, id: string): Promise<JsonObject | undefined> {
  const cluster = await addressOf(context, id);
  return cluster && kubeconfigOf(id, cluster.api_address, await credentialsFor(context, id));
}

/** The output `kubeconfig`. A cluster without TLS has no authority to sign a key, and needs none. */
export async function issueKubeconfig(context: Context, id: string): Promise<JsonObject> {
  const cluster = await addressOf(context, id);
  if (!cluster) throw new ProviderError('busy', `Cluster ${id} has just gone`, { handling: 'retry' });
  const isOpen = (await findTemplate(context, cluster.cluster_template_id))?.tls_disabled;
  const credentials = isOpen
    ? { cluster_ca_certificate: '', client_certificate: '', client_key: '' }
    : await credentialsFor(context, id);
  const config = kubeconfigOf(cluster.name ?? id, cluster.api_address, credentials);
  return { kubeconfig: { raw_config: stringify(config, { lineWidth: 0 }), host: cluster.api_address, ...credentials } };
}

async function addressOf(context: Context, id: string): Promise<Address | undefined> {
  const cluster = await magnum(context).getOrMissing(path`/clusters/${id}`, addressAnswer);
  if (!cluster) return undefined;
  if (cluster.api_address) return { ...cluster, api_address: cluster.api_address };
  throw new ProviderError('unreachable', `The cluster has no API address (${cluster.status})`, { handling: 'retry' });
}

async function credentialsFor(context: Context, id: string): Promise<Credentials> {
  // Magnum keeps no record of what it signs, so there is no intent to store.
  const api = magnum({ ...context, beforeChange: async () => {} });
  const { key, csr } = signingRequest();
  const authority = await api.get(path`/certificates/${id}`, certificateAnswer);
  const signed = await api
    .change('POST', '/certificates', { cluster_uuid: id, csr }, { schema: certificateAnswer })
    .catch((error: unknown) => {
      throw error instanceof CloudError && error.handling === 'unknown' ? error.as('unreachable', 'retry') : error;
    });
  return { cluster_ca_certificate: authority.pem, client_certificate: signed.pem, client_key: key };
}

function kubeconfigOf(name: string, server: string, credentials: Credentials): JsonObject {
  const user = `${name}-admin`;
  const login = {
    'client-certificate-data': btoa(credentials.client_certificate),
    'client-key-data': btoa(credentials.client_key),
  };
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server, 'certificate-authority-data': btoa(credentials.cluster_ca_certificate) } }],
    users: [{ name: user, user: login }],
    contexts: [{ name, context: { cluster: name, user } }],
    'current-context': name,
  };
}

const [TEXT, ATTRIBUTES] = [0x0c, 0xa0];
const [ORGANIZATION, COMMON_NAME, ECDSA_WITH_SHA256] = ['2.5.4.10', '2.5.4.3', '1.2.840.10045.4.3.2'];

/** A PKCS #10 request (RFC 2986), which Node cannot write. Kubernetes reads the user and the group from its subject. */
function signingRequest(): { key: string; csr: string } {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const part = (type: string, value: string): Buffer => set(sequence(oid(type), tagged(TEXT, Buffer.from(value))));
  const subject = sequence(part(ORGANIZATION, 'system:masters'), part(COMMON_NAME, 'pawl'));
  const info = sequence(integer(0n), subject, publicKey.export({ type: 'spki', format: 'der' }), tagged(ATTRIBUTES));
  const signature = bits(sign('sha256', info, privateKey));
  const lines = sequence(info, sequence(oid(ECDSA_WITH_SHA256)), signature)
    .toString('base64')
    .replace(/.{1,64}/g, '$&\n');
  return {
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
    csr: `-----BEGIN CERTIFICATE REQUEST-----\n${lines}-----END CERTIFICATE REQUEST-----\n`,
  };
}
