import { refuse } from '../../shared/base/index.ts';
import { quote } from '../../shared/config/manifest/problems.ts';
import type { Plan } from '../../shared/service/index.ts';
import type { Invocation } from '../command.ts';
import type { Terminal } from '../terminal/terminal.ts';
import { planLines } from './plan.ts';

type Format = 'text' | 'markdown';

export function formatOf({ flags }: Invocation): Format {
  const format = flags.get('format') ?? 'text';
  if (format === 'text' || format === 'markdown') return format;
  return refuse('invalid', `--format takes text or markdown, not ${quote(format)}. For JSON, pass --json`);
}

/** A plan as a command's result. */
export async function sayPlan(terminal: Terminal, plan: Plan, format: Format): Promise<void> {
  if (terminal.json) terminal.document(plan);
  else if (format === 'text') terminal.print(...(await planLines(plan)));
  else terminal.verbatim(await (await import('./markdown.ts')).planMarkdown(plan));
}
