import type { Expression } from '../../../language/syntax/ast.ts';
import type { Range } from '../../../language/syntax/source.ts';
import type { Value } from '../../../language/values/value.ts';

/** The value that a variable was last given, before its type is known. */
export type Given = {
  origin: 'environment' | 'argument' | 'file';
  /** For people: `TF_VAR_NAME`, `--var` or the name of a file. */
  from: string;
  /** Of its name, in a file. */
  range?: Range;
} & ({ text: string } | { expression: Expression } | { value: Value });
