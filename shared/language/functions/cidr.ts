import { spend } from '../budget.ts';
import { ArgumentError } from '../errors.ts';
import { bool, list, string } from '../values/make.ts';
import { BOOL, listOf, NUMBER, STRING } from '../values/types.ts';
import type { Value } from '../values/value.ts';
import type { Builtin, Parameter } from './builtin.ts';
import { addressCount, type Prefix, parseAddress, parsePrefix, showAddress, showPrefix } from './ip.ts';
import { int64At, integerAt, textAt } from './operands.ts';

const PREFIX: Parameter = { name: 'prefix', type: STRING };
const NEW_BITS: Parameter = { name: 'newbits', type: NUMBER };

function prefixAt(args: Value[], index: number, takesAddress = false): Prefix {
  const text = textAt(args, index);
  spend(text.length >> 4);
  const prefix = takesAddress && !text.includes('/') ? parseAddress(text) : parsePrefix(text);
  if (prefix) return prefix;
  throw new ArgumentError(index, `${takesAddress ? 'an IP address or ' : ''}a prefix such as 10.0.0.0/16 is required`);
}

/** The prefix, made longer by the number of bits at `index`. */
function extended(prefix: Prefix, args: Value[], index: number): Prefix {
  const length = prefix.length + Number(int64At(args, index));
  if (length >= 0 && length <= prefix.width) return { ...prefix, length };
  throw new ArgumentError(index, `the new prefix must be from 0 to ${prefix.width} bits long`);
}

const endOf = (prefix: Prefix): bigint => prefix.start + addressCount(prefix);

export const CIDR_FUNCTIONS: Record<string, Builtin> = {
  cidrcontains: {
    parameters: [
      { name: 'containing_prefix', type: STRING },
      { name: 'contained_ip_or_prefix', type: STRING },
    ],
    returns: BOOL,
    call(args) {
      const [outer, inner] = [prefixAt(args, 0), prefixAt(args, 1, true)];
      if (outer.width !== inner.width) throw new ArgumentError(1, 'both must be IPv4, or both IPv6');
      return bool(outer.start <= inner.start && endOf(inner) <= endOf(outer));
    },
  },
  cidrhost: {
    parameters: [PREFIX, { name: 'hostnum', type: NUMBER }],
    returns: STRING,
    call(args) {
      const [prefix, host] = [prefixAt(args, 0), integerAt(args, 1)];
      const address = (host < 0n ? endOf(prefix) : prefix.start) + host;
      if (address >= prefix.start && address < endOf(prefix)) return string(showAddress(address, prefix.width));
      throw new ArgumentError(1, 'the prefix is too long to have a host of this number');
    },
  },
  cidrnetmask: {
    parameters: [PREFIX],
    returns: STRING,
    call(args) {
      const prefix = prefixAt(args, 0);
      if (prefix.width !== 32) throw new ArgumentError(0, 'only an IPv4 prefix has a netmask');
      return string(showAddress(2n ** 32n - addressCount(prefix), 32));
    },
  },
  cidrsubnet: {
    parameters: [PREFIX, NEW_BITS, { name: 'netnum', type: NUMBER }],
    returns: STRING,
    call(args) {
      const prefix = prefixAt(args, 0);
      const subnet = extended(prefix, args, 1);
      const offset = integerAt(args, 2) * addressCount(subnet);
      if (offset < 0n) throw new ArgumentError(2, 'the number must not be negative');
      // Terraform lets a prefix be made shorter too, and then keeps the bits that it had.
      const room = addressCount(subnet.length < prefix.length ? { ...prefix, length: 0 } : prefix);
      if (offset >= room) throw new ArgumentError(2, 'the new bits are too few for a subnet of this number');
      return string(showPrefix({ ...subnet, start: prefix.start | offset }));
    },
  },
  cidrsubnets: {
    parameters: [PREFIX],
    rest: NEW_BITS,
    returns: listOf(STRING),
    call(args, { budget }) {
      const prefix = prefixAt(args, 0);
      if (prefix.start === 0n && args.length > 1) throw new ArgumentError(0, 'its address must not be all zeros');
      budget.step(args.length);
      const subnets: Value[] = [];
      for (let index = 1, free = prefix.start; index < args.length; index++) {
        const subnet = extended(prefix, args, index);
        const bits = subnet.length - prefix.length;
        if (bits < 1 || bits > 32) throw new ArgumentError(index, 'a prefix can be extended by 1 to 32 bits');
        const size = addressCount(subnet);
        const start = ((free + size - 1n) / size) * size;
        free = start + size;
        if (free > endOf(prefix)) throw new ArgumentError(index, 'the prefix has no room left for this subnet');
        subnets.push(string(showPrefix({ ...subnet, start })));
      }
      return list(STRING, subnets);
    },
  },
};
