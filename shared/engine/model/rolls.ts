// A roll takes the instances of one block down a few at a time. Each instance is a node, with the parts that hang on it.

/** A record, and the revision that it must have reached. */
export interface Pointer {
  logicalId: string;
  revision: number;
}

/** In the desired state of each node, and of each of its parts. */
export interface Roll {
  /** The name of its node, less every key. */
  block: string;
  /** How many nodes the block has, and how many may be down at once. */
  size: number;
  batch: number;
  position: number;
  node: Pointer;
  /** The rest is on the node alone. The nodes form a ring, so the first one's `previous` is the last. */
  previous?: Pointer;
  parts?: Pointer[];
  /** The resources that list many nodes in a load balancer's pool, and may list this one. */
  pools?: Pointer[];
}

/** That a record has taken its node down, or is about to. */
export interface Turn {
  node: string;
  by: string;
  revision: number;
}

/** The turns of one block, oldest first. */
export interface Turns {
  taken: Turn[];
  until: number;
}

/** How far a record has come in its roll, in this revision. */
export interface RollProgress {
  /** It waits for a turn. It looks at the `left` other nodes from `next` on, and has waited for that one `since`. */
  queue?: { next?: Pointer; left: number; since: number; isDown?: boolean };
  /** It had a turn: once all before it had theirs, or ahead of them as its node was down already. */
  went?: 'in-order' | 'ahead';
  /** When it last came as far as it can while some of its dependencies wait for the roll. */
  provisionalAt?: number;
  /** Since when it has waited for its node to be back, and when all of that was ready. */
  returning?: { since: number; readyAt?: number };
}

/** Its roll, unless all the nodes may be down at once. */
export function rollOf({ roll }: { roll?: Roll }): Roll | undefined {
  return roll && roll.batch < roll.size ? roll : undefined;
}
