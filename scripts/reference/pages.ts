import { openApi } from '../../shared/api/openapi.ts';
import { CODES } from '../../shared/base/errors.ts';
import { groupBy } from '../../shared/base/index.ts';
import { type JsonSchema, manifestJsonSchema, toJsonSchema } from '../../shared/config/manifest/json-schema.ts';
import type { Kinds } from '../../shared/config/manifest/reading.ts';
import { isManaged, type Kind, type Managed } from '../../shared/sdk/index.ts';
import { eventJsonSchema } from '../../shared/service/events/json-schema.ts';
import { EVENT_TYPES } from '../../shared/service/events/types.ts';
import { type Field, fieldsOf } from './fields.ts';
import { code, page, section, table } from './markdown.ts';
import { phasesPage } from './phases.ts';
import { type Evidence, terraformPage } from './terraform.ts';

/** Every file of docs/reference, by name. */
export function referencePages(kinds: Kinds, evidence: Evidence): Map<string, string> {
  const all = [...kinds.values()];
  return new Map([
    ['README.md', indexPage(all)],
    ['errors.md', page('Error codes', [table(['Code', 'Meaning'], described(CODES))])],
    ['events.md', eventsPage()],
    ['phases.md', phasesPage()],
    ['terraform.md', terraformPage(evidence)],
    ['manifest.schema.json', schemaFile(manifestJsonSchema(kinds))],
    ['event.schema.json', schemaFile(eventJsonSchema(kinds))],
    ['openapi.json', `${JSON.stringify(openApi(), null, 1)}\n`],
    ...all.map((kind) => [`${kind.name}.md`, kindPage(kind)] as const),
  ]);
}

function described(meanings: Record<string, string>): string[][] {
  return Object.entries(meanings).map(([name, meaning]) => [code(name), meaning]);
}

function rowOf({ path, type, description }: Field): string[] {
  return [code(path.join('.')), type, description];
}

function indexPage(kinds: Kind[]): string {
  const rows = kinds.map(({ name, description }) => [`[${code(name)}](${name}.md)`, description]);
  return page('Reference', [
    '[Manifests](../manifest.md) explains the format. See also the [incoming events](events.md), the ' +
      "[phases](phases.md), the [error codes](errors.md), [Terraform's types and functions](terraform.md), the JSON Schemas for [manifests](manifest.schema.json) and " +
      '[events](event.schema.json), and the [OpenAPI description](openapi.json) of the HTTP routes.',
    section('Kinds', ['Kind', 'What it is'], rows),
  ]);
}

function kindPage(kind: Kind): string {
  const managed = isManaged(kind) ? kind : undefined;
  const filters = kind.lookup ? fieldsOf(toJsonSchema(kind.lookup.schema, 'output')) : [];
  return page(kind.name, [
    kind.description,
    managed ? notesOn(managed) : 'It can only be looked up.',
    managed && section('Arguments', ['Argument', 'Type', 'Meaning', 'A change'], argumentRows(managed)),
    managed && section('Why a change replaces it', ['Argument', 'Reason'], reasonRows(managed)),
    section('Outputs', ['Output', 'Meaning'], described(kind.outputs)),
    section('Lookup filters', ['Filter', 'Type', 'Meaning'], filters.map(rowOf)),
    section('Arguments that it does not take', ['Argument', 'Instead'], described(managed?.removed ?? {})),
  ]);
}

function notesOn({ holdsData, createFirst }: Managed): string {
  const order = createFirst ? 'is made before the old one is deleted' : 'is made after the old one is deleted';
  return `${holdsData ? 'It holds data, so deleting or replacing it needs `--allow-delete`. ' : ''}A replacement ${order}.`;
}

function argumentRows({ schema, fields }: Managed): string[][] {
  return fieldsOf(toJsonSchema(schema, 'output')).map((field) => {
    const [name = '', ...inner] = field.path;
    const change = fields[name]?.inPlace ? 'in place' : fields[name]?.inPlaceIf ? 'may replace' : 'replaces';
    return [...rowOf(field), inner.length > 0 ? '' : change];
  });
}

function reasonRows({ fields }: Managed): string[][] {
  const explained = Object.entries(fields).filter(([, { whyReplaced }]) => whyReplaced);
  const byReason = groupBy(explained, ([, { whyReplaced = '' }]) => whyReplaced);
  return [...byReason].map(([reason, rules]) => [rules.map(([name]) => code(name)).join(', '), reason]);
}

function eventsPage(): string {
  const types = [...EVENT_TYPES].map(([name, { description, schema }]) => {
    const json = toJsonSchema(schema, 'input');
    const choices = json.anyOf?.map(({ required = [] }) => required.map(code).join(' and '));
    const lead = choices ? `${description} Give either ${choices.join(', or ')}.` : description;
    return section(name, ['In `data`', 'Type', 'Meaning'], fieldsOf(json).map(rowOf), lead) ?? `## ${name}\n\n${lead}`;
  });
  return page('Incoming events', [
    '[Manifests](../manifest.md#in-an-event) describes what goes around `data`.',
    ...types,
  ]);
}

/** A line for each definition keeps the file small, and a change to one kind on one line. */
function schemaFile({ definitions, ...top }: JsonSchema): string {
  const lines = (object: unknown): string =>
    Object.entries(object ?? {})
      .map(([key, value]) => `${JSON.stringify(key)}: ${JSON.stringify(value)}`)
      .join(',\n');
  return `{\n${lines(top)},\n"definitions": {\n${lines(definitions)}\n}\n}\n`;
}
