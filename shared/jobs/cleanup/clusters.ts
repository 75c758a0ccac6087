// What a Kubernetes cluster makes for itself has no mark and no record, and so looks like anybody's.

import type { Managed, Observed } from '../../sdk/index.ts';
import { metadataOf, nameOf, traitOf } from './match.ts';
import { aliasesOf, entry, isKnown, othersIn, type References } from './references.ts';

/** Set by GKE on nodes, their templates and disks, and by the Cinder drivers of Kubernetes on volumes. */
const KEYS = [
  'goog-gke-node',
  'goog-gke-volume',
  'goog-k8s-cluster-name',
  'kube-env',
  'cinder.csi.openstack.org/cluster',
  'kubernetes.io/created-for/pv/name',
];
/** Written by the cloud controller, Cluster API, Google's disk driver, and GKE on firewall rules and addresses. */
const WORDS =
  /kube_service_|Kubernetes external service|Created by cluster-api-provider-openstack|kubernetes\.io\/(created-for\/|(service|cluster|ingress)-)|^gke-\S+-[0-9a-f]{8}-(all|vms|master|ssh|(in|ex)kubelet) /;

/** Magnum's Heat stacks are named with at least this much of the cluster's name, and end in twelve random signs. */
const STEM = 20;
const HEAT_SUFFIX = /-[a-z2-7]{12}(-|$)/;

export const isCluster = ({ name }: Managed): boolean => name.endsWith('.cluster');

/** What a listed resource adds to the references: a cluster what it names, and one of its pieces its id. */
export function clusterReferences(references: References, kind: Managed, observed: Observed): string[] {
  if (!isCluster(kind)) return !kind.holdsData && isPiece(references, observed) ? [entry('piece', observed.id)] : [];
  const stem = nameOf(observed)
    .slice(0, STEM)
    .replace(/[_.]/g, '-')
    .replace(/[^\w-]/g, '');
  // With Cluster API, `stack_id` starts the names of the nodes.
  const stack = traitOf(observed, 'stack_id');
  return [
    entry('stem', stem),
    ...(typeof stack === 'string' ? [entry('prefix', stack)] : []),
    // Magnum gives a cluster's network the cluster's name.
    ...[nameOf(observed), ...othersIn(observed.fields, observed.outputs)].map((text) => entry('serves', text)),
  ];
}

function isPiece(references: References, observed: Observed): boolean {
  const name = nameOf(observed);
  if (KEYS.some((key) => metadataOf(observed, key).length > 0)) return true;
  if (WORDS.test(`${name} ${traitOf(observed, 'description')}`)) return true;
  const starts = [...name.matchAll(/-/g)].map(({ index }) => name.slice(0, index));
  if (starts.some((start) => isKnown(references, 'prefix', start))) return true;
  return HEAT_SUFFIX.test(name) && [name.slice(0, STEM), ...starts].some((it) => isKnown(references, 'stem', it));
}

/** Whether a cluster made it or names it, or it is a part of such a thing, as a pool's members are. */
export function belongsToCluster(references: References, kind: Managed, observed: Observed): boolean {
  if (isCluster(kind)) return false;
  if (isPiece(references, observed) || aliasesOf(observed).some((text) => isKnown(references, 'serves', text)))
    return true;
  return (
    !kind.holdsData && othersIn(observed.fields, observed.outputs).some((text) => isKnown(references, 'piece', text))
  );
}
