import { positionOf } from '../../../base/index.ts';
import type { Budget } from '../../budget.ts';
import { ArgumentError } from '../../errors.ts';
import { normalized } from '../../syntax/normalize.ts';
import { list, object, string } from '../../values/make.ts';
import { objectOf, STRING } from '../../values/types.ts';
import type { Value } from '../../values/value.ts';

/** A list of objects, whose attributes the first line names. */
export function decodeCsv(source: string, budget: Budget): Value {
  const text = source.replace(/\r(?=\n|$)/g, '');
  const [header, ...rows] = rowsOf(text, budget);
  if (!header) throw new ArgumentError(0, 'The CSV has no line of column names');
  const names = header.fields.map(normalized);
  if (new Set(names).size < names.length) throw wrong(text, header.start, 'two columns have the same name');
  const items = rows.map(({ start, fields }) => {
    if (fields.length !== names.length) {
      throw wrong(text, start, `it has ${fields.length} fields, where the first line has ${names.length}`);
    }
    return object(names.map((name, index) => [name, string(fields[index] ?? '')]));
  });
  return list(objectOf(names.toSorted().map((name) => [name, STRING])), items);
}

function* rowsOf(text: string, budget: Budget): Generator<{ start: number; fields: string[] }> {
  const plain = /[^",\n]*/y;
  for (let at = 0; at < text.length; at++) {
    if (text[at] === '\n') continue;
    const row = { start: at, fields: [] as string[] };
    for (; ; at++) {
      budget.step();
      const start = at;
      if (text[start] === '"') {
        do at = text.indexOf('"', at + 1) + 1;
        while (at > 0 && text[at] === '"');
        if (at === 0) throw wrong(text, start, 'a quote is not closed');
        row.fields.push(text.slice(start + 1, at - 1).replaceAll('""', '"'));
      } else {
        plain.lastIndex = start;
        at += plain.exec(text)?.[0].length ?? 0;
        row.fields.push(text.slice(start, at));
      }
      if (text[at] !== ',') break;
    }
    if (at < text.length && text[at] !== '\n') {
      throw wrong(text, at, 'a field with a quote must be in quotes as a whole, with that one doubled');
    }
    yield row;
  }
}

function wrong(text: string, offset: number, cause: string): ArgumentError {
  return new ArgumentError(0, `The CSV is not valid at line ${positionOf(text, offset).line}: ${cause}`);
}
