import type { Json, JsonObject } from '../../base/index.ts';
import type { Place, Timeouts } from '../../sdk/index.ts';

/** One resource as asked for: `count`, `for_each` and variables are expanded, and references are expressions. */
export interface DesiredResource {
  /** Such as `box` or `data[logs]`, or an address of Terraform's, such as `module.a["x"].TYPE.NAME[0]`. */
  name: string;
  kind: string;
  cloud?: string;
  /** The arguments or, for a lookup, the filters. */
  spec: JsonObject;
  lookup?: 'one' | 'all';
  /** The names of the resources that it refers to or `depends_on`. */
  dependencies: string[];
  /** Left out, it stays as it was. */
  protect?: boolean;
  timeouts?: Timeouts;
  /** A snapshot is made in each period, and the newest `keep` good ones are kept. */
  snapshots?: { everyMs: number; keep: number };
  rollout?: { batch: Batch };
  import?: string;
  /** With `import`: outputs that were generated for it elsewhere, as a Terraform state has them. They may be sealed. */
  generated?: JsonObject;
  movedFrom?: string;
  /** Exact names that it may have had, from `moved` blocks. It takes over the first that the stack has. */
  renames?: string[];
  ignoreChanges?: string[];
  /** Parts of fields, such as `['metadata', 'owner']`, that stay as the cloud has them. */
  ignoreParts?: (string | number)[][];
  /** Its successor is made before it is deleted, whatever its kind does by default. */
  createFirst?: boolean;
  /**
   * It is replaced when one of these changes: an output or, with no path, anything about that resource. Each is among
   * its dependencies.
   */
  replaceTriggers?: { resource: string; path?: (string | number)[] }[];
  /** Checked before it is made, changed or looked up. */
  preconditions?: Condition[];
  /** Checked before any dependent may use it. They may refer to its own outputs, by its name. */
  postconditions?: Condition[];
  /** A lookup that only checks need. If it fails, that is a warning. */
  optional?: boolean;
  local?: LocalSteps;
}

/** How many instances of one block may be down at once. */
export type Batch = number | 'all';

/** That a resource has steps on the machine that applies it. What they are, only that machine's configuration says. */
export type LocalSteps = {
  /** After it is made, and before it is deleted. */
  create?: boolean;
  destroy?: boolean;
  /** It has provisioners that were to run after it is made, and that are skipped. */
  skipped?: boolean;
  /** The token of the instance whose file is missing or has changed. */
  lost?: string;
};

/** Both values may hold expressions. */
export interface Condition {
  holds: Json;
  message: Json;
  /** Where it is written, as `file:line:column`. */
  at?: string;
}

export interface Manifest {
  stack: string;
  cloud?: string;
  ttlMs?: number;
  /** What a sweep does when the cloud differs. Left out, it does not look. */
  drift?: 'report' | 'mend';
  resources: DesiredResource[];
  /** Values may hold expressions. */
  outputs: JsonObject;
  /** Checked once every resource is ready. One that does not hold fails the stack. */
  conditions?: Condition[];
  /** The same, but one that does not hold is only a warning. */
  checks?: Condition[];
  /** The blocks that wait for a later round. While there is one, no resource is deleted for being left out. */
  deferred?: string[];
  /** Resources and modules, as addresses with no keys, that are forgotten and not deleted if they are left out. */
  forget?: string[];
}

export type Named = { stack: string; name: string };
/** `order` names the sweep's order that must still stand when the delete is sent. */
export type ById = { kind: string; id: string; cloud?: string; region?: string; order?: string };

/** What the sender's settings made of each cloud and secret that a request names. The keys are those of `binding.ts`. */
export interface Binding {
  places?: Record<string, Place>;
  /** A fingerprint of each secret's value. */
  secrets?: Record<string, string>;
}

/** What a sender that has made a plan can add, so that the request does no more than it meant. */
export interface Terms {
  binding?: Binding;
  /** The only resources that may be replaced, each with the ids of what the cloud may delete along with it. */
  mayDelete?: Record<string, string[]>;
  /** The only resources that may be restarted. No event has it: intake sets it for a sender that needs approval. */
  mayRestart?: string[];
  /** Make the stack, though the cloud holds resources with its name that this store does not know. */
  fresh?: boolean;
  /** The digest of the only plan that may be carried out. */
  ifPlan?: string;
  /** The addresses that an apply or a destroy of a stack is limited to. */
  targets?: string[];
  /** The addresses of the instances that an apply of a stack replaces, though nothing about them has changed. */
  replace?: string[];
  /** For every block, whatever its `rollout` says. */
  batch?: Batch;
}

export type Action = Terms & Work;

type Work =
  | { type: 'stack.apply'; manifest: Manifest; allowDelete?: boolean; ifRevision?: number }
  | { type: 'stack.destroy'; stack: string; ifRevision?: number; ifExpiresAt?: number }
  | { type: 'stack.extend'; stack: string; ttlMs: number }
  | { type: 'stack.mend'; stack: string; ifRevision?: number }
  | { type: 'resource.apply'; stack: string; resource: DesiredResource; allowDelete?: boolean; ifRevision?: number }
  | { type: 'resource.detach' | 'resource.delete'; target: Named | ById; ifRevision?: number }
  | { type: 'resource.forget'; target: Named | ById }
  /** It makes no revision, and only the checks read the options. */
  | { type: 'check'; stack?: string; options: JsonObject }
  /** It makes no revision, and only cleanup reads the options. */
  | { type: 'sweep'; options: JsonObject };

/** Which request, and whose. `source` and `id` together tell a repeat. */
export interface Origin {
  source: string;
  id: string;
  actor?: string;
  /** Who decided on it, if it needed approval. No event can say so. */
  approved_by?: string;
  rejected_by?: string;
}

/** What the sender's token is held to, beside its scope. */
export interface Restrictions {
  /** The token's name. */
  sender: string;
  needsApproval?: boolean;
  maxTtlMs?: number;
}

/** An incoming event, once it is valid. */
export interface Request {
  origin: Origin;
  time: number;
  action: Action;
  /** The token or person that sent it, if a front end has verified that. */
  caller?: string;
  /** Nobody asked for this, as with an expiry, so a stranger's attachment blocks a delete. */
  unattended?: boolean;
  /** What its sender may reach, if that is limited. The engine only keeps it with each desired state. */
  scope?: JsonObject;
  restrictions?: Restrictions;
}
