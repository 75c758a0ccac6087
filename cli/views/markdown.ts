// A plan as a comment for a pull request. Whatever a user or a cloud wrote stands in code, where it is only text.

import { printable } from '../../shared/config/manifest/problems.ts';
import type { Plan, PlannedChange } from '../../shared/service/index.ts';
import { type Line, render } from '../terminal/text.ts';
import { changeBlocks, noteLines, troubleLines, verdictOf, workOf } from './plan.ts';
import { rolloutLines } from './rollouts.ts';
import { counted } from './words.ts';

/** GitHub's limit. It is counted here in bytes, of which a text never has fewer. */
const COMMENT_BYTES = 65_536;
/** For the headings and fences, and for a line that a workflow adds. */
const SPARE_BYTES = 2000;
const SECTION_BYTES = 6000;
const ALERT_BYTES = 2500;
const LONGEST_LINE = 2000;

const bytesOf = (lines: string[]): number => lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0);

export async function planMarkdown(plan: Plan): Promise<string> {
  const { changes, problems, rollouts, targets, ...notes } = plan;
  const { refusals, isTroubled, needsConsent } = verdictOf(plan);
  const work = isTroubled && changes.length === 0 ? 'it cannot be applied' : workOf(plan);
  const top = [
    `### ${plan.targets ? 'Partial plan' : 'Plan'} for ${code(plan.stack)}: ${work}`,
    ...section(targets ? ['It is limited to these targets', ...targets] : []),
    ...section(troubleLines('Apply would be refused', refusals)),
    ...section(troubleLines('These are likely to fail', problems)),
    ...alert('CAUTION', 'Data is lost', changes.filter(losesData)),
    ...alert('WARNING', 'Deleted or replaced', changes.filter(isRemoved)),
    ...alert('WARNING', 'Stopped or restarted', changes.filter(isRestarted)),
    ...section(rolloutLines(plan)),
    ...(needsConsent ? ['', 'It destroys data, so apply needs `--allow-delete`.'] : []),
  ];
  const noted = textOf(await noteLines({ ...notes, changes, problems }));
  const blocks = await changeBlocks(changes.toSorted((a, b) => weightOf(b) - weightOf(a)));
  const texts = blocks.map(({ lines, count }) => ({ lines: textOf(lines), count }));

  const room = COMMENT_BYTES - SPARE_BYTES - bytesOf(top);
  const changeBytes = bytesOf(texts.flatMap(({ lines }) => lines));
  const bottom = cut(noted, Math.max(SECTION_BYTES, room - changeBytes));
  const { lines, omitted, shortened } = fitted(texts, room - bytesOf(bottom));
  const lacking = [
    omitted > 0 && counted(omitted, 'change'),
    shortened > 0 && `some details of ${counted(shortened, omitted > 0 ? 'other' : 'change')}`,
    bytesOf(noted) > Math.max(SECTION_BYTES, room - changeBytes) && 'some outputs or warnings',
  ].filter(Boolean);
  const warnings = plan.warnings?.length ? counted(plan.warnings.length, 'warning') : '';
  const others = [
    (plan.changed_outputs ?? plan.unknown_outputs) && 'outputs',
    plan.deferred && 'later rounds',
    warnings,
  ];
  return [
    ...top,
    ...folded(counted(changes.length, 'change'), lines),
    ...folded(`Notes: ${others.filter(Boolean).join(', ') || 'other'}`, bottom),
    ...(lacking.length > 0
      ? ['', `Left out to fit a comment: ${lacking.join(', and ')}. \`pawl plan\` shows all.`]
      : []),
    '',
  ].join('\n');
}

const losesData = ({ destroys_data, disruption }: PlannedChange): boolean =>
  destroys_data === true || disruption === 'rebuild';
const isRemoved = (it: PlannedChange): boolean => ['delete', 'replace'].includes(it.action) && !losesData(it);
const isRestarted = ({ disruption }: PlannedChange): boolean => disruption === 'restart';

/** What does most harm comes first, so that it is the last to be left out. */
function weightOf(change: PlannedChange): number {
  return [change.action !== 'create', isRestarted(change), isRemoved(change), losesData(change)].lastIndexOf(true);
}

