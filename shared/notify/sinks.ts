import * as z from 'zod';
import { httpUrl } from '../base/http/url.ts';
import { duration, plainName } from '../config/manifest/scalars.ts';
import { listSetting } from '../config/settings.ts';

export const OUTBOUND_TYPES = [
  ...['ready', 'failed', 'stuck', 'deleted', 'detached', 'forgotten'].map((what) => `pawl.resource.${what}`),
  ...['ready', 'failed', 'expiring', 'extended', 'expiry_blocked', 'drifted', 'destroyed'].map(
    (what) => `pawl.stack.${what}`,
  ),
  'pawl.stack.snapshots_overdue',
  'pawl.stack.snapshots_resumed',
  'pawl.sweep.completed',
  'pawl.check.completed',
  'pawl.request.rejected',
  'pawl.request.waiting',
  'pawl.request.approved',
];

const DESTINATIONS = ['webhook', 'sqs', 'pubsub', 'slack', 'mattermost'] as const;
/** A channel does not want a line for each resource. */
const CHANNEL_TYPES = ['pawl.stack.*', 'pawl.resource.stuck', 'pawl.sweep.*', 'pawl.check.*', 'pawl.request.*'];

const address = z.string().refine((text) => httpUrl(text)?.username === '', 'Must be an HTTP address with no login');
const oneOrMore = (item: z.ZodType<string>): z.ZodType<string[]> =>
  z.preprocess((value) => (typeof value === 'string' ? [value] : value), z.array(item).min(1));
const pattern = z
  .string()
  .refine((text) => OUTBOUND_TYPES.some((type) => fits(text, type)), `Matches none of ${OUTBOUND_TYPES.join(', ')}`);
const secret = z
  .string()
  .min(16, 'Must have at least 16 characters')
  .refine((text) => !text.startsWith('whsec_') || /^whsec_[A-Za-z0-9+/]{22,}={0,2}$/.test(text), {
    error: 'After "whsec_" come at least 16 bytes in base64',
  });

export const sinkSchema = z
  .strictObject({
    name: plainName,
    types: oneOrMore(pattern).optional(),
    retry_for: duration.optional(),
    webhook: address.optional(),
    secret: oneOrMore(secret).optional(),
    sqs: address.optional(),
    pubsub: z
      .string()
      .regex(/^projects\/[\w.:-]+\/topics\/[\w.~+-]+$/, 'Must be projects/PROJECT/topics/TOPIC')
      .optional(),
    slack: z.string().min(1).optional(),
    mattermost: z.string().min(1).optional(),
  })
  .refine((sink) => DESTINATIONS.filter((key) => sink[key]).length === 1, `Give one of ${DESTINATIONS.join(', ')}`)
  .refine((sink) => !sink.webhook === !sink.secret, 'A webhook needs a secret, and no other sink takes one');

type Sink = z.output<typeof sinkSchema>;

/** Where the operator wants outbound events. Throws a `ProviderError` if the setting is wrong. */
export const sinksOf = listSetting('PAWL_SINKS', sinkSchema);

export function wants({ types, slack, mattermost }: Sink, type: string): boolean {
  return (types ?? (slack || mattermost ? CHANNEL_TYPES : ['*'])).some((wanted) => fits(wanted, type));
}

function fits(wanted: string, type: string): boolean {
  return new RegExp(`^${wanted.replace(/[^\w*]/g, '\\$&').replace(/\*+/g, '.*')}$`).test(type);
}
