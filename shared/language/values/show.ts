import { spend } from '../budget.ts';
import { showNumber } from './decimal.ts';
import { quote } from './order.ts';
import type { Type } from './types.ts';
import type { Value } from './value.ts';

/** As `tofu console` prints it. `indent` is that of the line on which it starts. */
export function showValue(value: Value, indent = ''): string {
  spend();
  if (value.kind === 'unknown') return '(known after apply)';
  if (value.sensitive) return '(sensitive value)';
  switch (value.kind) {
    case 'null':
      return showNull(value.type);
    case 'string':
      return showText(value.value, indent);
    case 'number':
      return showNumber(value.value);
    case 'bool':
      return String(value.value);
  }
  const inner = `${indent}  `;
  const lines =
    'items' in value
      ? value.items.map((item) => `${showValue(item, inner)},`)
      : Array.from(value.entries, ([key, item]) => `${showText(key, inner)} = ${showValue(item, inner)}`);
  const body = lines.length === 0 ? '' : `\n${inner}${lines.join(`\n${inner}`)}\n${indent}`;
  const text = 'items' in value ? `[${body}]` : `{${body}}`;
  return 'element' in value ? `to${value.kind}(${text})` : text;
}

function showText(text: string, indent: string): string {
  if (!text.includes('\n')) return quote(text);
  const lines = text.split('\n');
  spend(lines.length);
  const taken = new Set(lines.map((line) => line.trim()));
  let marker = 'EOT';
  while (taken.has(marker)) marker += '_';
  return [`<<${indent && '-'}${marker}`, ...lines, marker].join(`\n${indent}`);
}

function showNull(type: Type): string {
  if (type.kind === 'any') return 'null';
  if ('element' in type) return `to${type.kind}(null) /* of ${nameOf(type.element)} */`;
  return type.kind === 'tuple' || type.kind === 'object' ? `null /* ${type.kind} */` : `to${type.kind}(null)`;
}

function nameOf(type: Type): string {
  if ('element' in type) return `${type.kind} of ${nameOf(type.element)}`;
  return type.kind === 'any' ? 'dynamic' : type.kind;
}
