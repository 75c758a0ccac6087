import { typeNamed, typeNames } from '../../shared/config/terraform/resource-types/index.ts';
import { FUNCTIONS } from '../../shared/language/functions/index.ts';
import { code, page, section } from './markdown.ts';

export function terraformPage(): string {
  const rows = (mode: 'managed' | 'data'): string[][] =>
    typeNames(mode)
      .sort()
      .map((name) => {
        const kind = typeNamed(mode, name)?.kind;
        return [code(name), `[${code(kind)}](${kind}.md)`];
      });
  const functions = [...Object.keys(FUNCTIONS), 'can', 'try'].sort().map(code);
  return page("Terraform's types and functions", [
    'A [Terraform project](../terraform.md) may use these. Each type is served by a kind, whose page has its arguments.',
    section('Resource types', ['Type', 'Kind'], rows('managed')),
    section('Data sources', ['Data source', 'Kind'], rows('data')),
    '## Functions',
    functions.join(', '),
  ]);
}
