import * as z from 'zod';
import { type Json, type JsonObject, ProviderError } from '../../../../base/index.ts';
import type { Context, Managed, Observed } from '../../../../sdk/index.ts';
import { CloudError, path, type Service, service } from '../../client.ts';
import type { Dialect, Item } from '../rest/index.ts';
import { flavorNamed } from '../support/names.ts';
import { check, type PreflightProblem } from '../support/preflight.ts';
import { answerMap, answerText } from '../support/schemas.ts';

export const MAGNUM: Dialect = { service: 'container-infra' };

export const magnum = (context: Context): Service => service(context, MAGNUM.service);

export const made = z.object({ uuid: z.string() });

/** Magnum calls an id `uuid`. */
export const withId = <T extends { uuid: string }>(raw: T): T & { id: string } => ({ ...raw, id: raw.uuid });

export const record = z.looseObject({ uuid: z.string(), name: answerText, project_id: answerText, labels: answerMap });

export const RECORD_OUTPUTS = {
  project_id: 'The project that owns it.',
  user_id: 'The user who made it.',
  created_at: 'When it was made.',
  updated_at: 'When it last changed.',
};

/** The arguments that the API spells otherwise. */
const SPELLING: Record<string, string> = { flavor: 'flavor_id', master_flavor: 'master_flavor_id', image: 'image_id' };

export const spelt = (argument: string): string => SPELLING[argument] ?? argument;

export function bodyOf({ region: _region, ...spec }: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(spec).map(([argument, value]) => [spelt(argument), value]));
}

/** A cluster has no node groups for a moment at each end of its life. Magnum then fails every read that holds it. */
export function isHalfThere(error: unknown): error is CloudError {
  return error instanceof CloudError && error.status === 400 && /attribute master_count/.test(error.reason);
}

export function notYet(error: unknown): never {
  const message = 'Magnum cannot show a cluster that it is just adding or removing';
  throw isHalfThere(error) ? error.as('busy', 'retry', message) : error;
}

/** Magnum refuses a list call that has any filter. */
export const byName = ({ raw }: Observed<Item>, name: Json): boolean => raw.name === name;

/** Makes up for the ways in which Magnum's reads differ from other services'. */
export function withMagnumReads<Spec, Raw extends Item>(kind: Managed<Spec, Raw>): Managed<Spec, Raw> {
  const { find, read, list, listStack, lookup } = kind;
  // An administrator is shown every project's.
  const isOffered = ({ raw }: Observed<Raw>, { place }: Context): boolean =>
    raw.project_id === place.project || raw.public === true;
  return {
    ...kind,
    readMany: undefined,
    find: (context, spec) => find(context, spec).catch(notYet),
    list: list && ((context, cursor) => list(context, cursor).catch(notYet)),
    listStack: listStack && ((context) => listStack(context).catch(notYet)),
    async read(context, id) {
      const observed = await read(context, id).catch(notYet);
      // Magnum takes a name in place of an id, and nothing may be deleted by name.
      return observed?.id === id.toLowerCase() ? observed : undefined;
    },
    lookup: lookup && {
      ...lookup,
      find: async (context, filters) =>
        (await lookup.find(context, filters).catch(notYet)).filter((observed) => isOffered(observed, context)),
    },
  };
}

const template = record.extend({ master_lb_enabled: z.boolean().nullish(), tls_disabled: z.boolean().nullish() });
type Template = z.infer<typeof template>;

export function findTemplate(context: Context, nameOrId: string): Promise<Template | undefined> {
  const message = `More than one cluster template is called "${nameOrId}". Give its id`;
  return magnum(context).getOrMissing(path`/clustertemplates/${nameOrId}`, template, {
    refused: (error) => (error.status === 409 ? error.as('ambiguous', 'final', message) : error),
  });
}

export async function templateNamed(context: Context, nameOrId: string): Promise<Template> {
  const found = await findTemplate(context, nameOrId);
  if (found) return found;
  throw new ProviderError('not_found', `There is no cluster template "${nameOrId}"`);
}

export async function checkFlavors(
  context: Context,
  resource: string,
  spec: { flavor?: string; master_flavor?: string },
): Promise<PreflightProblem[]> {
  const checks = (['flavor', 'master_flavor'] as const).map((field) =>
    check(resource, field, spec[field], (wanted) => flavorNamed(context, wanted)),
  );
  return (await Promise.all(checks)).flat();
}
