import type { Builtin } from './builtin.ts';
import { CRYPTO_FUNCTIONS } from './text/crypto.ts';
import { ENCODING_FUNCTIONS } from './text/encodings.ts';
import { FILE_FUNCTIONS } from './text/files.ts';
import { FORMAT_FUNCTIONS } from './text/format.ts';
import { REGEX_FUNCTIONS } from './text/regex.ts';
import { STRING_FUNCTIONS } from './text/strings.ts';
import { TEMPLATE_FUNCTIONS } from './text/templates.ts';
import { TFVARS_FUNCTIONS } from './text/tfvars.ts';

/** The functions on strings, encodings, hashes and files. */
export const TEXT_FUNCTIONS: Record<string, Builtin> = {
  ...STRING_FUNCTIONS,
  ...FORMAT_FUNCTIONS,
  ...REGEX_FUNCTIONS,
  ...ENCODING_FUNCTIONS,
  ...CRYPTO_FUNCTIONS,
  ...FILE_FUNCTIONS,
  ...TEMPLATE_FUNCTIONS,
  ...TFVARS_FUNCTIONS,
};
