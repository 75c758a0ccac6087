import * as z from 'zod';
import { text } from '../../sdk/fields.ts';
import { type Kind, STACK_KIND } from '../../sdk/index.ts';
import { invalid, lookupKind } from './define.ts';

export const stack: Kind = lookupKind({
  name: STACK_KIND,
  description: "Another stack's outputs. That stack cannot be destroyed while they are in use.",
  outputs: { id: "The stack's name.", outputs: 'Its outputs, by name. A sensitive one stays sensitive.' },
  lookup: {
    schema: z.strictObject({
      name: text(z.string().regex(/^[A-Za-z0-9][\w.-]{0,62}$/, "Must be a stack's name")).describe(
        'A stack in the same store.',
      ),
    }),
    // The engine reads it from the store, which no kind can see.
    find: async () => invalid(`${STACK_KIND} is in no cloud`),
  },
});
