import { groupBy, isExpression, isObject, type Json, showPart } from '../../shared/base/index.ts';
import { blue, cyan, dim, green, magenta, type Paint, red, type Span, yellow } from '../terminal/text.ts';

const PHASES: Record<string, [sign: string, paint: Paint]> = {
  waiting: ['·', dim],
  working: ['•', cyan],
  creating: ['•', cyan],
  updating: ['•', blue],
  detaching: ['•', yellow],
  deleting: ['•', magenta],
  ready: ['✓', green],
  deleted: ['✓', green],
  detached: ['✓', green],
  forgotten: ['✓', green],
  destroyed: ['✓', dim],
  blocked: ['!', yellow],
  drifted: ['!', yellow],
  stuck: ['!', red],
  failed: ['✗', red],
};

export function paintOf(phase: string): Paint {
  return PHASES[phase]?.[1] ?? dim;
}

export function signOf(phase: string): Span {
  return paintOf(phase)(PHASES[phase]?.[0] ?? '·');
}

export function showPhase(phase: string): Span {
  return paintOf(phase)(phase);
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

export function showTally(words: string[]): string {
  const groups = [...groupBy(words, (word) => word)];
  return groups.map(([word, { length }]) => `${length.toLocaleString('en')} ${word}`).join(', ');
}

export function showDuration(ms: number): string {
  if (ms < 59_950) return `${(Math.max(0, ms) / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  const pair = (whole: number, size: number, large: string, small: string): string =>
    `${Math.floor(whole / size)}${large} ${String(whole % size).padStart(2, '0')}${small}`;
  if (seconds < 3600) return pair(seconds, 60, 'm', 's');
  if (seconds < 86_400) return pair(Math.floor(seconds / 60), 60, 'h', 'm');
  return pair(Math.floor(seconds / 3600), 24, 'd', 'h');
}

export function showTime(at: number): string {
  return `${new Date(at).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
}

/** On one line, with references as their author wrote them. */
export function showValue(value: Json | undefined): string {
  if (value === undefined || value === null) return '(none)';
  if (isExpression(value)) return value.$expr.map(showPart).join('');
  if (Array.isArray(value)) return `[${value.map(showValue).join(', ')}]`;
  if (!isObject(value)) return JSON.stringify(value);
  if ('$digest' in value) return '(a long text)';
  const pairs = Object.entries(value).flatMap(([key, it]) => (it === undefined ? [] : `${key}: ${showValue(it)}`));
  return pairs.length > 0 ? `{ ${pairs.join(', ')} }` : '{}';
}

export const byName: (a: string, b: string) => number = new Intl.Collator('en', { numeric: true }).compare;

const MOST_TARGETS = 5;

export function showTargets(subject: 'plan' | 'result', targets: string[]): string {
  const more = targets.length > MOST_TARGETS ? ' and more' : '';
  return `The ${subject} is partial: it is limited to ${targets.slice(0, MOST_TARGETS).join(', ')}${more}.`;
}
