// A folder's sensitive values are sealed and opened by the service, so the command never holds the key.

import { fill, isSealed, type Json, partsOf } from '../../shared/base/index.ts';
import { Fetched } from '../fetched.ts';
import type { Session } from '../session.ts';

/** It has the form of a sealed value, for a compilation that is not sent. */
export const NOT_SEALED = `v0.0.${'0'.repeat(22)}`;

/** `seal` and `open` are for the work that `settle` runs. */
export interface Sealing {
  seal(value: Json): string;
  /** A stored output in clear. Undefined if it still refers to something. */
  open(stored: Json | undefined): Json | undefined;
  settle<T>(work: () => T): Promise<T>;
}

export function sealingFor({ service }: Session, stack: string): Sealing {
  const fetched = new Fetched<{ clear: Json } | { sealed: string }, Json | undefined>(async (questions) => {
    const clear = questions.flatMap((it) => ('clear' in it ? [it.clear] : []));
    const sealed = questions.flatMap((it) => ('sealed' in it ? [it.sealed] : []));
    const texts = (clear.length > 0 ? await service.seal({ stack }, clear) : []).values();
    const values = (sealed.length > 0 ? await service.open({ stack }, sealed) : []).values();
    return questions.map((it) => ('clear' in it ? texts : values).next().value);
  });
  return {
    seal: (clear) => String(fetched.get({ clear }) ?? NOT_SEALED),
    open(stored) {
      const parts = partsOf(stored);
      if (!parts.every(isSealed) || parts.map(({ sealed }) => fetched.get({ sealed })).includes(undefined))
        return undefined;
      return fill({ stored }, (part) => (isSealed(part) ? fetched.get({ sealed: part.sealed }) : undefined)).stored;
    },
    settle: (work) => fetched.settle(work),
  };
}
