import { typeNamed, typeNames } from '../../shared/config/terraform/resource-types/index.ts';
import { FUNCTIONS } from '../../shared/language/functions/index.ts';
import { code, page, table } from './markdown.ts';

export interface Subject {
  mode: keyof typeof MODES;
  name: string;
  kind?: string;
}

/** What a type or a function was tested against, if anything. */
export type Evidence = (subject: Subject) => string | undefined;

const MODES = { managed: 'resource', data: 'data source', function: 'function' };
/** As in OpenTofu, these only say what to write instead. */
const REMOVED = ['list', 'map'];

export function subjects(): Subject[] {
  const types = (['managed', 'data'] as const).flatMap((mode) =>
    typeNames(mode)
      .sort()
      .map((name) => ({ mode, name, kind: typeNamed(mode, name)?.kind })),
  );
  const functions = [...Object.keys(FUNCTIONS), 'can', 'try'].filter((name) => !REMOVED.includes(name)).sort();
  return [...types, ...functions.map((name) => ({ mode: 'function' as const, name }))];
}

export function terraformPage(evidence: Evidence): string {
  const rows = subjects().map((subject) => {
    const { mode, name, kind } = subject;
    return [code(name), MODES[mode], kind ? `[${code(kind)}](${kind}.md)` : '', evidence(subject) ?? '**Nothing**'];
  });
  return page("Terraform's types and functions", [
    'A [Terraform project](../terraform.md) may use these. Each type is served by a kind, whose page has its arguments.',
    table(['Name', 'Is a', 'Kind', 'Tested against'], rows),
    '## What the last column means',
    [
      '- **OpenStack** is [the lab](../../test/openstack/lab/README.md): the real services, with fake hardware. The ' +
        "type's kind takes its lifecycle test there, or for a data source its lookup. The type's own arguments and " +
        'attributes are tested on [the simulator](../simulator.md). Not every argument is: the page of each topic says which.',
      "- **Google's published schema** holds [each request and answer](../google.md#how-it-is-tested) of the kind's " +
        'lifecycle test. No Google type has met the real service.',
      '- **A provider** is the real one, run by OpenTofu on the same folder as Pawl. The results are compared, or for a ' +
        'random value their form. Local files are held to checksums and modes that were recorded from theirs.',
      '- **OpenTofu** [evaluates the same generated calls](../terraform-differences.md#how-it-is-tested) of a function.',
    ].join('\n'),
  ]);
}
