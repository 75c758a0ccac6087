import { instancesOf, type ResourceRecord } from '../../../shared/engine/model/records.ts';

/** Which request each changing call is made for. The cloud cannot tell that, so it is read as each lease is stored. */
export class Ledger {
  readonly #leases = new Map<string, { id: string; request: string }>();
  readonly #deleters = new Map<string, { token: string; request: string; wasConverged: boolean }>();
  /** The ids that `createFirst` has deposed, which stay beside their successors for a while. */
  readonly predecessors = new Set<string>();

  note(body: string) {
    if (!body.includes('"lease":')) return;
    const record: ResourceRecord = JSON.parse(body).value;
    const { stack, desired, lease } = record;
    const key = `${stack}/${desired.logicalId}`;
    for (const { id, deposedBy } of record.deposed) if (deposedBy) this.predecessors.add(id);
    // A new desired state may be written beside a lease that was taken for the last one.
    if (!lease || this.#leases.get(key)?.id === lease.id) return;
    const request = desired.origin.id;
    this.#leases.set(key, { id: lease.id, request });
    for (const { id, token, deleteSent, reached } of instancesOf(record)) {
      if (!deleteSent) this.#deleters.delete(id);
      else if (this.#deleters.get(id)?.token !== token)
        this.#deleters.set(id, { token, request, wasConverged: reached === 'converged' });
    }
  }

  /** The request for which a record, given as `stack/logicalId`, last took a lease. */
  requestOf(record: string) {
    return this.#leases.get(record)?.request;
  }

  /** The request for which the delete of a cloud id was first sent. */
  deleterOf(id: string) {
    return this.#deleters.get(id);
  }
}
