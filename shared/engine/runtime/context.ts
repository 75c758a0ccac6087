import { type JsonObject, ProviderError } from '../../base/index.ts';
import { type Context, ifManaged, isManaged, type Kind, type Managed, type Place } from '../../sdk/index.ts';
import type { Runtime } from '../model/ports.ts';
import { awaitedIn, givenIn, otherOwnerOf } from '../resource/others.ts';

interface Subject {
  installation: string;
  stack: string;
  logicalId: string;
  generation: number;
}

export interface Target {
  kind: string;
  place: Place;
  token: string;
  /** Where it is not the record's, as for a create that was lost some generations ago. */
  generation?: number;
  applied?: JsonObject;
}

export function kindNamed({ kinds }: Runtime, name: string): Kind {
  const kind = kinds.get(name);
  if (!kind) throw new ProviderError('unsupported', `This Pawl has no kind "${name}"`);
  return kind;
}

export function managedKind(runtime: Runtime, name: string): Managed {
  const kind = kindNamed(runtime, name);
  if (!isManaged(kind)) throw new ProviderError('unsupported', `${name} can only be looked up`);
  return kind;
}

/** A context that can only read. */
export function readingContext(runtime: Runtime, subject: Subject, target: Target): Context {
  const { installation, stack, logicalId } = subject;
  const { kind, place, token, generation = subject.generation } = target;
  // Two generations exist side by side only when the new one comes first.
  const suffix = generation > 0 && ifManaged(runtime.kinds.get(kind))?.createFirst ? `-g${generation}` : '';
  return {
    host: runtime,
    place,
    mark: { installation, token, stack, resource: logicalId },
    defaultName: `${stack}-${logicalId}`.replace(/[^\w-]+/g, '-').replace(/-$/, '') + suffix,
    generation,
    given: givenIn(target.applied),
    otherOwnerOf: (resource) => otherOwnerOf(runtime, subject, { ...resource, place }),
    awaited: (name) => awaitedIn(runtime, stack, name),
    requestId: '',
    beforeChange: () => Promise.reject(new Error(`${kind} tried to change the cloud while reading`)),
    warn: () => {},
    logFields: { stack, resource: logicalId },
  };
}
