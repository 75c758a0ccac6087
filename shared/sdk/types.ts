// What the engine and a kind hand to each other.

import type { Host, Json, JsonObject } from '../base/index.ts';

/** Where a resource lives. `cloud` is a name in the operator's configuration; without one, the environment decides. */
export interface Place {
  cloud?: string;
  project: string;
  region: string;
  zone?: string;
  /** For a resource that belongs to a user and not to the project: whose it is. */
  user?: string;
}

/** Proof of ownership. `installation` and `token` are 12 characters of `[a-z0-9]`; the rest is a hint for people. */
export interface Mark {
  installation: string;
  token: string;
  stack?: string;
  resource?: string;
}

export interface Context {
  host: Host;
  /** A client must refuse with `wrong_project` if its credentials lead elsewhere, or a 404 would pass for "gone". */
  place: Place;
  /** What `create` puts on the resource and `find` looks for. */
  mark: Required<Mark>;
  /** The name to use when the spec gives none. */
  defaultName: string;
  /** How many came before this one under the same name in the manifest. */
  generation?: number;
  /** The names of the fields that the instance was last given, even those that are sealed or hold a secret. */
  given: string[];
  /** The record that manages a resource of the same place, unless that is this one. */
  otherOwnerOf(resource: Reference): Promise<Owner | undefined>;
  /** The stack's resources of a kind that a request under way has yet to make or import. It reads the whole stack. */
  awaited(kind: string): Promise<Awaiting[]>;
  /** A UUID for the changing call. It is the same when a call whose outcome is unknown is repeated. */
  requestId: string;
  /** In a changing step: an earlier call has no known outcome, and may still take effect. */
  hasPendingCall?: boolean;
  /**
   * A client awaits this as the last thing before it sends a changing call, and lets its error through. It stores
   * the intent and takes the lease. It throws where nothing may change, as in a plan. The first call may
   * ask for a lease that is `longerMs` longer, as for an upload.
   */
  beforeChange(longerMs?: number): Promise<void>;
  /** Shows a warning in the resource's status. */
  warn(message: string): void;
  /** Fields for the log lines of this step. */
  logFields: JsonObject;
}

export interface Owner {
  stack: string;
  name: string;
  /** False once it is to be deleted or forgotten. */
  isWanted: boolean;
}

export interface Awaiting {
  /** The id that it is to import. */
  import?: string;
  /** Undefined while a part of it is not known. */
  spec?: JsonObject;
}

/**
 * `pending` is any passing or unknown status. `undeletable` is a failed delete that only an operator can clear.
 * `gone` can still be read, but counts as a 404: it is soft-deleted, or now belongs to another project.
 */
export type State = 'pending' | 'ready' | 'failed' | 'deleting' | 'undeletable' | 'gone';

/** A resource as the cloud showed it. The mark is in `mark`, and in neither `fields` nor `outputs`. */
export interface Observed<Raw = unknown> {
  id: string;
  state: State;
  /** The cloud's own word for the state. */
  status: string;
  mark?: Mark;
  /** In the spec's terms. A field that cannot be read back is left out, and is compared with what was last sent. */
  fields: JsonObject;
  /**
   * What references can use. Holds `id`, and never a secret. One that repeats a field bears the field's name, alone or
   * after `all_`, so that the engine can leave it out when that field was given a secret.
   */
  outputs: JsonObject;
  createdAt?: number;
  /** When a passing state will end, if that is known. It is not looked at again before. */
  until?: number;
  /** From then on, an apply replaces it. */
  expiresAt?: number;
  raw: Raw;
}

/** What an import writes in place of an argument that it cannot read, or may not copy. */
export const NOT_IMPORTED = '(not imported)';

export interface Change {
  field: string;
  /** What the cloud has. */
  from: Json | undefined;
  to: Json | undefined;
  /** What Pawl last sent, which tells a key that the user removed from one that the cloud added. */
  previous: Json | undefined;
  /** For a field with `arrange`: its output from when the resource last equalled its spec. */
  lastOutput?: Json;
}

