import { isIPv6 } from 'node:net';
import * as z from 'zod';
import { type JsonObject, ProviderError } from '../../../../base/index.ts';
import type { Context } from '../../../../sdk/index.ts';
import { tokenFor } from '../../client.ts';
import { whereOf } from '../../place.ts';
import { clusterId, gke } from './gke.ts';

const answer = z.object({
  status: z.string().optional(),
  endpoint: z.string().optional(),
  masterAuth: z.object({ clusterCaCertificate: z.string().optional() }).optional(),
});

/** A kubeconfig with Pawl's own access token, where gcloud's would run a command to get one. */
export async function access(context: Context, id: string): Promise<JsonObject | undefined> {
  const found = await gke(context).getOrMissing(clusterId(id, whereOf(context)), answer);
  if (!found) return undefined;
  const { endpoint, masterAuth, status } = found;
  if (!endpoint)
    throw new ProviderError('unreachable', `The cluster has no endpoint (${status})`, { handling: 'retry' });
  const server = `https://${isIPv6(endpoint) ? `[${endpoint}]` : endpoint}`;
  // A DNS endpoint has a public certificate, which the cluster's own authority did not sign.
  const authority = endpoint.endsWith('.gke.goog') ? undefined : masterAuth?.clusterCaCertificate;
  return {
    clusters: [{ name: id, cluster: { server, 'certificate-authority-data': authority } }],
    users: [{ name: id, user: { token: (await tokenFor(context)).value } }],
    contexts: [{ name: id, context: { cluster: id, user: id } }],
  };
}
