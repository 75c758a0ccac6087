import { type Code, type JsonObject, ValidationError } from '../../base/index.ts';
import type { Manifest } from '../../engine/index.ts';
import { plainData } from '../manifest/plain.ts';
import { type Message, type Path, Problems, printable } from '../manifest/problems.ts';
import type { Kinds } from '../manifest/reading.ts';
import { readCompiled } from './read.ts';
import { eventDataOf } from './write.ts';

export interface CompiledMistake {
  /** Empty for a mistake in the stack's own fields. */
  resource: string;
  /** In the event's words: `['spec', 'size']` or `['ignore_changes', 0]` in a resource, or `['outputs', 'ip']`. */
  path: (string | number)[];
  code: Code;
  message: string;
}

/** What intake would find wrong with a manifest's compiled event, for a compiler to show at its own places. */
export function checkCompiled(manifest: Manifest, kinds: Kinds): CompiledMistake[] {
  const mistakes: CompiledMistake[] = [];
  class Noted extends Problems {
    override add(path: Path, message: Message, code: Code = 'invalid'): void {
      const text = printable(typeof message === 'string' ? message : message());
      mistakes.push({ ...placeOf(path, manifest), code, message: text });
      // It ends the reading after too many.
      super.add(path, text, code);
    }
  }
  const problems = new Noted();
  try {
    readCompiled(plainData(eventDataOf(manifest), [], problems) as JsonObject, [], { kinds, problems });
  } catch (error) {
    if (!(error instanceof ValidationError)) throw error;
  }
  return mistakes;
}

function placeOf(whole: Path, { resources }: Manifest): Pick<CompiledMistake, 'resource' | 'path'> {
  const path = whole.slice(whole[0] === 'compiled' ? 1 : 0);
  const [field, index, ...rest] = path;
  const resource = field === 'resources' ? resources[Number(index)]?.name : undefined;
  return resource === undefined ? { resource: '', path } : { resource, path: rest };
}
