import { MINUTE, ProviderError } from '../../../../base/index.ts';
import type { Blocker, Context, Observed, Reference, Sent } from '../../../../sdk/index.ts';
import { isMissing, path, service } from '../../client.ts';
import { goneWithPort, othersFloatingIps } from '../network/cascades.ts';
import { associationOf } from '../network/users.ts';
import { inDescription } from '../rest/marking.ts';
import { setDeleteOnTermination } from '../support/attaching.ts';
import { act, readServer } from '../support/nova.ts';
import { meaningOf, whyLocked } from '../support/server-statuses.ts';
import { disksOf, isMadeByNova, volumesTaken } from './disks.ts';
import type { Detailed } from './observed.ts';
import { looksGiven, type Port, portsMadeFor } from './ports.ts';
import type { ServerSpec } from './schema.ts';
import { release } from './soft-delete.ts';

/** How long a delete waits for a build that is making volumes. After that the build is taken to hang. */
const BUILD_PATIENCE_MS = 10 * MINUTE;

/** Takes one step towards the delete. The engine asks again when the server has come to rest and is still there. */
export async function remove(context: Context, observed: Observed<Detailed>, spec: Partial<ServerSpec>): Promise<Sent> {
  const { id, raw, status, state, createdAt = 0 } = observed;
  const nova = service(context, 'compute');
  const locked = whyLocked(raw);
  if (locked) throw new ProviderError('in_use', locked);
  const [user] = await floatingIpsInTheWay(context, raw, spec);
  if (user) throw new ProviderError('in_use', `It is held by ${user.name}, which would lead nowhere without it`);
  const isYoung = context.host.clock.now() - createdAt < BUILD_PATIENCE_MS;
  if (status === 'BUILD' && isYoung && disksOf(spec).some(isMadeByNova)) {
    // Nova records a volume only once it is made, so deleting now would leave it behind unseen.
    throw new ProviderError('busy', "Waiting for Nova to finish making the server's volumes", { handling: 'retry' });
  }
  const canUnplug = state === 'ready' && meaningOf(raw).allows?.includes('ports');
  const plugged = canUnplug ? raw.interfaces.find(({ port }) => port) : undefined;
  try {
    if (raw.needed) return await release(context, raw, raw.needed, spec);
    if (spec.stop_before_destroy && status === 'ACTIVE' && state === 'ready') {
      await act(context, id, { 'os-stop': null });
    } else if (spec.vendor_options?.[0]?.detach_ports_before_destroy && plugged) {
      await nova.remove(path`/servers/${id}/os-interface/${plugged.port}`);
      return { operation: `port ${id}/${plugged.mac}` };
    } else if (spec.force_delete) await act(context, id, { forceDelete: null });
    else await nova.remove(path`/servers/${id}`);
  } catch (error) {
    if (!isMissing(error)) throw error;
  }
  return {};
}

export async function portIsUnplugged(context: Context, subject: string): Promise<boolean> {
  const [id = '', mac] = subject.split('/');
  const addresses = Object.values((await readServer(context, id))?.addresses ?? {}).flat();
  return !addresses.some((address) => address['OS-EXT-IPS-MAC:mac_addr'] === mac);
}

/** Not holders: a server that nothing holds must not pass for unattached, as a cleanup policy would take it. */
async function floatingIpsInTheWay(context: Context, raw: Detailed, spec: Partial<ServerSpec>): Promise<Blocker[]> {
  const made = portsMadeFor(raw, raw.ports, spec);
  const isGiven = (port: Port): boolean => looksGiven(raw, port) || !!spec.network?.some((it) => it.port === port.id);
  const ports = raw.ports.filter((port) => made.includes(port) || !isGiven(port));
  const found = await Promise.all(ports.map((port) => othersFloatingIps(context, port)));
  return found.flat().map(({ ip, mark }) => {
    const installation = mark.installation === context.mark.installation ? '' : ' in another installation of Pawl';
    return {
      name: `floating IP ${ip.floating_ip_address} of ${mark.stack ? `stack ${mark.stack}` : 'a stack'}${installation}`,
      resources: [{ kind: 'openstack.floating_ip', id: ip.id }, associationOf(ip)],
    };
  });
}

export async function blockers(
  context: Context,
  { id, raw }: Observed<Detailed>,
  spec: Partial<ServerSpec>,
): Promise<Blocker[]> {
  const locks = raw.locked ? [{ name: `a lock, which "openstack server unlock ${id}" lifts`, resources: [] }] : [];
  return [...locks, ...(await floatingIpsInTheWay(context, raw, spec))];
}

/** The ports that Nova made are a part of the server, and are named only if a stack has since imported one. */
export async function takesWith(
  context: Context,
  { raw }: Observed<Detailed>,
  spec: Partial<ServerSpec>,
): Promise<Reference[]> {
  const isImported = ({ description }: Port): boolean =>
    inDescription.split(description).mark?.installation === context.mark.installation;
  const ports = portsMadeFor(raw, raw.ports, spec).filter((port) => isImported(port) || !looksGiven(raw, port));
  const taken = await Promise.all([
    volumesTaken(context, raw, spec),
    ports.filter(isImported).map(({ id }) => ({ kind: 'openstack.port', id })),
    ...ports.map((port) => goneWithPort(context, port)),
  ]);
  return taken.flat();
}

export function retain(
  { id: server }: Observed<Detailed>,
  { kind, id: volume }: Reference,
): ((context: Context) => Promise<Sent>) | undefined {
  return kind === 'openstack.volume'
    ? (context) => setDeleteOnTermination(context, { server, volume }, false)
    : undefined;
}
