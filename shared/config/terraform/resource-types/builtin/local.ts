import { STRING } from '../../../../language/values/types.ts';
import { argument } from '../arguments.ts';
import { type Declaration, namesIn, type Provider } from '../declaration.ts';

const CHECKSUMS = 'content_md5 content_sha1 content_sha256 content_sha512 content_base64sha256 content_base64sha512';

const written = (name: string, contents: string, sensitive: string, mode: string): Declaration => ({
  kind: `builtin.local_${name}`,
  gives: CHECKSUMS,
  plain: CHECKSUMS,
  sensitive,
  keepsEmpty: contents,
  defaults: { file_permission: mode, directory_permission: mode },
  adjust(_, config, refuse) {
    const names = namesIn(contents);
    const given = names.map((it) => argument(config, it).kind).filter((kind) => kind !== 'null');
    if (given.length === 0 || given.filter((kind) => kind !== 'unknown').length > 1)
      refuse([], `Give exactly one of ${names.join(', ')}`);
  },
});

/** The compiler reads the file, and gives the attributes. */
const read = (name: string, sensitive?: string): Declaration => ({
  kind: `builtin.local_${name}`,
  lookup: 'one',
  without: 'content_sha1',
  gives: CHECKSUMS,
  attributes: { content: { type: STRING }, content_base64: { type: STRING } },
  sensitive,
});

export const LOCAL: Provider = {
  managed: {
    file: written('file', 'content sensitive_content content_base64 source', 'sensitive_content', '0777'),
    sensitive_file: written('sensitive_file', 'content content_base64 source', 'content content_base64', '0700'),
  },
  data: { file: read('file'), sensitive_file: read('sensitive_file', 'content content_base64') },
  others: { managed: [], data: ['command'] },
};
