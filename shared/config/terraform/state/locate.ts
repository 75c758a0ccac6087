import { digest, type JsonObject, mapSome } from '../../../base/index.ts';
import { ownerOf, type Repeat, type Runtime } from '../../../engine/index.ts';
import { filled } from '../../../providers/openstack/kinds/support/rules.ts';
import { ifManaged } from '../../../sdk/index.ts';
import { builtinKindOf } from './generated.ts';
import { asReason, look, portsIn, showPlace, whyNotNow } from './look.ts';
import { type Entry, textOf } from './read.ts';
import { counterpartOf, whyNoCounterpart } from './types.ts';

export interface Sought {
  entry: Entry;
  cloud?: string;
}

export interface Present {
  kind: string;
  id: string;
  /** What it is now, in clear. */
  spec: JsonObject;
  /** The fields that the cloud shows. */
  shown: string[];
}

/** `missing` is where it was looked for, and `reason` why it cannot be adopted. */
export type Located = Present | { missing: string } | { reason: string };

/** Reads each entry from its cloud, for an import into `stack`. It changes nothing. */
export function locate(runtime: Runtime, stack: string, sought: Sought[], repeat: Repeat): Promise<Located[]> {
  const ports = portsIn(sought.map(({ entry }) => entry));
  return mapSome(sought, (it) => repeat(() => locateOne(runtime, stack, it, ports)).catch(asReason));
}

async function locateOne(
  runtime: Runtime,
  stack: string,
  { entry, cloud }: Sought,
  ports: Set<string>,
): Promise<Located> {
  const builtin = builtinKindOf(entry);
  // Its own id may be a secret, or the same as another's.
  if (builtin) return { kind: builtin.name, id: digest(entry.address), spec: {}, shown: [] };
  const counterpart = counterpartOf(entry);
  const kind = ifManaged(runtime.kinds.get(counterpart?.kind ?? ''));
  if (!counterpart || !kind) return { reason: whyNoCounterpart(entry) };
  if (!textOf(entry, 'id')) return { reason: 'The state has no id for it' };
  const { place, observed } = await look(runtime, kind, counterpart, entry, { cloud });
  if (!observed) {
    // A cloud answers for another project's resource as it does for one that is gone.
    const project = textOf(entry, 'tenant_id');
    return project && project !== place.project
      ? { reason: `It is in project ${project}, and the credentials are for ${place.project}` }
      : { missing: showPlace(kind, place) };
  }
  const owner = await ownerOf(runtime, { kind: kind.name, id: observed.id, place });
  if (owner && owner.stack !== stack)
    return { reason: `It is managed by stack ${owner.stack}, as ${owner.desired.name}` };
  const reason = owner?.current ? undefined : whyNotNow(counterpart, observed);
  if (reason) return { reason };
  const described = kind.specOf?.(observed) ?? filled(observed.fields);
  const spec = counterpart.adjust?.(described, observed, entry, ports) ?? described;
  const shown = Object.keys(observed.fields).filter((field) => observed.fields[field] !== undefined);
  return { kind: kind.name, id: observed.id, spec, shown };
}
