import { byId, closed, type KindRules, naming, prefixed } from './rules.ts';

const CONTAINER = 'openstack.object_container';

const opens = closed('lets others into the project');
const syncs = closed('lets the cloud exchange objects with another container');

export const OBJECT_STORAGE: Record<string, KindRules> = {
  object_container: {
    plain: 'versioning versioning_legacy.type metadata force_destroy storage_policy storage_class',
    rules: {
      // A program that finds its container there already uses it unasked.
      name: prefixed,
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
