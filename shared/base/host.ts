import type { JsonObject } from './json.ts';

export interface Clock {
  now(): number;
  /** Resolves once the steps that run beside this one have had a moment to ask for the same thing. */
  gather(): Promise<void>;
}

export interface HttpRequest {
  method: string;
  url: string;
  headers: Record<string, string>;
  body?: string;
}

export interface HttpAnswer {
  status: number;
  /** Names are lower case. */
  headers: Record<string, string>;
  body: string;
}

export type Log = (level: 'debug' | 'info' | 'warn' | 'error', message: string, fields?: JsonObject) => void;

/** The person who runs a command. Each wait ends with an error when they interrupt it. */
export interface Prompter {
  /** False in a script, under `--no-input` and in a server. Nothing else here may then be called. */
  readonly canAsk: boolean;
  /** The answer is not shown as it is typed. */
  askSecret(question: string): Promise<string>;
  say(...lines: string[]): void;
  sleep(ms: number): Promise<void>;
}

/** What a cloud's client may use of the world. It lives as long as the process, so clients cache sessions by it. */
export interface Host {
  /** The operator's settings: environment variables, and whatever the platform's secret store adds. */
  env: Record<string, string | undefined>;
  clock: Clock;
  /** From 0 up to 1. Tokens are drawn from it, so outside a simulation it must be a secure source. */
  random(): number;
  log: Log;
  /** Only a command has one. All the hosts of one command have the same, so that it asks for a login once. */
  prompter?: Prompter;
  /** Where each source that this command's own configuration names is, by its URL, path or MD5. No event adds one. */
  ownSources?: Map<string, string>;
  /** Stands in for the network in a simulation. A rejection is a connection that broke after sending. */
  transport?: (request: HttpRequest) => Promise<HttpAnswer>;
}
