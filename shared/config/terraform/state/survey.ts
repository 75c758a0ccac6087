import { type JsonObject, LIMITS, mapSome, refuse } from '../../../base/index.ts';
import { type DesiredState, ownerOf, type Repeat, type Runtime } from '../../../engine/index.ts';
import { filled } from '../../../providers/openstack/kinds/support/rules.ts';
import { isManaged, type Observed, type Place } from '../../../sdk/index.ts';
import { asReason, look, portsIn, showPlace, whyNotNow } from './look.ts';
import { namesFor } from './names.ts';
import { type Entry, textOf } from './read.ts';
import { screen, secretsIn, withCopiesMarked } from './secrets.ts';
import { counterpartOf, whyNoCounterpart, withDependenciesOfParts, withoutApiAddress } from './types.ts';

/** The stack that is imported into, and where to look for what the state does not place. */
export interface Destination {
  stack: string;
  cloud?: string;
  region?: string;
  /** What the stack has already. */
  desiredStates: DesiredState[];
}

/** A resource of the state, as the cloud has it now. */
export interface Found {
  entry: Entry;
  name: string;
  kind: string;
  place: Place;
  observed: Observed;
  spec: JsonObject;
  /** Arguments that are secret, and so are not in the spec. */
  withheld: string[];
  /** If the stack has it already. */
  desired?: DesiredState;
}

export interface LeftOut {
  address: string;
  reason: string;
}

/** What one resource needs to know of the rest of the state. */
interface Whole {
  ports: Set<string>;
  secrets: string[];
}

type Finding = Omit<Found, 'name'> | { reason: string };

const NOT_IMPORTED: Partial<Record<Entry['standing'], string>> = {
  data: 'It is a data source. What others took from it is written into their specs',
  tainted: 'It is tainted, so Terraform means to replace it. To keep it, run "terraform untaint"',
  deposed: 'This is a deposed object, which Terraform has replaced and has yet to delete',
};

/** Reads each of the state's resources from its cloud. It changes nothing. */
export async function survey(
  runtime: Runtime,
  written: Entry[],
  destination: Destination,
  repeat: Repeat,
): Promise<{ found: Found[]; leftOut: LeftOut[] }> {
  const entries = written.map(withoutApiAddress);
  const known = entries.filter((entry) => entry.standing === 'managed' && counterpartOf(entry));
  if (known.length > LIMITS.resourcesInStack) {
    refuse(
      'too_large',
      `The state has ${known.length} resources, and a stack holds at most ${LIMITS.resourcesInStack}`,
    );
  }
  const whole = { ports: portsIn(known), secrets: secretsIn(entries) };
  const findings = await mapSome(withDependenciesOfParts(entries), async (entry) => ({
    address: entry.address,
    ...(await repeat(() => examine(runtime, entry, destination, whole)).catch(asReason)),
  }));

  const firsts = new Map<string, Omit<Found, 'name'>>();
  const leftOut: LeftOut[] = [];
  for (const { address, ...finding } of findings) {
    if ('reason' in finding) {
      leftOut.push({ address, reason: finding.reason });
      continue;
    }
    const key = JSON.stringify([finding.kind, finding.observed.id, finding.place.region]);
    const first = firsts.get(key);
    if (first) leftOut.push({ address, reason: `It is the same resource as ${first.entry.address}` });
    else firsts.set(key, finding);
  }
  const all = [...firsts.values()];
  const fresh = all.filter(({ desired }) => !desired);
  const taken = destination.desiredStates.map(({ name }) => name);
  const names = new Map(namesFor(fresh, taken).map((name, index) => [fresh[index], name]));
  return { found: all.map((it) => ({ ...it, name: it.desired?.name ?? names.get(it) ?? '' })), leftOut };
}

async function examine(
  runtime: Runtime,
  entry: Entry,
  destination: Destination,
  { ports, secrets }: Whole,
): Promise<Finding> {
  const counterpart = counterpartOf(entry);
  const kind = runtime.kinds.get(counterpart?.kind ?? '');
  const reason = NOT_IMPORTED[entry.standing] ?? counterpart?.folded;
  if (reason || !counterpart || !kind || !isManaged(kind)) return { reason: reason ?? whyNoCounterpart(entry) };
  if (!textOf(entry, 'id')) return { reason: 'The state has no id for it' };

  const isGoogle = kind.name.startsWith('google.');
  const { place, observed } = await look(runtime, kind, counterpart, entry, destination);
  if (!observed) return { reason: `It was not found in ${showPlace(kind, place)}` };

  const owner = await ownerOf(runtime, { kind: kind.name, id: observed.id, place });
  if (owner && owner.stack !== destination.stack) {
    return { reason: `It is managed by stack ${owner.stack}, as ${owner.desired.name}` };
  }
  const isMeant = (desired: DesiredState): boolean =>
    owner
      ? desired.logicalId === owner.desired.logicalId
      : desired.kind === kind.name &&
        desired.import === observed.id &&
        (isGoogle || (desired.spec.region ?? place.region) === place.region);
  const desired = destination.desiredStates.find(isMeant);
  const found = { entry, kind: kind.name, place, observed, desired };
  // Once it is adopted, its spec is the user's.
  if (desired && owner?.current) return { ...found, spec: desired.spec, withheld: [] };
  const unready = whyNotNow(counterpart, observed);
  if (unready) return { reason: unready };

  const described = kind.specOf?.(observed) ?? filled(observed.fields);
  const spec = { ...(!isGoogle && { region: place.region }), ...described };
  const marked = withCopiesMarked(entry, { ...observed.outputs, ...described }, secrets);
  const adjusted = counterpart.adjust?.(spec, observed, entry, ports) ?? spec;
  const screened = screen(marked, adjusted, observed.outputs, runtime.env);
  if ('reason' in screened) return screened;
  const { withheld } = screened;
  return { ...found, withheld, spec: { ...screened.spec, ...counterpart.standIns?.(withheld, screened.spec) } };
}
