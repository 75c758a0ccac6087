import type { Json } from '../../../base/index.ts';
import type { Type } from '../../../language/values/types.ts';
import type { ObjectValue, Value } from '../../../language/values/value.ts';
import type { Path, Upload } from './type.ts';

/** Names with spaces between them. One inside a block is written `block.name`. */
type Names = string;

/** An expression in Terraform's language, of the variable `v`. */
type Snippet = string;

/** An output by its name, or with an index too, one entry of a list, which a plan may know before the rest. */
export type Output = (...path: Path) => Value;
export type Refuse = (path: Path, message: string) => void;

/**
 * How a type differs from its kind. Each field of the kind's schema, or filter of its lookup, is an argument of the
 * same name and type, and each list of objects is a block. The output of that name is what the cloud has for it.
 *
 * As in the providers' SDK, "", 0 and an empty collection leave out an optional argument that has no default.
 */
export interface Declaration {
  kind: string;
  lookup?: 'one' | 'all';
  /** Fields that the provider lacks. */
  without?: Names;
  /** More arguments, each a copy of another. Where both are set, the other wins. */
  aliases?: Record<string, string>;
  /** Outputs that can be read, besides `id`. Each is of the type of the kind's field of that name, or else text. */
  gives?: Names;
  /** Further attributes, and changes to the above. */
  attributes?: Record<string, Attribute>;
  /** The provider's name for each of these. Everything below uses that. */
  renamed?: Record<string, string>;
  /** Required, though the kind does not require them. */
  required?: Names;
  /** Arguments that the cloud decides if they are left out. For a data source, so is each that has an output. */
  computed?: Names;
  sets?: Names;
  sensitive?: Names;
  /** Outputs that are always text and never null, as `id` and `region` are. They stay plain references. */
  plain?: Names;
  /** Arguments whose "", 0 or empty collection is sent. */
  keepsEmpty?: Names;
  /** Arguments that are left out if they are false, and blocks that are if nothing in them is set. */
  dropsEmpty?: Names;
  /** What the provider sends for an argument that is null. */
  defaults?: Record<string, Json>;
  /** For each argument or block of the provider's that cannot be set here: why, and what to do. */
  advice?: Record<string, string>;
  /** Changes the finished spec, for what involves several arguments. */
  adjust?(spec: Map<string, Value>, config: ObjectValue, refuse: Refuse): void;
  upload?: Upload;
  importId?(id: string, config: ObjectValue): string;
}

export interface Attribute {
  /** Needed for a new one, which can only be read unless it is `optional`. */
  type?: Type;
  optional?: boolean;
  /** Its name in the spec. `false` if it adds nothing there, except through `adjust`. */
  field?: string | false;
  /** Other fields that `adjust` makes from it. */
  decides?: string[];
  /** The output, or the key in its block's output, that shows it. `false` if none does. */
  output?: string | false;
  /** Makes the field from an argument that is set. */
  send?: Snippet;
  /** Makes the attribute from the output, which may be null. */
  read?: Snippet;
  /** Makes the attribute from an argument that is set. */
  show?: Snippet;
  /** Makes the attribute in any other way. Undefined leaves it to the usual rules. */
  value?(config: ObjectValue, output: Output, isIgnored: (argument: string) => boolean): Value | undefined;
  /** What an older provider called this block. */
  formerly?: string;
  /** Why it may be empty or false, and nothing else. */
  refused?: string;
  /** Why it cannot be read. */
  unreadable?: string;
}

export type Declarations = Record<string, Declaration>;

/** The types of one of Terraform's providers. Their names are without the provider's own and the underscore. */
export interface Provider {
  managed: Declarations;
  data: Declarations;
  /** The types that the provider has or had, and that have no kind. Without a list, any name may be one. */
  others?: Record<'managed' | 'data', string[]>;
  /** What to do in place of a resource type that has no kind. */
  advice?: Record<string, string>;
}

export const namesIn = (names: Names = ''): string[] => names.match(/\S+/g) ?? [];
