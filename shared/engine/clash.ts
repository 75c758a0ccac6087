import { ownerOf } from './claims.ts';
import { managedKind } from './context.ts';
import type { Context, Reference } from './kind.ts';
import type { Runtime } from './ports.ts';
import { Failure, type FailureDetails } from './problem.ts';
import { isWorking, type ResourceRecord } from './records.ts';
import { resources } from './tables.ts';

/** The cloud refused a call because another resource has the address or the place that it asked for. */
export class Clash extends Failure {
  readonly rival: Reference;

  constructor(rival: Reference, message: string, details?: FailureDetails) {
    super('already_exists', message, details);
    this.rival = rival;
  }
}

/** A clash is final, unless a stack is at work on the rival, as when a resource is renamed, or it has just gone. */
export async function weigh(
  runtime: Runtime,
  record: ResourceRecord,
  context: Context,
  clash: Clash,
): Promise<Failure> {
  const { rival, problem } = clash;
  const findOwner = (): Promise<ResourceRecord | undefined> => ownerOf(runtime, { ...rival, place: context.place });
  const known = await findOwner();
  const mayBeLost = !known && (await isNeighbourSearching(runtime, record, rival));
  // Asked again after the scan, as a find turns an attempt into a claim.
  const owner = known ?? (await findOwner());
  if (owner?.stack === record.stack && owner.goal.slot === record.goal.slot) return clash;
  const isAtWork = owner ? isWorking(owner) : mayBeLost;
  const mayPass = isAtWork || !(await managedKind(runtime, rival.kind).read(context, rival.id));
  return mayPass ? new Failure('busy', problem.message, { handling: 'retry', requestId: problem.request_id }) : clash;
}

/** What a neighbour's lost create made has no claim until it is found, unless its id could be told beforehand. */
async function isNeighbourSearching(
  runtime: Runtime,
  { stack, goal }: ResourceRecord,
  rival: Reference,
): Promise<boolean> {
  if (managedKind(runtime, rival.kind).idOf) return false;
  for await (const { id, value } of resources(runtime, stack).scan()) {
    if (id !== goal.slot && value.attempts.some(({ kind, settled }) => kind === rival.kind && !settled)) return true;
  }
  return false;
}
