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
  /** Set where the routes may only read the store and publish, and have no credentials. It says how to change that. */
  confined?: string;
}

/** What a command adds when it calls from the user's own shell. */
export interface Shell {
  /** Who the user says that they are. */
  actor?: string;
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
  /** Without `name`: whom chat has verified. */
  chatUser?: string;
  scope: Scope;
  shell?: Shell;
  /** How a read of the cloud is tried again, if the caller waits. With `isOptional`, it can do without the answer. */
  patience?(isOptional: boolean): Repeat;
}

/** Who is calling, for the audit log. */
export function verifiedName({ person, name, chatUser }: CallContext): string | undefined {
  return person?.label ?? name ?? chatUser;
}

export function patienceOf({ patience }: CallContext, isOptional = false): Repeat {
  return patience?.(isOptional) ?? ((work) => work());
}
