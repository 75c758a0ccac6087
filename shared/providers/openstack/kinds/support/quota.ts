// A project's limits in one service. They are always there, so a create sets them and a delete resets them.

import * as z from 'zod';
import { type Json, type JsonObject, ProviderError } from '../../../../base/index.ts';
import { integer } from '../../../../sdk/fields.ts';
import {
  asMap,
  type Context,
  defineKind,
  type FieldRule,
  type Managed,
  type Observed,
  type Sent,
} from '../../../../sdk/index.ts';
import { CloudError, locate, path, type ServiceName, service } from '../../client.ts';
import { id, region } from './schemas.ts';

interface Declaration {
  name: string;
  /** Such as "Nova". */
  title: string;
  service: ServiceName;
  path: string;
  /** The key around the limits in a body. */
  one: string;
  /** The last segment of the path of the defaults. */
  defaults: string;
  /** Each argument, with what it limits. */
  limits: Record<string, string>;
  /** The API's name for each argument that it spells otherwise. It then has no limits but the declared ones. */
  apiNames?: Record<string, string>;
  /** The highest limit that it takes. */
  most?: number;
  /** Null gives a limit back to the cloud's default. */
  resetsByNull?: boolean;
  /** It also takes limits for each volume type. */
  byType?: boolean;
  /** What lets a limit go below what is in use. */
  force?: JsonObject;
}

type Limits = Record<string, number>;

interface Raw {
  project: string;
  limits: Limits;
  defaults: Limits;
}

const BY_TYPE = 'volume_type_quota';
const TYPED = /^(volumes|snapshots|gigabytes)_./;
const limit = (most = 2_147_483_647): z.ZodType<number> => integer(-1, most);
const byTypeSchema = z
  .record(z.string().regex(TYPED, 'A key is volumes_TYPE, snapshots_TYPE or gigabytes_TYPE'), limit())
  .optional()
  .describe('Limits for single volume types, under keys such as `gigabytes_ssd`.');

const numbersIn = (values: Json | undefined): Limits =>
  Object.fromEntries(Object.entries(asMap(values) as JsonObject).filter(([, it]) => typeof it === 'number')) as Limits;

/** The limits that a spec sets, with those by type among the rest. */
const limitsIn = (spec: JsonObject): Limits => ({ ...numbersIn(spec), ...numbersIn(spec[BY_TYPE]) });
const defaultOf = ({ defaults }: Raw, name: string): number => defaults[name] ?? -1;
const changedIn = (raw: Raw): string[] =>
  Object.keys(raw.limits).filter((name) => raw.limits[name] !== defaultOf(raw, name));

/** The limits that a delete puts back: those of the spec, or all of them for a request by id. */
const toReset = (raw: Raw, spec: JsonObject): string[] =>
  changedIn(raw).filter((name) => !spec.project_id || name in limitsIn(spec));

const limitRule: FieldRule<Raw> = {
  inPlace: true,
  cleared: null,
  same: ({ field, from, to }, { raw }) => to === null && from === defaultOf(raw, field),
};

/** What to send for the limits by type: the defaults for those that were taken out. */
function typedLimits(raw: Raw, previous: Json | undefined, to: Json | undefined): Limits {
  const known = Object.keys(numbersIn(previous)).filter((name) => name in raw.limits);
  return { ...Object.fromEntries(known.map((name) => [name, defaultOf(raw, name)])), ...numbersIn(to) };
}

const byTypeRule: FieldRule<Raw> = {
  inPlace: true,
  cleared: {},
  same: ({ previous, to }, { raw }) =>
    Object.entries(typedLimits(raw, previous, to)).every(([name, value]) => raw.limits[name] === value),
};

const idOf = ({ place }: Context, project: Json | undefined): string => `${project}/${place.region}`;

