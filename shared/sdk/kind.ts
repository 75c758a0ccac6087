import type * as z from 'zod';
import type { Host, JsonObject } from '../base/index.ts';
import type {
  Adoption,
  Cleanup,
  Generation,
  Planning,
  Replacement,
  Rolling,
  Scheduling,
  Snapshots,
  Teardown,
  Updates,
} from './capabilities.ts';
import type { Context, FieldRule, Observed, Place, Sent } from './types.ts';

/** What every kind has. A kind that can only be looked up has nothing more. */
export interface Findable<Raw = unknown> {
  /** Such as `cloud.thing`. */
  name: string;
  /** A sentence or two for the reference page. */
  description: string;
  /** Each output with its meaning. */
  outputs: Record<string, string>;
  /** The outputs that are always sealed. */
  sensitiveOutputs?: string[];
  /** For an output that is computed from fields: those fields. It is sensitive or hidden whenever one of them is. */
  madeFrom?: Record<string, string[]>;
  /** Logs in and says where a spec belongs. What neither `cloud` nor the spec names is taken from `previous`. */
  locate(host: Host, cloud: string | undefined, spec: JsonObject, previous?: Place): Promise<Place>;
  lookup?: {
    schema: z.ZodType<JsonObject>;
    /** Filters that users may know and this lookup does not take, each with what to use. */
    removed?: Record<string, string>;
    /** Its one result follows from its filters alone, so it may be read at any time and for anybody. */
    isPure?: boolean;
    /** Every match. The filters are checked on each result, as a cloud may ignore them. */
    find(context: Context, filters: JsonObject): Promise<Observed<Raw>[]>;
    /** Chooses among the matches that the asker may see, as `most_recent` does. */
    choose?(matches: Observed[], filters: JsonObject): Observed[];
  };
}

/**
 * A kind describes cloud calls; the engine owns the lifecycle. No method sleeps or loops on a status. `create`,
 * `update`, `setMark` and `delete` may read first, then make exactly one changing call, and do nothing after it that
 * can fail. Failures are thrown as `ProviderError`.
 */
export interface Managed<Spec = JsonObject, Raw = unknown>
  extends Findable<Raw>,
    Generation<Spec>,
    Updates<Spec, Raw>,
    Replacement<Spec, Raw>,
    Rolling<Raw>,
    Scheduling<Spec, Raw>,
    Teardown<Spec, Raw>,
    Planning<Spec, Raw>,
    Adoption<Spec, Raw>,
    Cleanup<Raw> {
  /** Strict, with no defaults: a field that is left out belongs to the cloud. Parsing its own output changes nothing. */
  schema: z.ZodType<Spec>;
  fields: Record<string, FieldRule<Raw>>;
  /** Arguments that users may know and this kind does not take, each with what to use. */
  removed?: Record<string, string>;
  /**
   * How a resource is known to be ours.
   * - `token`: the cloud picks an id that is never used again, and the create call carries the mark.
   * - `name`: the id is a name that someone else could take, and the create call carries the mark.
   * - `key`: there is no place for a mark. It is ours if it was absent before we created it.
   */
  identity: 'token' | 'name' | 'key';
  /** Deleting or replacing it needs `allow_delete`. */
  holdsData?: boolean;
  /** It takes a schedule of snapshots. */
  snapshots?: Snapshots;
  /** Whatever the call cannot set shows as a difference afterwards, and `update` sets it. */
  create(context: Context, spec: Spec): Promise<Sent & { id: string }>;
  /** Candidates for what `create` made, by `context.mark.token` or natural key. The engine checks the marks. */
  find(context: Context, spec: Partial<Spec>): Promise<Observed<Raw>[]>;
  /** Undefined only for a 404 of the resource itself. */
  read(context: Context, id: string): Promise<Observed<Raw> | undefined>;
  /** A 404 is success. */
  delete(context: Context, observed: Observed<Raw>, spec: Partial<Spec>): Promise<Sent>;
  /** What a client needs to use the resource itself, or undefined if it is gone. A secret: the engine never asks. */
  access?(context: Context, id: string): Promise<JsonObject | undefined>;
}

export type Kind = Findable | Managed;

/** The lookup of another stack's outputs, which the engine answers from the store. */
export const STACK_KIND = 'pawl.stack';

export function isManaged(kind: Kind): kind is Managed {
  return 'create' in kind;
}

/** For asking about a trait of a kind that may be unknown, or only a lookup. */
export function ifManaged(kind: Kind | undefined): Managed | undefined {
  return kind && isManaged(kind) ? kind : undefined;
}

/** Checks a kind against its own types, and hands it to an engine that knows none of them. */
export function defineKind<Spec, Raw>(kind: Managed<Spec, Raw>): Managed {
  return kind as unknown as Managed;
}
