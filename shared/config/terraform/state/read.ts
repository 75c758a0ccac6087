import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { decodeText, type JsonObject, positionOf, refuse } from '../../../base/index.ts';
import { jsonSyntaxError } from '../../../base/syntax/json.ts';

export const STATE_BYTES = 64 * 1024 * 1024;

export type Path = (string | number)[];

/** One instance of a resource, as Terraform or OpenTofu recorded it. Its attributes hold secrets. */
export interface Entry {
  /** As `terraform state list` shows it. */
  address: string;
  /** The address without any key, which is how a dependency is named. */
  block: string;
  /** Such as `module.app["eu"].module.db`, or empty. */
  module: string;
  type: string;
  name: string;
  key?: string | number;
  /** Such as `provider["HOST/NAMESPACE/openstack"].west`. */
  provider?: string;
  standing: 'managed' | 'data' | 'tainted' | 'deposed';
  attributes: JsonObject;
  sensitive: Path[];
  dependencies: string[];
}

export interface State {
  entries: Entry[];
  /** The same in every version of one state, of which `serial` counts the changes. */
  lineage?: string;
  serial: number;
}

const key = z.union([z.string(), z.number()]);
const listOf = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

/** An attribute's name, or a key with its type. */
const step = z.object({ value: z.union([key, z.object({ value: z.unknown() })]) });

const instanceSchema = z.object({
  index_key: key.nullish(),
  provider: z.string().optional().catch(undefined),
  status: z.string().nullish(),
  deposed: z.string().nullish(),
  attributes: z.record(z.string(), z.unknown()).nullish(),
  // What `terraform 0.12upgrade` left, until the next refresh.
  attributes_flat: z.record(z.string(), z.unknown()).nullish(),
  sensitive_attributes: listOf(z.array(step)),
  dependencies: listOf(z.string()),
});

const resourceSchema = z.object({
  module: z.string().nullish(),
  mode: z.enum(['managed', 'data']),
  type: z.string(),
  name: z.string(),
  provider: z.string().optional().catch(undefined),
  instances: listOf(instanceSchema),
});

const stateSchema = z.object({
  lineage: z.string().optional().catch(undefined),
  serial: z.number().catch(0),
  resources: listOf(resourceSchema),
});

const PULL = 'Give the output of "terraform state pull" or "tofu state pull"';

export function readState(bytes: Uint8Array, file: string): Entry[] {
  return readWholeState(bytes, file).entries;
}

/** Reads a state of format 4. A refusal never quotes the file. */
export function readWholeState(bytes: Uint8Array, file: string): State {
  if (bytes.length > STATE_BYTES) refuse('too_large', `${file} is larger than ${STATE_BYTES / 2 ** 20} MiB`);
  const wrong = (what: string): never => refuse('invalid', `${file} ${what}`);
  const document = parse(decodeText(bytes, wrong), wrong);
  const fault = faultOf(document);
  if (fault) wrong(fault);
  const { data, error } = stateSchema.safeParse(document);
  if (data) return { entries: data.resources.flatMap(entriesOf), lineage: data.lineage, serial: data.serial };
  const place = toDotPath(error.issues[0]?.path.slice(0, 5) ?? []);
  return wrong(`is damaged: ${place} is not as Terraform writes it. ${PULL}`);
}

function parse(text: string, wrong: (what: string) => never): JsonObject {
  if (!text.trim()) wrong(`is empty. ${PULL}`);
  try {
    return Object(JSON.parse(text));
  } catch {
    if (/^\s*[^\s{]/.test(text) && /^\{/m.test(text)) {
      wrong('has other text before its JSON, as a wrapper around Terraform prints. Remove that');
    }
    const error = jsonSyntaxError(text);
    const line = error ? `, at line ${positionOf(text, error.offset).line}: ${error.cause}` : '';
    return wrong(`is not JSON or is cut short${line}. ${PULL}`);
  }
}

function faultOf(document: JsonObject): string | undefined {
  const { version } = document;
  if ('encrypted_data' in document) return 'is encrypted. Give the output of "tofu state pull", which decrypts it';
  if ('format_version' in document) return `is the output of "show -json", and not a state. ${PULL}`;
  if ('backend' in document) return `only says where the state is kept. ${PULL}`;
  if (typeof version !== 'number' || !('resources' in document || 'modules' in document || 'lineage' in document)) {
    return `is not a Terraform state. ${PULL}`;
  }
  if (version < 4) return `has state format ${version}, and Pawl reads 4. Refresh it with Terraform 0.12 or later`;
  return version > 4 ? `has state format ${version}, and this Pawl reads only 4` : undefined;
}

function entriesOf({ mode, type, name, instances, ...resource }: z.infer<typeof resourceSchema>): Entry[] {
  const module = resource.module ?? '';
  const whole = [module, mode === 'managed' ? '' : mode, type, name].filter(Boolean).join('.');
  return instances.map(({ index_key, status, deposed, ...instance }) => {
    const key = index_key ?? undefined;
    const condition = deposed ? 'deposed' : status === 'tainted' ? 'tainted' : 'managed';
    return {
      address: key === undefined ? whole : `${whole}[${JSON.stringify(key)}]`,
      block: withoutKeys(whole),
      module,
      type,
      name,
      key,
      provider: instance.provider ?? resource.provider,
      standing: mode === 'managed' ? condition : 'data',
      attributes: (instance.attributes ?? instance.attributes_flat ?? {}) as JsonObject,
      sensitive: instance.sensitive_attributes.map(pathOf),
      dependencies: instance.dependencies.map(withoutKeys),
    };
  });
}

/** A step that is no name or number, such as a member of a set, marks all that is above it. */
function pathOf(steps: z.infer<typeof step>[]): Path {
  const all = steps.map(({ value }) => key.safeParse(typeof value === 'object' ? value.value : value).data);
  const end = all.indexOf(undefined);
  return (end < 0 ? all : all.slice(0, end)) as Path;
}

function withoutKeys(address: string): string {
  return address.replace(/\[(?:\d+|"(?:[^"\\]|\\.)*")\]/g, '');
}

/** An attribute that is text, or else empty. */
export function textOf({ attributes }: Entry, name: string): string {
  const value = attributes[name];
  return typeof value === 'string' ? value : '';
}
