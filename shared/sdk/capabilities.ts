// What a kind may add to the core in kind.ts. Every member is optional.

import type { Json, JsonObject, ProviderError } from '../base/index.ts';
import type { PreflightProblem } from './preflight.ts';
import type {
  Blocker,
  Change,
  Context,
  Holder,
  Mark,
  Observed,
  Page,
  Place,
  PlannedResource,
  Reference,
  Sent,
  Timeouts,
} from './types.ts';

/** Values that Pawl makes for a resource, and that no cloud could give back. */
export interface Generation<Spec> {
  /**
   * Makes them, and calls no cloud. They are stored with the pending create, before the call, and are outputs from then
   * on. `create`, `find`, `idOf` and `isRemade` get them as further fields of the spec.
   */
  generate?(context: Context, spec: Spec): JsonObject | Promise<JsonObject>;
  /** Outputs that the cloud hands out once the resource is ready, and does not keep, such as a client certificate. */
  issued?: {
    names(spec: Partial<Spec>): string[];
    /** It may be asked twice, and only one answer is kept, so it must leave nothing behind in the cloud. */
    request(context: Context, id: string): Promise<JsonObject>;
  };
  /** It is in no cloud. What `generate` gives is all its outputs, and its record is all there is of it. */
  builtin?: Builtin<Spec>;
}

export interface Builtin<Spec> {
  /** It stands for a file on the user's machine. The command that writes the file gives it its outputs. */
  isLocal?: boolean;
  /** With `isLocal`: the fields that name a sensitive file to copy, so that its checksums are sensitive too. */
  sensitiveSources?: string[];
  /** The outputs that differ once the fields that change in place are as in `spec`. `outputs` lacks the sealed ones. */
  update?(spec: Spec, outputs: JsonObject): JsonObject;
  /** The outputs of the one that an id stands for, where it can be imported. Throws if the id or the spec does not fit. */
  fromId?(id: string, spec: Partial<Spec>): JsonObject | Promise<JsonObject>;
  /** Where that id is a secret: the output that it is. An import then has it sealed, as all of its `generated`. */
  secretId?: string;
  /** How many milliseconds its create or its delete takes. */
  delay?(activity: 'create' | 'delete', spec: Partial<Spec>): number;
  /** From then on, an apply replaces it. */
  expiresAt?(outputs: JsonObject, spec: Partial<Spec>): number | undefined;
}

export type Disruption = 'restart' | 'rebuild';

/** A kind that can change in place. */
export interface Updates<Spec, Raw> {
  /** Makes as many of `changes` as one call can, and names them. It is called again for the rest. Keeps the mark. */
  update?(
    context: Context,
    observed: Observed<Raw>,
    changes: Change[],
    spec: Spec,
  ): Promise<Sent & { changed: string[] }>;
  /** An update makes it anew if it is gone. So it counts as deleted only once no such call can still land. */
  upserts?: boolean;
  /**
   * What making `changes` in place does to whatever runs on it, if anything. A `rebuild` also loses its root disk, and
   * is the one change that a failed resource is given.
   */
  disruption?(observed: Observed<Raw>, changes: Change[]): Disruption | undefined;
  /** Whether a rebuild that began after `time` has given it a new root disk. */
  isRebuiltSince?(context: Context, observed: Observed<Raw>, time: number): Promise<boolean>;
  /** What it still waits for, though it has its spec and would take another, as a group does while it rolls. */
  settling?(context: Context, observed: Observed<Raw>, spec: Spec): Promise<string | undefined>;
  /** Puts the mark on an imported resource, or takes it off a forgotten one. */
  setMark?(context: Context, observed: Observed<Raw>, mark: Required<Mark> | undefined): Promise<Sent>;
}

/** How an instance is replaced. By default it is deleted first, and so is whatever cannot follow it. */
export interface Replacement<Spec, Raw> {
  /** A replacement is made before the old one is deleted. */
  createFirst?: boolean;
  /** With `createFirst`: whether this successor needs something that the old one has, so that the old one goes first. */
  conflicts?(observed: Observed<Raw>, spec: Spec): boolean;
  /** Where a name must be unique: whether a successor that differs in these fields has room beside the old one. */
  coexists?(changed: string[], spec: JsonObject): boolean;
  /** It stays while something that it refers to is replaced, whichever field refers to it. */
  outlastsDependencies?: boolean;
  /** Why no successor can be made, as when an import could not read an argument. `spec` may hold references. */
  whyNotReplaced?(spec: JsonObject, applied: JsonObject): string | undefined;
}

