import type { Type } from '../../../language/values/types.ts';
import type { ObjectValue, Value } from '../../../language/values/value.ts';

export type Path = (string | number)[];

/** What a provider's block takes and gives. */
export interface Schema {
  attributes: Record<string, AttributeSchema>;
  blocks: Record<string, BlockSchema>;
}

/** One that is neither `required` nor `optional` can only be read. */
export interface AttributeSchema {
  type: Type;
  required?: boolean;
  optional?: boolean;
  /** The cloud decides it where the configuration does not. */
  computed?: boolean;
  sensitive?: boolean;
  default?: Value;
}

export interface BlockSchema {
  schema: Schema;
  nesting: 'list' | 'set';
  min?: number;
  max?: number;
  /** The cloud decides them where the configuration has none. */
  computed?: boolean;
  /** It may also be written as an attribute, as in `rule = []`. */
  isAttribute?: boolean;
  /** What an older provider called it. Today's may have an argument of that name. */
  formerly?: string;
}

/** An argument that names a file. */
export interface Upload {
  argument: string;
  /** The field that takes a small file's content, in Base64. */
  content: string;
  /** The field that takes a large file's MD5. */
  md5: string;
}

/**
 * A resource type or a data source of Terraform's, as one of Pawl's kinds.
 *
 * A `config` has an entry for each attribute of the schema, converted to its type, or null if it is not set. For each
 * type of block it has a tuple of such objects. The number of blocks is always known, and any attribute may be unknown.
 */
export interface TerraformType {
  kind: string;
  /** For a data source. */
  lookup?: 'one' | 'all';
  upload?: Upload;
  /** Without `timeouts`, which every type takes. */
  schema: Schema;
  /** What to say of an argument that the provider has or had and `schema` lacks. `path` has names alone. */
  advice(path: string[]): string | undefined;
  /** The kind's spec, or its lookup's filters, with the provider's defaults. A null entry is a field left out. */
  specOf(config: ObjectValue, refuse: (path: Path, message: string) => void): ObjectValue;
  /** The fields to ignore changes in: the provider leaves them as they are once their arguments are taken out. */
  fieldsLeftAlone(config: ObjectValue): string[];
  /**
   * What expressions read: every attribute and block, in the provider's types and shapes. Whatever Terraform's plan for
   * a new resource knows is known. The rest is made from `output`, which gives one of the kind's outputs as an unknown
   * value. `ignored` are the paths in `ignore_changes`, where the configuration says nothing of today's value.
   */
  attributesOf(config: ObjectValue, output: (...path: Path) => Value, ignored: Path[]): ObjectValue;
  /** The places in the spec that an argument, or a part of one, decides. */
  fieldsOf(argument: Path): Path[];
  /** The argument that a place in the spec comes from, for the position of a mistake. */
  argumentOf(field: Path): Path;
  /** Pawl's id for one that is written as `terraform import` takes it. */
  importId(id: string, config: ObjectValue): string;
}
