import { type Answer, json } from '../../core/http.ts';
import { notFound, requireVersion } from '../errors.ts';
import { newestFirst, pagedList } from '../paging.ts';
import { each, quotaRoutes } from '../quotas.ts';
import type { Context, Routes } from '../service.ts';
import { bareTime } from '../timing.ts';
import { equals, type Filters, isTrue, matcher } from './filters.ts';
import { getType, type Message, type VolumeType } from './state.ts';
import { links } from './views.ts';

const MESSAGE_LIFE_MS = 30 * 86_400_000;

const messageFilters: Filters<Message> = {
  resource_uuid: equals('resourceId'),
  resource_type: equals('resourceType'),
  event_id: equals('eventId'),
  request_id: equals('requestId'),
  message_level: (level) => () => level === 'ERROR',
};

function typeView({ id, name, description, multiattach }: VolumeType): object {
  const specs = multiattach ? { multiattach: '<is> True' } : {};
  return { id, name, is_public: true, description, extra_specs: specs, 'os-volume-type-access:is_public': true };
}

function listTypes(context: Context): Answer {
  return pagedList(context, 'volume_types', {
    all: context.cloud.cinder.types,
    view: (_, type) => typeView(type),
    // Cinder names these links in the singular.
    linksKey: 'volume_type_links',
    badMarker: (id) => notFound('Volume type', id),
  });
}

function showType({ cloud }: Context, id: string): Answer {
  const type =
    id === 'default' ? getType(cloud, cloud.cinder.defaultType) : cloud.cinder.types.find((it) => it.id === id);
  if (!type) throw notFound('Volume type', id);
  return json(200, { volume_type: typeView(type) });
}

function messageView(context: Context, message: Message): object {
  return {
    id: message.id,
    event_id: message.eventId,
    user_message: message.text,
    message_level: 'ERROR',
    created_at: bareTime(message.createdAt),
    guaranteed_until: bareTime(message.createdAt + MESSAGE_LIFE_MS),
    request_id: message.requestId,
    links: links(context, `messages/${message.id}`),
    resource_type: message.resourceType,
    resource_uuid: message.resourceId,
  };
}

function listMessages(context: Context): Answer {
  requireVersion(context.version, 3);
  return pagedList(context, 'messages', {
    all: newestFirst(context.cloud.cinder.messages),
    visible: ({ projectId }) => projectId === context.projectId,
    matches: matcher(context, messageFilters),
    view: messageView,
    sortValue: ({ createdAt }) => createdAt,
    badMarker: (id) => notFound('Message', id),
  });
}

function showLimits({ cloud: { cinder } }: Context): Answer {
  const absolute = {
    maxTotalVolumes: cinder.quota.volumes,
    maxTotalSnapshots: cinder.quota.snapshots,
    maxTotalVolumeGigabytes: cinder.quota.gigabytes,
    maxTotalBackups: cinder.quota.backups,
    maxTotalBackupGigabytes: 1000,
    totalVolumesUsed: cinder.volumes.size,
    totalGigabytesUsed: cinder.gigabytesUsed,
    totalSnapshotsUsed: cinder.snapshots.size,
    totalBackupsUsed: cinder.backups.size,
    totalBackupGigabytesUsed: 0,
  };
  return json(200, { limits: { rate: [], absolute } });
}

const quotas = quotaRoutes({
  service: 'cinder',
  path: '/os-quota-sets',
  one: 'quota_set',
  defaultsPath: 'defaults',
  defaults: ({ cloud: { cinder } }) => ({
    ...Object.assign(
      {},
      ...cinder.types.map(({ name }) => each(`volumes_${name} snapshots_${name} gigabytes_${name}`, -1)),
    ),
    groups: 10,
    ...cinder.quota,
    backup_gigabytes: 1000,
    per_volume_gigabytes: -1,
  }),
});

const showLimitsOf = quotas['GET /os-quota-sets/:project'] as Routes[string];

function showUsage({ cloud: { cinder } }: Context, id: string): Answer {
  const entry = (limit: number, used: number): object => ({ limit, in_use: used, reserved: 0 });
  return json(200, {
    quota_set: {
      volumes: entry(cinder.quota.volumes, cinder.volumes.size),
      per_volume_gigabytes: entry(-1, 0),
      snapshots: entry(cinder.quota.snapshots, cinder.snapshots.size),
      gigabytes: entry(cinder.quota.gigabytes, cinder.gigabytesUsed),
      id,
    },
  });
}

export const projectRoutes: Routes = {
  'GET /types': listTypes,
  'GET /types/:id': showType,
  'GET /messages': listMessages,
  'GET /limits': showLimits,
  ...quotas,
  'GET /os-quota-sets/:project': (context, id) =>
    (isTrue(context.call.query.get('usage')) ? showUsage : showLimitsOf)(context, id),
  'GET /os-availability-zone': ({ cloud }) =>
    json(200, {
      availabilityZoneInfo: cloud.cinder.zones.map((zoneName) => ({ zoneName, zoneState: { available: true } })),
    }),
};
