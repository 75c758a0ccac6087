/** The text of a file, or of whatever else was parsed. Line ends are `\n`, and there is no byte-order mark. */
export interface Source {
  /** For people, such as `modules/net/main.tf`. */
  name: string;
  text: string;
  /** It may hold passwords, as a variable file does, so no message quotes its values. */
  isPrivate?: boolean;
}

/** Offsets into `source.text`. `end` is past the last character. */
export interface Range {
  source: Source;
  start: number;
  end: number;
}
