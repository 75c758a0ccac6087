/** Stated limits on input. They bound what one request can cost, and keep every record within any store's item size. */
export const LIMITS = {
  manifestBytes: 4 * 1024 * 1024,
  /** Fields, list items and comments in one file. Each costs the YAML parser far more than its bytes. */
  fileEntries: 150_000,
  fileLines: 200_000,
  /** Keys and values in an event, and in a stack once it is expanded. */
  values: 500_000,
  nesting: 32,
  /** What YAML aliases may add to a file. */
  aliasBytes: 4 * 1024 * 1024,
  /** A whole stack, once `count`, `for_each` and variables are expanded. */
  expandedBytes: 32 * 1024 * 1024,
  resourcesInStack: 5000,
  /** One resource after expansion: its spec and the names that it needs. */
  resourceBytes: 96 * 1024,
  /** A file that a resource uploads. It fits in the resource as Base64. */
  uploadBytes: 64 * 1024,
  /** How many resources one resource may refer to or depend on. */
  dependencies: 1000,
  /** The same for all of a stack's resources together. Each is an item in the store. */
  dependenciesInStack: 50_000,
  outputsBytes: 32 * 1024,
  /** A compiled stack's, in which a whole resource is an expression for each attribute. They are stored compressed. */
  compiledOutputsBytes: 2 * 1024 * 1024,
  stackNameLength: 63,
  /** With its index or key. */
  resourceNameLength: 128,
  /** An address of Terraform's, with its modules and keys. */
  addressLength: 1000,
  /** A compiled stack, as its event carries it. The rest of the event's 6 MiB is for the terms of its plan. */
  compiledBytes: 5.5 * 1024 * 1024,
  /** The earlier names that one resource may list. */
  renames: 100,
  /** A stack's own conditions and checks, together. */
  conditionsBytes: 64 * 1024,
} as const;

export const TOO_MANY_DEPENDENCIES = `A stack's resources can refer to or depend on others at most ${LIMITS.dependenciesInStack} times in all. To wait for a whole block, name it in depends_on`;
