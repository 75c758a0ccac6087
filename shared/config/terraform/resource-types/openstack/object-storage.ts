import { NUMBER, STRING } from '../../../../language/values/types.ts';
import { argument, isSet } from '../arguments.ts';
import type { Declarations } from '../declaration.ts';
import { NO_EFFECT, NOT_READ } from './common.ts';

const SOURCES = ['content', 'source', 'copy_from', 'object_manifest'];

export const OBJECT_STORAGE: Declarations = {
  objectstorage_container_v1: {
    kind: 'openstack.object_container',
    attributes: {
      // Swift keeps no media type for a container.
      content_type: NO_EFFECT,
      container_read: NOT_READ,
      container_write: NOT_READ,
      container_sync_to: NOT_READ,
      metadata: NOT_READ,
      versioning_legacy: { formerly: 'versioning' },
    },
    required: 'name',
    computed: 'storage_policy storage_class',
    sets: 'versioning_legacy',
    plain: 'name storage_policy storage_class',
    defaults: { versioning: false, force_destroy: false },
  },
  objectstorage_object_v1: {
    kind: 'openstack.object',
    without: 'content_base64 source_md5',
    gives: 'last_modified',
    attributes: {
      source: { type: STRING, optional: true, field: false, decides: ['content_base64', 'source_md5'] },
      metadata: NOT_READ,
      content_length: { type: NUMBER },
      date: { type: STRING, unreadable: 'It is the time of the last read. Use last_modified' },
      trans_id: { type: STRING, unreadable: 'It is the id of the last read' },
    },
    upload: { argument: 'source', content: 'content_base64', md5: 'source_md5' },
    computed: 'content_disposition content_encoding content_type delete_at etag object_manifest',
    plain: 'name container_name content_type etag',
    keepsEmpty: 'content',
    defaults: { detect_content_type: false },
    adjust(_, config, refuse) {
      const given = SOURCES.map((it) => argument(config, it)).filter(({ kind }) => kind !== 'null');
      if (given.length === 0 || given.filter(isSet).length > 1) refuse([], `Give exactly one of ${SOURCES.join(', ')}`);
    },
  },
};
