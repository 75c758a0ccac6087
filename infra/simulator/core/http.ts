export interface Request {
  method: string;
  url: string;
  headers: Record<string, string>;
  body?: string;
}

export interface Answer {
  /** 0 when `lost` is set. */
  status: number;
  /** Names are lower case. */
  headers: Record<string, string>;
  body: string;
  /** Set by a fault: the caller gets no answer, because the connection is cut or stays silent. */
  lost?: 'cut' | 'hang';
  /** Set by a fault: how long whoever carries the answer must hold it back. */
  delayMs?: number;
}

/** How the faults in force bend a list. Each cloud's paging applies it. */
export interface ListFaults {
  /** Leaves out whatever was made within this time. */
  staleMs?: number;
  /** Leaves out this share of the items, at random. */
  omit?: number;
  unfiltered?: boolean;
  pageSize?: number;
}

/** A request as a service sees it. */
export interface Call {
  method: string;
  /** What follows the service's prefix, still percent-encoded, with no trailing slash: `''` is the root. */
  path: string;
  endsInSlash: boolean;
  query: URLSearchParams;
  /** Names are lower case. */
  headers: Record<string, string>;
  body: string;
  list: ListFaults;
}

/** Answers everything under one path prefix of the simulator's origin. */
export interface Service {
  prefix: string;
  handle(call: Call): Answer;
}

export interface Cloud {
  services: Service[];
  /** The environment variables that point a client at this cloud. */
  env: Record<string, string>;
}

/** Thrown anywhere under a service, to end the call with this answer. Not an `Error`: a stack trace is slow. */
export class Refusal {
  readonly answer: Answer;

  constructor(status: number, body: unknown, headers?: Record<string, string>) {
    this.answer = json(status, body, headers);
  }
}

/** `throw` as an expression: `items.get(id) ?? raise(notFound(id))`. */
export function raise(refusal: Refusal): never {
  throw refusal;
}

export function json(status: number, body: unknown, headers?: Record<string, string>): Answer {
  return { status, headers: { 'content-type': 'application/json', ...headers }, body: JSON.stringify(body) };
}

export function empty(status: number): Answer {
  return { status, headers: {}, body: '' };
}

/** Turns a thrown `Refusal` into its answer. Anything else is a bug in the simulator, and is thrown on. */
export function answering(work: () => Answer): Answer {
  try {
    return work();
  } catch (thrown) {
    if (thrown instanceof Refusal) return thrown.answer;
    throw thrown;
  }
}

/** Runs a call to another service, and gives the message that it was refused with, if it was. */
export function refusalOf(work: () => void): string | undefined {
  try {
    work();
    return undefined;
  } catch (thrown) {
    if (!(thrown instanceof Refusal)) throw thrown;
    return Object.values<{ message: string }>(JSON.parse(thrown.answer.body))[0]?.message;
  }
}
