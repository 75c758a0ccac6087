export const VALUE_LIMITS = {
  /** How deep a value or a type may nest. */
  depth: 100,
  /** How many values one may hold, counting a shared one each time, and 64 characters of text as one. */
  size: 2_000_000,
  /** How deep an expression that waits for a resource may nest, with all the locals and variables that it uses. */
  residualDepth: 200,
  /** A number other than zero lies between 2 to the power of minus this and 2 to the power of this. */
  exponent: 4096,
} as const;
