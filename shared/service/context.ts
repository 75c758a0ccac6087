import type { JsonObject } from '../base/index.ts';
import type { Action, Repeat, Runtime } from '../engine/index.ts';
import type { Caller, Scope } from './caller.ts';

/** What the service needs of a platform. */
export interface Backend {
  runtime: Runtime;
  /** Resolves once the event is stored on the intake queue. */
  publish(eventText: string): Promise<void>;
  /** The key for sensitive values, where there is more to that than reading `PAWL_KEY`. */
  key?(): Promise<string>;
}

/** What a command adds when it calls from the user's own shell. */
export interface Shell {
  /** Adds to an event what the shell's credentials and secrets stand for. */
  bind(event: JsonObject, action: Action): Promise<JsonObject>;
  /** Whether it is certain that no process is running that could expire a stack. */
  isUnattended(): boolean;
}

/** A backend, and who is calling. */
export interface CallContext extends Backend {
  /** A token's name. A caller without one is a part of Pawl, and its events keep their source, actor and time. */
  name?: string;
  person?: Caller['person'];
  scope: Scope;
  shell?: Shell;
  /** How a read of the cloud is tried again, if the caller waits. With `isOptional`, it can do without the answer. */
  patience?(isOptional: boolean): Repeat;
}

export function patienceOf({ patience }: CallContext, isOptional = false): Repeat {
  return patience?.(isOptional) ?? ((work) => work());
}
