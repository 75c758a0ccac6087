import * as z from 'zod';
import { ValidationError } from '../../../shared/base/errors.ts';
import { languageOfEvents as language } from '../../../shared/config/manifest/expressions/evaluator.ts';
import { readManifest } from '../../../shared/config/manifest/read.ts';
import { parseEvent } from '../../../shared/service/events/incoming.ts';

const block = (item) => z.preprocess((value) => (Array.isArray(value) ? value : [value]), z.array(item));
const region = z.string().optional();
const managed = (name, schema, more = {}) => ({
  name,
  description: name,
  outputs: { id: 'Its id.', name: 'Its name.' },
  schema,
  fields: {},
  create() {},
  ...more,
});

const volume = managed(
  'openstack.volume',
  z.strictObject({
    region,
    size: z.int().min(1),
    name: z.string().optional(),
    description: z.string().optional(),
    availability_zone: z.string().optional(),
    bootable: z.boolean().optional(),
    tags: z.array(z.string()).optional(),
    metadata: z.record(z.string(), z.string()).optional(),
  }),
  {
    removed: { multiattach: 'Use a volume type that allows it.' },
    lookup: { schema: z.strictObject({ region, name: z.string().optional() }) },
  },
);

const server = managed(
  'openstack.server',
  z
    .strictObject({
      image_name: z.string().optional(),
      image_id: z.string().optional(),
      flavor_name: z.string(),
      admin_pass: z.string().optional().meta({ secret: true }),
      power_state: z.enum(['active', 'shutoff']).optional(),
      network: block(z.strictObject({ name: z.string().optional(), uuid: z.uuid().optional() })).optional(),
      disk: z
        .union([z.strictObject({ volume_id: z.uuid() }), z.strictObject({ size: z.int(), type: z.string() })])
        .optional(),
    })
    .refine((spec) => spec.image_name || spec.image_id, 'Give image_name or image_id')
    .refine((spec) => !(spec.image_name && spec.image_id), { path: ['image_id'], error: 'Conflicts with image_name' }),
  { outputs: { id: 'Its id.', addresses: 'Its addresses.', cores: 'How many cores it has.' } },
);

const attachment = managed(
  'openstack.volume_attachment',
  z
    .strictObject({ instance_id: z.string(), volume_id: z.string(), tag: z.string().optional() })
    .refine((spec) => spec.instance_id !== spec.volume_id, 'A server is not a volume'),
);

const rule = managed(
  'openstack.security_group_rule',
  z
    .strictObject({ protocol: z.string().optional(), port: z.int().optional(), cidr: z.cidrv4().optional() })
    .refine((spec) => !spec.port || spec.protocol === 'tcp', { path: ['port'], error: 'A port needs tcp' }),
);

const flavor = {
  name: 'openstack.lb_flavor',
  description: 'A flavor.',
  outputs: { id: 'Its id.' },
  lookup: { schema: z.strictObject({ name: z.string() }) },
};

const instance = managed('google.instance', z.strictObject({}));

/** Small kinds with one of each sort of rule. */
export const kinds = new Map([volume, server, attachment, rule, flavor, instance].map((kind) => [kind.name, kind]));

export function read(text, vars) {
  return readManifest(Buffer.from(text), { file: 'm.yaml', vars, kinds, language });
}

/** The manifest as intake reads it from an event. */
export function inEvent(data) {
  const body = JSON.stringify({ type: 'pawl.stack.apply', data });
  return parseEvent({ id: '1', body, queuedAt: 0 }, kinds, language).action.manifest;
}

/** A manifest whose resources start on line 3. */
export function stack(resources, top = '') {
  return `stack: s\nresources:\n${resources.map((line) => `  ${line}\n`).join('')}${top}`;
}

export function problemsOf(work) {
  try {
    work();
  } catch (error) {
    if (error instanceof ValidationError) return error.problems;
    throw error;
  }
  throw new Error('It was accepted');
}

export function mistakes(text, vars) {
  return problemsOf(() => read(text, vars)).map(({ field, message }) => (field ? `${field}: ${message}` : message));
}

export const ref = (resource, ...path) => ({ $expr: [{ resource, path }] });