function alert(type: 'CAUTION' | 'WARNING', title: string, changes: PlannedChange[]): string[] {
  if (changes.length === 0) return [];
  const items = changes.map(({ resource, action, disruption, also_deletes = [] }) => {
    const along = also_deletes.length > 0 ? `, and ${counted(also_deletes.length, 'other resource')} with it` : '';
    return `> - ${code(resource)}: ${disruption ?? action}${along}`;
  });
  const shown = within(items, ALERT_BYTES);
  const rest = shown.length < items.length ? [`> - and ${items.length - shown.length} more`] : [];
  return ['', `> [!${type}]`, `> **${title}: ${counted(changes.length, 'resource')}**`, ...shown, ...rest];
}

/** The first of the lines is Pawl's own title. */
function section(lines: Line[]): string[] {
  const [title, ...body] = textOf(lines);
  return title ? ['', `**${title}**`, '', ...fenced('text', cut(body, SECTION_BYTES))] : [];
}

function folded(title: string, lines: string[]): string[] {
  // Only a sign in the first column is coloured.
  const signed = lines.map((line) => line.replace(/^( +)([+-]) /, '$2$1 '));
  if (lines.length === 0) return [];
  return ['', `<details><summary>${title}</summary>`, '', ...fenced('diff', signed), '', '</details>'];
}

/** Only a line of nothing but backticks ends a fence, and each of these has more on it. The rest is for lax readers. */
function fenced(language: string, lines: string[]): string[] {
  const fence = '`'.repeat(Math.min(Math.max(3, longestRun(lines.join('\n')) + 1), 100));
  return [fence + language, ...lines, fence];
}

function code(text: string): string {
  const shown = printable(text);
  const ticks = '`'.repeat(longestRun(shown) + 1);
  return ticks.length > 1 ? `${ticks} ${shown} ${ticks}` : `${ticks}${shown}${ticks}`;
}

function longestRun(text: string): number {
  return (text.match(/`+/g) ?? []).reduce((longest, { length }) => Math.max(longest, length), 0);
}

function textOf(lines: Line[]): string[] {
  const texts = lines.map((line) => render(line, false));
  while (texts.at(-1) === '') texts.pop();
  return texts.map((text) => {
    const short = text.length > LONGEST_LINE ? `${text.slice(0, LONGEST_LINE).replace(/\p{Cs}$/u, '')}…` : text;
    return /^\s*`+$/.test(short) ? `"${short.trim()}"` : short;
  });
}

function within(lines: string[], room: number): string[] {
  let left = room;
  const past = lines.findIndex((line) => {
    left -= bytesOf([line]);
    return left < 0;
  });
  return past < 0 ? lines : lines.slice(0, past);
}

function cut(lines: string[], room: number): string[] {
  if (bytesOf(lines) <= room) return lines;
  const kept = within(lines, room - bytesOf([leftOut(lines.length)]));
  return [...kept, leftOut(lines.length - kept.length)];
}

const leftOut = (count: number): string => `      (${counted(count, 'line')} left out)`;

/** Every change gets its first line if that can be. What is left of the room is shared out among their details. */
function fitted(
  blocks: { lines: string[]; count: number }[],
  room: number,
): { lines: string[]; omitted: number; shortened: number } {
  const least = ({ lines }: { lines: string[] }): number =>
    Math.min(bytesOf(lines), bytesOf([lines[0] ?? '', leftOut(lines.length)]));
  let left = room;
  const past = blocks.findIndex((block) => {
    if (least(block) > left) return true;
    left -= least(block);
    return false;
  });
  const kept = past < 0 ? blocks : blocks.slice(0, past);
  // The small ones first, as they leave part of their share to the rest.
  const bySize = kept.toSorted((a, b) => bytesOf(a.lines) - least(a) - (bytesOf(b.lines) - least(b)));
  const shown = new Map(
    bySize.map((block, at) => {
      const lines = cut(block.lines, least(block) + Math.floor(left / (kept.length - at)));
      left -= bytesOf(lines) - least(block);
      return [block, lines];
    }),
  );
  const total = (some: typeof blocks): number => some.reduce((sum, { count }) => sum + count, 0);
  return {
    lines: kept.flatMap((block) => shown.get(block) ?? []),
    omitted: total(blocks.slice(kept.length)),
    shortened: total(kept.filter((block) => shown.get(block) !== block.lines)),
  };
}
