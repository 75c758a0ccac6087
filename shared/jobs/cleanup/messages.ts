import * as z from 'zod';
import { FORMAT, messageSchema, SWEEP_STACK } from '../../engine/index.ts';

export const sweepMessageSchema = z.discriminatedUnion('type', [
  messageSchema('tick', {}),
  // `stack` lets a command work on sweeps and nothing else. Without `seq` it is the run's alarm.
  messageSchema('sweep', {
    stack: z.literal(SWEEP_STACK),
    run: z.string().regex(/^\w{1,64}$/),
    seq: z.int().optional(),
  }),
  messageSchema('expiry', { expiry: z.string().min(1).max(200) }),
  messageSchema('snapshots', {
    schedule: z.object({ stack: z.string().min(1).max(200), logicalId: z.string().min(1).max(300) }),
  }),
  messageSchema('heartbeat', { beat: z.number(), installation: z.string().max(64) }),
]);

/** What each platform's schedule sends. infra/gcp/terraform/queues.tf spells it out. */
export const TICK = { format: FORMAT, type: 'tick' } as const;

declare module '../../engine/index.ts' {
  interface Messages {
    sweep: { queue: 'sweep'; message: z.output<typeof sweepMessageSchema> };
  }
}
