// Kinds that only hold a value, or a place in the order of a stack.

import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import { digest, newUuid } from '../../base/index.ts';
import { anything, text, textMap } from '../../sdk/fields.ts';
import type { Kind } from '../../sdk/index.ts';
import { builtinKind, lookupKind, pureLookup, watched } from './define.ts';

const nullResource = builtinKind({
  name: 'builtin.null_resource',
  description: 'A resource that does nothing, and is replaced when its triggers change.',
  schema: z.strictObject({ triggers: watched() }),
  outputs: { id: 'A random number.' },
  generate: () => ({ id: String(randomBytes(8).readBigUInt64BE() >> 1n) }),
});

const terraformData = builtinKind({
  name: 'builtin.terraform_data',
  description: 'A resource that holds any value.',
  schema: z.strictObject({
    input: anything.optional().describe('The value to hold.'),
    triggers_replace: anything.optional().describe('Any value. A change to it replaces the resource.'),
  }),
  outputs: { id: 'A random UUID.', output: 'The `input`.' },
  madeFrom: { output: ['input'] },
  inPlace: ['input'],
  generate: ({ input = null }, { host }) => ({ id: newUuid(host), output: input }),
  update: ({ input = null }) => ({ output: input }),
  fromId: (id, { input = null }) => ({ id, output: input }),
});

const nullDataSource = lookupKind({
  name: 'builtin.null_data_source',
  description: 'Gives back the values that it is given.',
  outputs: {
    id: 'Always `static`.',
    outputs: 'The `inputs`.',
    has_computed_default: 'The filter of that name, or `default`.',
    random: 'An arbitrary number, which stays the same for one lookup of one stack.',
  },
  madeFrom: { outputs: ['inputs'] },
  lookup: pureLookup(
    z.strictObject({
      inputs: textMap().optional().describe('Any values.'),
      has_computed_default: text().optional().describe('Any text.'),
    }),
    ({ inputs = {}, has_computed_default }, { mark }) => ({
      id: 'static',
      outputs: inputs,
      has_computed_default: has_computed_default || 'default',
      // A plan and its apply must agree.
      random: String(BigInt(`0x${digest(mark.stack, mark.resource).slice(0, 15)}`)),
    }),
  ),
});

export const PLACEHOLDERS: Kind[] = [nullResource, terraformData, nullDataSource];
