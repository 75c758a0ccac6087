import * as z from 'zod';
import { flag, integer, text } from '../../../../sdk/fields.ts';
import { atMostOneOf, region } from '../support/schemas.ts';
import { metadataSchema } from './metadata.ts';
import { containerName, headerText, objectName } from './swift.ts';

/** The arguments that say what an object holds. */
export const SOURCES = ['content', 'content_base64', 'source_md5', 'copy_from', 'object_manifest'] as const;

const md5 = text(
  z
    .string()
    .toLowerCase()
    .regex(/^[0-9a-f]{32}$/, 'It is an MD5 in hexadecimal'),
);

export const objectSchema = z
  .strictObject({
    region,
    container_name: containerName().describe('The container.'),
    name: objectName().describe('The name, which may hold any character.'),
    content: text().optional().describe('What it holds, as text.'),
    content_base64: text(z.base64()).optional().describe('What it holds, in Base64, as `filebase64` gives a file.'),
    source_md5: md5.optional().describe('The MD5 of a large `source` in a Terraform folder. The command sets it.'),
    copy_from: text(z.string().regex(/^\/?[^/]+\/./s, 'It is written CONTAINER/NAME'))
      .optional()
      .describe('The object to copy, as `CONTAINER/NAME`. It is copied again only when this or `etag` changes.'),
    object_manifest: text(z.string().regex(/^[^/]+\//, 'It is written CONTAINER/PREFIX'))
      .optional()
      .describe('Makes it stand for all the objects that start with `CONTAINER/PREFIX`, one after another.'),
    etag: md5.optional().describe('The MD5 that its content must have.'),
    content_type: headerText().optional().describe('The media type. By default, Swift goes by the name.'),
    detect_content_type: flag().optional().describe('Whether Swift goes by the name whatever `content_type` says.'),
    content_disposition: headerText().optional().describe('The `Content-Disposition` that it is served with.'),
    content_encoding: headerText().optional().describe('The `Content-Encoding` that it is served with.'),
    delete_at: text(z.iso.datetime({ offset: true }))
      .optional()
      .describe('When Swift deletes it, as in `2030-01-31T12:00:00Z`.'),
    delete_after: integer(1).optional().describe('How many seconds after its last change Swift deletes it.'),
    metadata: metadataSchema,
  })
  .superRefine(atMostOneOf(...SOURCES))
  .superRefine(atMostOneOf('delete_at', 'delete_after'));

export type ObjectSpec = z.infer<typeof objectSchema>;