/** What a monitor says of one member of a pool. */
export interface Health {
  /** `unknown` until it has been checked. */
  state: 'healthy' | 'failing' | 'unknown';
  /** For people, with the cloud's own word. */
  detail: string;
  /** For how long one that has died may still pass for healthy. */
  lagMs: number;
}

/** How the instances of a block are changed one at a time. A kind with no `role` takes nothing down, and never waits. */
export interface Rolling<Raw> {
  /** Something runs on a `node`, such as a server. A `part`, such as a port or an attachment, serves one node. */
  role?: 'node' | 'part';
  /** Nothing runs on it at present, so it needs no turn. */
  isStopped?(observed: Observed<Raw>): boolean;
  /** By which a pool may list a node. */
  addresses?(observed: Observed<Raw>): string[];
  /** For each pool member that it stands for and a monitor checks. With `addresses`, only for those that have one. */
  health?(context: Context, id: string, addresses?: string[]): Promise<Health[]>;
}

/** When calls are made, and how they are waited for. */
export interface Scheduling<Spec, Raw> {
  /**
   * Changes with the same parent take turns. May read. A create has no `id` yet. Text over 1 KB in `spec` is missing
   * here and in `find`.
   */
  parent?(spec: Partial<Spec>, context: Context, id?: string): string | undefined | Promise<string | undefined>;
  /** Whether a change that is still under way has come far enough for the parent's next to start. */
  freesParent?(observed: Observed<Raw>): boolean;
  /** It waits for the stack's one resource of `kind` with each of `values` in `field`. `spec` may hold references. */
  follows?(spec: JsonObject): { kind: string; field: string; values: (Json | undefined)[] } | undefined;
  /** Milliseconds until it is `stuck`, where the engine's default is too short. */
  timeouts?: Timeouts;
  /** Whether it is done, or the failure that it ended in. One that has expired is done. Throws if it cannot tell. */
  operation?(context: Context, operation: string): Promise<boolean | ProviderError>;
  /** The cloud's reason for a failed or gone state, or for a change that did not take. */
  explain?(context: Context, observed: Observed<Raw>): Promise<string | undefined>;
  /** Reads several of `context.mark.stack` in few calls, and may give more. Whatever it leaves out is read singly. */
  readMany?(context: Context, ids: string[]): Promise<Observed<Raw>[]>;
}

/** What holds a resource, blocks its delete or goes with it. */
export interface Teardown<Spec, Raw> {
  /** The cloud takes a delete in any state. */
  deletesWhilePending?: boolean;
  /** For a setting that is always there: whether it is as `delete` leaves it. `create` overwrites such a setting. */
  isReset?(observed: Observed<Raw>, spec: Partial<Spec>): boolean;
  /** Throws if these credentials would get a 404 even if it were there. `known` has its last spec and outputs. */
  checkAbsence?(context: Context, known: JsonObject): Promise<void>;
  /** It only joins other resources, and goes when one of them is detached or deleted by name. */
  link?: boolean;
  /** Outputs that a link changes. They are read again when a link to this resource comes or goes. */
  linkedOutputs?: string[];
  /** Whatever holds it, by the word of either side. `known` are the names of the holders last time. */
  holders?(context: Context, observed: Observed<Raw>, known: string[]): Promise<Holder[]>;
  /** What stands in the way of its delete, besides its holders. Only a plan asks. */
  blockers?(context: Context, observed: Observed<Raw>, spec: Partial<Spec>): Promise<Blocker[]>;
  /** What the cloud deletes along with it. A plan shows them. The engine checks their claims, and sees that they go. */
  takesWith?(context: Context, observed: Observed<Raw>, spec: Partial<Spec>): Promise<Reference[]>;
  /**
   * What it takes along is members of its own making, which come and go as it scales. A plan names those of the
   * moment, and only the cloud deletes them.
   */
  hasMembers?: boolean;
  /** Stops the cloud from taking `other` along, for a failed create or a duplicate whose stack keeps that. Undefined if it cannot. */
  retain?(observed: Observed<Raw>, other: Reference): ((context: Context) => Promise<Sent>) | undefined;
  /** While it cannot be deleted by itself: the resources whose delete would take it along. Those then go first. */
  goesWith?(context: Context, observed: Observed<Raw>): Promise<Reference[]>;
}

