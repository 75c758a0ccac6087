import { Refusal } from '../../core/http.ts';
import type { OpenStack } from '../state.ts';

export type Fields = Record<string, unknown>;

/** As in a body. */
export type Sort = 'loadbalancer' | 'listener' | 'pool' | 'member' | 'healthmonitor' | 'l7policy' | 'rule';

/** A load balancer, or anything under one. */
export interface Part {
  sort: Sort;
  id: string;
  /** What Octavia deletes it with. A load balancer has nothing above it. */
  above?: Part;
  project: string;
  status: string;
  createdAt: number;
  fields: Fields;
  /** The pool, for a member that a batch made. */
  partOf?: string;
}

export class OctaviaState {
  parts = new Map<string, Part>();
  /** By project. What is missing has no limit. */
  quotas = new Map<string, Record<string, number | null>>();
  flavors = new Map<string, Fields>();
  flavorProfiles = new Map<string, Fields>();
  /** What a monitor finds at an address, such as `ONLINE`. Without this nothing is checked, and all is `OFFLINE`. */
  check?: (address: string) => string;
}

export function octaviaFault(status: number, faultstring: string): Refusal {
  return new Refusal(status, { faultcode: status < 500 ? 'Client' : 'Server', faultstring, debuginfo: null });
}

export const invalid = (detail: string): Refusal => octaviaFault(400, `Validation failure: ${detail}`);

export const forbidden = (): Refusal => octaviaFault(403, 'Policy does not allow this request to be performed.');

export function balancerOf(part: Part): Part {
  return part.above ? balancerOf(part.above) : part;
}

export function childrenOf({ octavia }: OpenStack, above: Part, sort?: Sort): Part[] {
  return [...octavia.parts.values()].filter((part) => part.above === above && (!sort || part.sort === sort));
}

export const briefly = (parts: Part[]): { id: string }[] => parts.map(({ id }) => ({ id }));