export function quotaKind(declared: Declaration): Managed {
  const { one, byType, apiNames, resetsByNull } = declared;
  const names = Object.keys(declared.limits);
  const urlOf = (project: string): string => declared.path + path`/${project}`;
  const apiName = (name: string): string => apiNames?.[name] ?? name;
  const asArguments = (all: Limits): Limits =>
    apiNames ? numbersIn(Object.fromEntries(names.map((name) => [name, all[apiName(name)] ?? all[name]]))) : all;
  const answer = z
    .object({ [one]: z.record(z.string(), z.json()) })
    .transform((body) => asArguments(numbersIn(body[one])));
  const resetOf = (raw: Raw, name: string): Json => (resetsByNull ? null : defaultOf(raw, name));

  async function read(context: Context, given: string): Promise<Observed<Raw> | undefined> {
    const [project = '', where = context.place.region] = given.split('/');
    if (where !== context.place.region)
      throw new ProviderError(
        'invalid',
        `The quota ${given} is not in region ${context.place.region}. Set "region: ${where}"`,
      );
    const api = service(context, declared.service);
    const both = await Promise.all([
      api.get(urlOf(project), answer),
      api.get(`${urlOf(project)}/${declared.defaults}`, answer),
    ]).catch((error: unknown) => {
      // Nova's word for a project that is gone.
      if (error instanceof CloudError && error.status === 400 && /not a valid project/.test(error.reason)) return [];
      throw error;
    });
    const [limits, defaults] = both;
    if (!limits || !defaults) return undefined;
    const raw = { project, limits, defaults };
    const fields: JsonObject = { region: where, project_id: project };
    for (const name of names) fields[name] = limits[name] ?? null;
    if (byType) fields[BY_TYPE] = Object.fromEntries(Object.entries(limits).filter(([name]) => TYPED.test(name)));
    const own = idOf(context, project);
    return { id: own, state: 'ready', status: 'present', fields, outputs: { id: own, ...fields }, raw };
  }

  async function send(context: Context, project: string, limits: JsonObject): Promise<Sent> {
    if (Object.keys(limits).length === 0) return {};
    const body = Object.fromEntries(Object.entries(limits).map(([name, value]) => [apiName(name), value]));
    return service(context, declared.service).change('PUT', urlOf(project), { [one]: body });
  }

  const limitSchemas = Object.entries(declared.limits).map(([name, of]) => [
    name,
    limit(declared.most).optional().describe(`The most ${of}. -1 is no limit.`),
  ]);
  const place = { region, project_id: id().describe('The project.') };
  return defineKind<JsonObject, Raw>({
    name: declared.name,
    description: `A project's limits in ${declared.title}, for an administrator. Deleting it gives the limits that it set back to the cloud's defaults.`,
    schema: z.strictObject({
      ...place,
      ...Object.fromEntries(limitSchemas),
      ...(byType && { [BY_TYPE]: byTypeSchema }),
    }) as z.ZodType<JsonObject>,
    identity: 'key',
    statuses: ['present'],
    locate,
    outputs: {
      id: 'The id, as `PROJECT_ID/REGION`.',
      region: 'The region.',
      project_id: 'The project.',
      ...Object.fromEntries(names.map((name) => [name, 'The limit in force.'])),
      ...(byType && { [BY_TYPE]: 'The limits in force for each volume type.' }),
    },
    fields: { ...Object.fromEntries(names.map((name) => [name, limitRule])), ...(byType && { [BY_TYPE]: byTypeRule }) },
    idOf: (context, spec) => idOf(context, spec.project_id),
    read,
    isReset: ({ raw }, spec) => toReset(raw, spec).length === 0,
    async find(context, spec) {
      const found = await read(context, String(spec.project_id));
      const isSet = found && toReset(found.raw, spec).some((name) => found.raw.limits[name] === limitsIn(spec)[name]);
      return isSet ? [found] : [];
    },
    async create(context, spec) {
      await send(context, String(spec.project_id), limitsIn(spec));
      return { id: idOf(context, spec.project_id) };
    },
    async update(context, { raw }, changes) {
      const limits = changes.map(({ field, previous, to }) =>
        field === BY_TYPE ? typedLimits(raw, previous, to) : { [field]: to ?? resetOf(raw, field) },
      );
      await send(context, raw.project, Object.assign({}, ...limits));
      return { changed: changes.map(({ field }) => field) };
    },
    delete(context, { raw }, spec) {
      const own = toReset(raw, spec);
      // A DELETE leaves no record behind, but would reset what others have set too.
      if (!resetsByNull && own.length === changedIn(raw).length)
        return service(context, declared.service).remove(urlOf(raw.project));
      const defaults = Object.fromEntries(own.map((name) => [name, resetOf(raw, name)]));
      return send(context, raw.project, { ...defaults, ...declared.force });
    },
    lookup: {
      schema: z.strictObject(place),
      find: async (context, { project_id }) =>
        [await read(context, String(project_id))].filter((it) => it !== undefined),
    },
  });
}
