import { type Answer, Refusal } from '../../core/http.ts';

export type Headers = Record<string, string>;

export interface StoredObject {
  /** `CONTAINER/NAME`. */
  id: string;
  name: string;
  /** One character for each byte. */
  data: string;
  headers: Headers;
  /** "null" for one that was stored while versioning was off. */
  version: string;
  storedAt: number;
}

export interface Container {
  /** Its name. */
  id: string;
  headers: Headers;
  objects: Map<string, StoredObject>;
  /** What has been overwritten or deleted while versioning was on. */
  versions: StoredObject[];
  createdAt: number;
}

export class SwiftState {
  /** Each project's containers, by name. */
  accounts = new Map<string, Map<string, Container>>();
}

/** Swift answers with a small page, and not with JSON. */
export function refusal(status: number, title: string): Refusal {
  const refused = new Refusal(status, null, { 'content-type': 'text/html; charset=UTF-8' });
  refused.answer.body = `<html><h1>${title}</h1></html>`;
  return refused;
}

export const notFound = (): Refusal => refusal(404, 'Not Found');

export const described = (status: number, headers: Headers): Answer => ({ status, headers, body: '' });

/** The headers that Swift keeps. It drops one with `_` in its name. */
export function keptOf(headers: Headers, kept: RegExp): Headers {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => kept.test(name) && !name.includes('_')));
}