/** A field without a rule is compared by deep equality, and a change to it replaces the resource. */
export interface FieldRule<Raw = unknown> {
  inPlace?: boolean;
  /** For a field of which only some changes can be made in place: whether this is one. */
  inPlaceIf?(change: Change, observed: Observed<Raw>, context: Context): boolean | Promise<boolean>;
  /** Why a change replaces the resource, where the API or Terraform's provider seems to offer an update. */
  whyReplaced?: string;
  /** Whether a plan counts a value that still holds references as a replacement. By default, if its `fixedPart` does. */
  replacesIfUnknown?(
    change: Change,
    observed: Observed<Raw>,
    context: Context,
    spec: JsonObject,
  ): boolean | Promise<boolean>;
  /**
   * The part of a field that cannot follow another resource when that is replaced, such as the disk that a
   * server boots from. This one is then replaced too. `value` may hold references, and the result keeps them.
   */
  fixedPart?(value: Json | undefined, spec: JsonObject): Json | undefined;
  /** For a resource that the store had lost: the manifest's value, corrected by what the cloud shows that it was made from. */
  asMade?(value: Json, observed: Observed<Raw>): Json;
  /** The value to go back to when the field is removed from the spec. Without one, removing it changes nothing. */
  cleared?: Json | ((context: Context, spec: JsonObject) => Json | undefined);
  /** Whether `from` and `to` mean the same. Asked only when they are not deeply equal. May read. */
  same?(change: Change, observed: Observed<Raw>, context: Context, spec?: JsonObject): boolean | Promise<boolean>;
  /** `same` is asked even when they are deeply equal, as it also matters who put the value there. */
  asksAlways?: boolean;
  /** For a list that others add to as well: until a change is complete, `previous` has its new entries too. */
  merges?: boolean;
  /** Once a change is sent, and until it is complete, `previous` is null for these fields. */
  supersedes?: string[];
  /** The `from` of a difference, where the cloud also shows what is others' and that takes a read to tell. */
  held?(change: Change, observed: Observed<Raw>, context: Context, spec: JsonObject): Promise<Json>;
  /**
   * For a list that the cloud shows in its own order: the outputs that follow the spec's. What a change has yet to
   * decide is undefined, or null in a list. In a plan, `to` may hold references.
   */
  arrange?(change: Change, observed: Observed<Raw>, context: Context): Promise<JsonObject>;
  /** Whether it still holds a stand-in that `create` put there. It is then cleared, if the spec leaves it out. */
  isStandIn?(observed: Observed<Raw>, context: Context): boolean;
  /** Why this change can be made neither in place nor by replacement, if so. */
  refuse?(
    change: Change,
    observed: Observed<Raw>,
    spec: JsonObject,
    context: Context,
  ): string | undefined | Promise<string | undefined>;
}

/** The answer to a changing call. An `operation` is given to `Kind.operation` until it is done. */
export interface Sent {
  operation?: string;
}

export interface Reference {
  kind: string;
  id: string;
}

export interface Holder {
  /** For people, such as "server 1f0c…". */
  name: string;
  /** The attachment as a resource of its own, so that the engine can see whether a stack manages it. */
  link?: Reference;
  /** A link that may have joined the two. If a stack manages that, it counts in place of `link`. */
  through?: Reference;
  /** It is letting go already, or cannot yet: wait, and send nothing. */
  busy?: boolean;
  /** Why it can never be released, as for a root disk. */
  fixed?: string;
  /** The holder itself, if it shares the resource by design. While it stays, another holder does not take that along. */
  sharer?: Reference;
  /** Only a record of it is left, as of a server that is gone, so releasing it disturbs nobody. */
  leftover?: boolean;
  /** Makes one changing call. */
  release(context: Context): Promise<Sent>;
}

/** Something for whose sake the cloud refuses a delete, and which Pawl does not remove to make way. */
export interface Blocker {
  /** For people, such as "port 1f0c… of server 9a2e…". */
  name: string;
  /** It is out of the way once any of these is deleted or changed: the port itself, say, or its server. */
  resources: Reference[];
  /**
   * The exception, for what can move on only after this delete: how to cut it off from `from` early, if the stack is
   * deleting that anyway. With `deletes`, that is the end of the first of `resources`.
   */
  cutOff?: { from: Reference; deletes?: boolean; send(context: Context): Promise<Sent> };
}

export interface Page<Raw = unknown> {
  items: Observed<Raw>[];
  next?: string;
}

export interface PlannedResource<Spec> {
  resource: string;
  /** Fields that wait for another resource are missing. */
  spec: Partial<Spec>;
  /** What is there now, when the resource is to be updated or replaced. */
  observed?: Observed;
  /** The fields that are known to differ from `observed`. */
  changed?: string[];
  /** The old one may go first, so all that the spec names must exist, even what it was made from. */
  replaces?: boolean;
}

export interface Timeouts {
  create?: number;
  update?: number;
  delete?: number;
}
