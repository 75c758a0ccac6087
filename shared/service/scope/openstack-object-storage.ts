import type { Json } from '../../base/index.ts';
import { isUrlKey } from '../../providers/openstack/kinds/object-storage/metadata.ts';
import { asMap } from '../../sdk/index.ts';
import { byId, closed, type KindRules, naming, prefixed } from './rules.ts';

const CONTAINER = 'openstack.object_container';

const opens = closed('lets others into the project');
const syncs = closed('lets the cloud exchange objects with another container');
const hasNoUrlKey = (metadata: Json): boolean => !Object.keys(asMap(metadata)).some(isUrlKey);

export const OBJECT_STORAGE: Record<string, KindRules> = {
  object_container: {
    plain: 'versioning versioning_legacy.type force_destroy storage_policy storage_class',
    rules: {
      // A program that finds its container there already uses it unasked.
      name: prefixed,
      metadata: closed('has a key for temporary URLs, which let others into the project', hasNoUrlKey),
      container_read: opens,
      container_write: opens,
      container_sync_to: syncs,
      container_sync_key: syncs,
      // Swift moves objects out of it too.
      'versioning_legacy.location': naming(byId(CONTAINER), 'own'),
    },
  },
  object: {
    plain: `content content_base64 etag content_type detect_content_type content_disposition content_encoding delete_at
      delete_after metadata`,
    rules: {
      source_md5: closed("reads a file on the server's machine"),
      container_name: naming(byId(CONTAINER), 'touch'),
      copy_from: naming(
        byId('openstack.object', (_, text) => text.replace(/^\//, '')),
        'touch',
      ),
      object_manifest: naming(
        byId(CONTAINER, (_, text) => text.replace(/\/.*/s, '')),
        'touch',
      ),
    },
    partOf: ({ fields }) => [{ kind: CONTAINER, id: String(fields.container_name) }],
  },
};
