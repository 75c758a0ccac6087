// The failures of a cloud's client that the engine handles in a way of its own.

import { type Code, ProviderError, type ProviderErrorDetails } from '../base/index.ts';
import type { Reference } from './types.ts';

/** The cloud refused a call because another resource has the address or the place that it asked for. */
export class Conflict extends ProviderError {
  readonly rival: Reference;

  constructor(rival: Reference, message: string, details?: ProviderErrorDetails, code: Code = 'already_exists') {
    super(code, message, details);
    this.rival = rival;
  }
}

/**
 * Settings that name a place and would lead to another. A sender with no settings may leave the place to a worker,
 * but this one meant something.
 */
export class Contradiction extends ProviderError {
  constructor(message: string) {
    super('credentials', message);
  }
}

/** The resource is out of this user's reach, as another's. These credentials still serve for everything else. */
export class AnotherUsers extends ProviderError {
  constructor(message: string) {
    super('credentials', message);
  }
}

/** The operator has not allowed this worker to do it. Another may be. */
export class NotAllowedHere extends ProviderError {
  constructor(message: string) {
    super('forbidden', message);
  }
}

/** The settings name no place at all. */
export class NoDefault extends ProviderError {
  constructor(message: string) {
    super('credentials', message);
  }
}
