import * as z from 'zod';
import { QUEUES, type QueueName, STEPS } from '../../shared/engine/index.ts';

const keyPart = z.string().min(1);

/** One thing that a platform holds, in terms that every platform has. Times are in milliseconds since 1970. */
export const entrySchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('item'), partition: keyPart, id: keyPart, body: z.string(), due: z.number().optional() }),
  z.object({
    type: z.literal('message'),
    queue: z.enum(QUEUES),
    /** The `id` and `queuedAt` of its delivery. */
    id: z.string(),
    queuedAt: z.number(),
    due: z.number(),
    body: z.string(),
  }),
]);

export type Entry = z.infer<typeof entrySchema>;
export type ItemEntry = Extract<Entry, { type: 'item' }>;
export type MessageEntry = Extract<Entry, { type: 'message' }>;

/** The queues whose messages a backup keeps. Those between steps are made again from the records. */
export const KEPT_QUEUES: readonly QueueName[] = QUEUES.filter((queue) => !STEPS.some((step) => step === queue));
