// As much of DER, the encoding of certificates, as it takes to write one. Node only reads them.

import { signed } from './openssh.ts';

export function tagged(tag: number, ...contents: (Buffer | undefined)[]): Buffer {
  const body = Buffer.concat(contents.filter((it) => it !== undefined));
  const digits = bytesOf(BigInt(body.length));
  const length = body.length < 0x80 ? [body.length] : [0x80 | digits.length, ...digits];
  return Buffer.concat([Buffer.of(tag, ...length), body]);
}

export function bytesOf(value: bigint): Buffer {
  const hex = value.toString(16);
  return Buffer.from(hex.length % 2 ? `0${hex}` : hex, 'hex');
}

export const TRUE = tagged(0x01, Buffer.of(0xff));
export const NULL = tagged(0x05);
export const integer = (value: bigint): Buffer => tagged(0x02, value === 0n ? Buffer.of(0) : signed(bytesOf(value)));
export const bits = (bytes: Buffer, unused = 0): Buffer => tagged(0x03, Buffer.of(unused), bytes);
export const octets = (bytes: Buffer): Buffer => tagged(0x04, bytes);
export const sequence = (...items: (Buffer | undefined)[]): Buffer => tagged(0x30, ...items);
export const set = (...items: Buffer[]): Buffer => tagged(0x31, ...items.toSorted(Buffer.compare));

export function oid(dotted: string): Buffer {
  const [first = 0, second = 0, ...rest] = dotted.split('.').map(Number);
  const inSevens = (value: number, more = 0): number[] => [
    ...(value > 0x7f ? inSevens(value >> 7, 0x80) : []),
    (value & 0x7f) | more,
  ];
  return tagged(0x06, Buffer.from([40 * first + second, ...rest].flatMap((it) => inSevens(it))));
}

/** Until 2049 a year has two digits. */
export function time(date: Date): Buffer {
  const digits = date.toISOString().replace(/[-:T]|\.\d+/g, '');
  return date.getUTCFullYear() < 2050 ? tagged(0x17, Buffer.from(digits.slice(2))) : tagged(0x18, Buffer.from(digits));
}

function headerLength(element: Buffer): number {
  const first = element.readUInt8(1);
  return first < 0x80 ? 2 : 2 + (first & 0x7f);
}

export const contentOf = (element: Buffer): Buffer => element.subarray(headerLength(element));

/** The elements inside one, each with its tag and length. Throws a `RangeError` if they are cut short. */
export function itemsOf(element: Buffer | undefined): Buffer[] {
  const items: Buffer[] = [];
  for (let rest = element ? contentOf(element) : Buffer.of(); rest.length > 0; ) {
    const header = headerLength(rest);
    const end = header + (header === 2 ? rest.readUInt8(1) : rest.readUIntBE(2, header - 2));
    if (end > rest.length) throw new RangeError('It is cut short');
    items.push(rest.subarray(0, end));
    rest = rest.subarray(end);
  }
  return items;
}

export function toPem(label: string, bytes: Buffer): string {
  return `-----BEGIN ${label}-----\n${bytes.toString('base64').replace(/.{1,64}/g, '$&\n')}-----END ${label}-----\n`;
}

export function fromPem(label: string, pem: string): Buffer {
  const start = pem.indexOf(`-----BEGIN ${label}-----`);
  const end = pem.indexOf(`-----END ${label}-----`, start);
  if (start < 0 || end < 0) throw new RangeError(`It has no ${label}`);
  return Buffer.from(pem.slice(start + label.length + 16, end), 'base64');
}
