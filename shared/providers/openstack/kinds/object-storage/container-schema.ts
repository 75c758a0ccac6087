import * as z from 'zod';
import { blocks, flag, text } from '../../../../sdk/fields.ts';
import { addIssue, region } from '../support/schemas.ts';
import { metadataSchema } from './metadata.ts';
import { containerName, headerText } from './swift.ts';

const legacyVersioning = z.strictObject({
  type: text(
    z
      .string()
      .toLowerCase()
      .regex(/^(versions|history)$/, 'It is "versions" or "history"'),
  ).describe(
    'With `versions`, a delete brings the last version back. With `history`, it is archived like any other change.',
  ),
  location: containerName().describe('The container for the old versions.'),
});

export const containerSchema = z
  .strictObject({
    region,
    name: containerName().optional().describe('The name. By default, one made from the stack and the resource.'),
    container_read: headerText().optional().describe('Who else may read it. `.r:*,.rlistings` is everybody.'),
    container_write: headerText().optional().describe('Who else may write to it, as in `PROJECT_ID:USER_ID`.'),
    container_sync_to: headerText().optional().describe('The container that Swift copies its objects to.'),
    container_sync_key: headerText().optional().describe('The secret that the two containers share.'),
    versioning: flag().optional().describe('Whether old versions of its objects are kept. They are not, by default.'),
    versioning_legacy: blocks(legacyVersioning, 1).optional().describe('Keeps old versions in another container.'),
    metadata: metadataSchema,
    force_destroy: flag().optional().describe('Whether its delete takes along every object, with all its versions.'),
    storage_policy: headerText().optional().describe('The storage policy. By default, the cloud chooses.'),
    storage_class: headerText().optional().describe("The storage class, where the cloud has Ceph's gateway."),
  })
  .superRefine(({ versioning, versioning_legacy = [] }, context) => {
    if (versioning && versioning_legacy.length > 0)
      addIssue(context, 'versioning_legacy', 'Give versioning or versioning_legacy, not both');
  });

export type ContainerSpec = z.infer<typeof containerSchema>;
