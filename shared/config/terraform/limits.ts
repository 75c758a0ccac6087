/** What one configuration may hold, with all the modules that it calls. */
export const MODULE_LIMITS = {
  files: 5000,
  bytes: 8 * 2 ** 20,
  /** Of modules that call modules. */
  depth: 32,
  /** `module` blocks, each counted once for every path of calls that leads to it. */
  calls: 10_000,
} as const;

/** For all that is evaluated before the rest: defaults, variable files, and the sources of modules. */
export const CONSTANT_LIMITS = { steps: 5_000_000, bytes: 64 * 2 ** 20 } as const;

/** What `pawl init` takes from others. */
export const FETCH_LIMITS = {
  packages: 500,
  /** Of one archive, both packed and unpacked. */
  archiveBytes: 256 * 2 ** 20,
  archiveEntries: 50_000,
  /** Of a registry's answer, or a page that names a source. */
  answerBytes: 16 * 2 ** 20,
  redirects: 10,
  /** For one download, or one run of git. */
  minutes: 10,
} as const;
