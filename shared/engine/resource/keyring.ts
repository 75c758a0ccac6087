import {
  fill,
  type Host,
  holdsSealed,
  isCompute,
  isSealed,
  type Json,
  type JsonObject,
  opener,
  ProviderError,
  sealer,
} from '../../base/index.ts';

/** Seals and opens one stack's sensitive values. Where there is none, it needs no key. */
export class Keyring {
  readonly #env: Host['env'];
  readonly #stack: string;
  #seal: ((value: Json) => string) | undefined;
  #open: ((sealed: string) => Json) | undefined;

  constructor({ env }: Pick<Host, 'env'>, stack: string) {
    this.#env = env;
    this.#stack = stack;
  }

  sealText(value: Json): string {
    this.#seal ??= sealer(this.#needKey(), this.#stack);
    return this.#seal(value);
  }

  openText(sealed: string): Json {
    this.#open ??= opener(this.#needKey(), this.#stack);
    return this.#open(sealed);
  }

  /** An expression that stands for the value, or the value itself if it is not sensitive after all. */
  seal(value: Json, isSensitive = true): Json {
    return isSensitive ? { $expr: [{ sealed: this.sealText(value) }] } : value;
  }

  /** The value with all that is sealed in it in clear. Throws `secret_missing` without the right key. */
  open<T extends Json | undefined>(value: T): T {
    if (!holdsSealed(value)) return value;
    return fill({ value }, (part) => {
      if (isSealed(part)) return this.openText(part.sealed);
      if (!isCompute(part) || typeof part.compute === 'string') return undefined;
      return { $expr: [{ ...part, compute: String(this.openText(part.compute.sealed)) }] };
    }).value as T;
  }

  /** For what must also work without the key, as a delete must. What cannot be opened stays sealed. */
  openIfAble(object: JsonObject): JsonObject {
    try {
      return this.open(object);
    } catch (error) {
      if (error instanceof ProviderError) return object;
      throw error;
    }
  }

  #needKey(): string {
    const key = this.#env.PAWL_KEY;
    if (key) return key;
    throw new ProviderError('secret_missing', 'A value is sensitive, and PAWL_KEY is not set. Set it where Pawl runs');
  }
}