/** What a plan can tell before any change. */
export interface Planning<Spec, Raw> {
  /** Failures that can be told in advance for these creates and changes: a quota, or a name that means nothing. */
  preflight?(context: Context, planned: PlannedResource<Spec>[]): Promise<PreflightProblem[]>;
  /** The outputs that a spec decides before the create. By default, its name and each output that is also a field. */
  knownOutputs?(context: Context, spec: Partial<Spec>): JsonObject;
  /** The arguments, of any of its cloud's kinds, that can name it by anything but a UUID, such as `boot_disk.source`. */
  namedBy?: string[];
  /** Another field whose value names it at present, as an image's `family` does while it is the newest. */
  alias?(context: Context, observed: Observed<Raw>): Promise<string | undefined>;
}

/** How a resource that exists is recognised and taken on, after a lost store or by an import. */
export interface Adoption<Spec, Raw> {
  /**
   * An id says where the resource lives, and names nothing of another kind. It has one claim from any place, and a
   * move shows as a difference in a field.
   */
  absoluteIds?: boolean;
  /** Where a successor belongs, going by the id. What was imported or taken back need not be in its `place`. */
  placeIn?(id: string, place: Place): Place;
  /** The id that a create would give, where the spec decides it. It is claimed before the call. */
  idOf?(context: Context, spec: Spec): string;
  /** The same where it takes a read, or only some specs decide it. */
  readIdOf?(context: Context, spec: Spec): Promise<string | undefined>;
  /** Where the id is a name and there is no mark: whether this was made anew since `known`, the last spec and outputs. */
  isRemade?(observed: Observed<Raw>, known: JsonObject): boolean;
  /** What any installation has marked for `context.mark.stack`, and maybe more. Without it, `list` is read whole. */
  listStack?(context: Context, project?: string): Promise<Observed<Raw>[]>;
  /** The project that will own it, where an administrator can name another than the place's. It goes to `listStack`. */
  projectOf?(context: Context, spec: Partial<Spec>): string;
  /** For a kind with no lasting mark, whose names may repeat: what a create with this spec may have left, going by its name. */
  namesakes?(context: Context, spec: Partial<Spec>): Promise<Observed<Raw>[]>;
  /**
   * The resources that it is a mere part of, such as a rule's group or the two ends of an attachment. If the stack
   * manages them all, what a create finds in its place, with the id `found`, is the stack's too, and is taken over.
   */
  partOf?(context: Context, spec: Spec, found: string): Reference[];
  /** A spec that describes an existing resource, for `import`. By default, its fields that are not empty. */
  specOf?(observed: Observed<Raw>): JsonObject;
}

/** What a schedule of snapshots needs. The snapshots' kind must have `listStack` and `setMark`. */
export interface Snapshots {
  kind: string;
  /** The snapshot's field that holds the id of what it was taken of. */
  sourceField: string;
  /** The field of keys and values in which a Terraform folder gives the schedule. */
  mapField: string;
  /** The shortest period. */
  shortestMs: number;
  /** `name` may be of any length, and hold letters, digits, `_` and `-`. */
  specFor(source: Observed, name: string): JsonObject;
  /** Where several kinds have snapshots of one kind: whether an id in `sourceField` is of this one. */
  isOwnId?(id: string): boolean;
  /** By a snapshot's id, something that was made from it and may still need it. */
  users?(context: Context): Promise<Map<string, string>>;
  /** For each field that snapshots may keep from changing: what a plan says of that. */
  hinders?: Record<string, string>;
}

/** What a sweep needs. */
export interface Cleanup<Raw> {
  /** One page of everything in the project, for cleanup. */
  list?(context: Context, cursor?: string): Promise<Page<Raw>>;
  /** Every status that the cloud defines for it, so that a cleanup policy cannot name another. */
  statuses?: readonly string[];
  /** The storage that deleting it frees, for cleanup. */
  gigabytes?(observed: Observed<Raw>): number;
  /** A resource that keeps its data after it is deleted, for a cleanup policy with `snapshot`. */
  snapshotOf?(observed: Observed<Raw>): { kind: string; spec: JsonObject };
  /** With `snapshotOf`: text that changes whenever its data may have, as with an attachment. */
  touched?(observed: Observed<Raw>): string | undefined;
}
