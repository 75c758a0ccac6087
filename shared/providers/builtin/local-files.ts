// Files on the machine that applies. These kinds only keep the record: the `pawl` command reads and writes the files.

import { createHash } from 'node:crypto';
import * as z from 'zod';
import { text } from '../../sdk/fields.ts';
import type { Kind } from '../../sdk/index.ts';
import { builtinKind, invalid, pureLookup } from './define.ts';

const OUTPUTS = {
  id: 'The SHA-1 of the content, in hex.',
  content_md5: 'Its MD5, in hex.',
  content_sha1: 'Its SHA-1, in hex.',
  content_sha256: 'Its SHA-256, in hex.',
  content_sha512: 'Its SHA-512, in hex.',
  content_base64sha256: 'Its SHA-256, in base64.',
  content_base64sha512: 'Its SHA-512, in base64.',
};

/** A checksum lets anybody test guesses, so it is as sensitive as the content. */
const CONTENTS = ['content', 'content_base64', 'sensitive_content'];

export function checksumsOf(content: Uint8Array): Record<keyof typeof OUTPUTS, string> {
  const hash = (algorithm: string): Buffer => createHash(algorithm).update(content).digest();
  const [sha1, sha256, sha512] = [hash('sha1').toString('hex'), hash('sha256'), hash('sha512')];
  return {
    id: sha1,
    content_md5: hash('md5').toString('hex'),
    content_sha1: sha1,
    content_sha256: sha256.toString('hex'),
    content_sha512: sha512.toString('hex'),
    content_base64sha256: sha256.toString('base64'),
    content_base64sha512: sha512.toString('base64'),
  };
}

function localFile(name: string, mode: string, more: Record<string, z.ZodType>, sensitiveSources?: string[]): Kind {
  const filename = text(z.string().min(1)).describe("The file's path, from the root module's folder.");
  const permission = (what: string): z.ZodType =>
    text(z.string().regex(/^0?[0-7]{3}$/, 'Must be three octal digits, such as "0644"'))
      .optional()
      .describe(`The mode of ${what}, before the umask. By default \`${mode}\`.`);
  const contents = {
    content: text().optional().describe('The text to write.'),
    content_base64: text().optional().describe('The bytes to write, in base64.'),
    source: text().optional().describe('A file to copy.'),
    ...more,
  };
  return builtinKind({
    name: `builtin.${name}`,
    description: 'A file on the machine that applies. It works only from Terraform files.',
    schema: z.strictObject({
      filename,
      ...contents,
      file_permission: permission('the file'),
      directory_permission: permission('the folders that are made for it'),
    }),
    defaults: { file_permission: mode, directory_permission: mode },
    outputs: OUTPUTS,
    madeFrom: Object.fromEntries(Object.keys(OUTPUTS).map((output) => [output, CONTENTS])),
    isLocal: true,
    sensitiveSources,
    generate: () => ({}),
    lookup: pureLookup(
      z.strictObject({
        filename,
        content_sha1: text().optional().describe('Set by the command, which reads the file.'),
      }),
      ({ content_sha1: id }) =>
        id ? { id, content_sha1: id } : invalid('A local file is read only by a data block in a .tf file. Use file()'),
    ),
  });
}

export const LOCAL_FILES: Kind[] = [
  localFile('local_file', '0777', { sensitive_content: text().optional().describe('As `content`, but sensitive.') }),
  localFile('local_sensitive_file', '0700', {}, ['source']),
];
