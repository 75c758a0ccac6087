import * as z from 'zod';
import { checkFingerprint, invalid, invalidField, parsed } from '../errors.ts';
import type { Google } from '../state.ts';
import {
  attachable,
  attachDisk,
  connect,
  detachDisk,
  deviceOf,
  disconnect,
  diskOf,
  emitAttachment,
  type Instance,
} from './attachments.ts';
import { addDisk, diskBody } from './disks.ts';
import {
  accessConfig,
  accessShape,
  accountsOf,
  aliasRange,
  aliasShape,
  type Machine,
  machineIn,
  machineShape,
  machineTypeIn,
  metadataShape,
  platformOf,
  schedulingOf,
  schedulingShape,
  tagsShape,
} from './machine.ts';
import { resolve } from './paths.ts';
import { add, checkFree, drop, type Entry, emit, fingerprint, named } from './store.ts';
import { propertiesIn } from './templates.ts';
import { type Collection, changing, type Request, setLabels, type Work } from './work.ts';

const shape = machineShape.extend(named.shape);

/** Checks everything first, so that a refusal leaves nothing behind. */
export function addInstance(
  google: Google,
  home: string,
  kind: string,
  body: unknown,
  partOf?: string,
): Entry<Instance> {
  const given = parsed(shape, body);
  const id = `${home}/instances/${given.name}`;
  checkFree(google, id);
  if (!given.disks[0]?.boot)
    throw invalidField('resource.disks[0].boot', false, 'The first disk must be the boot disk.');
  const machine = machineIn(google, home, given);
  const plans = given.disks.map((attached, at) => {
    const { diskName, diskType: type, diskSizeGb: sizeGb, ...params } = attached.initializeParams ?? {};
    const name = diskName ?? (at === 0 ? given.name : `${given.name}-${at}`);
    // A disk that has the name already is used as it is.
    const source =
      attached.source ?? (google.resources.has(`${home}/disks/${name}`) ? `${home}/disks/${name}` : undefined);
    if (attached.type === 'SCRATCH') return { attached };
    if (source) return { attached, disk: attachable(google, home, { ...attached, source }) };
    return { attached, fresh: diskBody(google, home, { ...params, name, type, sizeGb }) };
  });
  const own = {
    disks: [],
    status: 'PROVISIONING',
    cpuPlatform: 'Intel Broadwell',
    labelFingerprint: fingerprint(google),
  };
  const whole = { canIpForward: false, deletionProtection: false, ...given, ...machine, ...own };
  const instance = add(google, id, kind, whole as Instance, partOf);
  for (const { attached, disk, fresh } of plans) {
    const connected = fresh ? addDisk(google, home, { ...fresh, status: 'READY' }, partOf ?? id) : disk;
    connect(google, instance, attached, connected);
  }
  return instance;
}

function beginDelete(google: Google, instance: Entry<Instance>, cause?: string): void {
  emit(google, 'delete', instance, cause);
  instance.body.status = 'STOPPING';
  for (const attached of instance.body.disks) emitAttachment(google, 'delete', instance, attached, instance.id);
}

function dropInstance(google: Google, instance: Entry<Instance>): void {
  for (const attached of instance.body.disks) {
    disconnect(google, instance, attached);
    const disk = attached.source && attached.autoDelete ? diskOf(google, attached) : undefined;
    if (!disk || disk.body.users.length > 0) continue;
    emit(google, 'delete', disk, instance.id);
    drop(google, disk);
  }
  drop(google, instance);
}

/** Deletes at once an instance that goes with its group or cluster. */
export function deleteMember(google: Google, instance: Entry<Instance>, cause: string): void {
  beginDelete(google, instance, cause);
  dropInstance(google, instance);
}

/** A change of status, which shows as `passing` until the operation ends. */
function moving(instance: Entry<Instance>, name: string, passing: string, status: unknown, changes = {}): Work {
  const work = changing(instance, name, { ...changes, status: passing }, 200);
  return { ...work, finish: () => Object.assign(instance.body, { status }) };
}

const edit = ({ google }: Request, instance: Entry<Instance>, changes: object): Work =>
  changing(instance, 'gce_instance_update', { ...changes, fingerprint: fingerprint(google) });

/** The fields that `update` takes here, and whether each needs a restart. */
function rewrite(request: Request, instance: Entry<Instance>): Work {
  const { google, home, query } = request;
  const given = parsed(shape, request.body);
  checkFingerprint(given.fingerprint, instance.body.fingerprint);
  if (given.disks.length !== instance.body.disks.length)
    throw invalid('The simulator changes disks only through attachDisk and detachDisk.');
  const { minCpuPlatform, shieldedInstanceConfig, description, canIpForward } = given;
  const cold = {
    machineType: machineTypeIn(home, given.machineType),
    serviceAccounts: accountsOf(given),
    minCpuPlatform: platformOf(minCpuPlatform),
    shieldedInstanceConfig,
  };
  const isCold = Object.entries(cold).some(
    ([key, value]) => JSON.stringify(value) !== JSON.stringify(instance.body[key]),
  );
  const changes = { ...cold, description, canIpForward };
  if (!isCold || instance.body.status === 'TERMINATED') return edit(request, instance, changes);
  if (query.get('mostDisruptiveAllowedAction') !== 'RESTART')
    throw invalid('This update needs a RESTART, which the request does not allow.');
  return moving(instance, 'gce_instance_restart', 'STOPPING', 'RUNNING', {
    ...changes,
    fingerprint: fingerprint(google),
  });
}

function changeAccess(
  request: Request,
  instance: Entry<Instance>,
  change: (configs: Machine['networkInterfaces'][number]['accessConfigs']) => object[],
): Work {
  const name = request.query.get('networkInterface');
  const { networkInterfaces: all } = instance.body;
  if (!all.some((each) => each.name === name))
    throw invalidField('networkInterface', name, 'There is no such interface.');
  return edit(request, instance, {
    networkInterfaces: all.map((each) =>
      each.name === name ? { ...each, accessConfigs: change(each.accessConfigs) } : each,
    ),
  });
}

const patchShape = z.object({
  fingerprint: z.string().optional(),
  stackType: z.string().optional(),
  aliasIpRanges: z.array(aliasShape).optional(),
});

function updateInterface(request: Request, instance: Entry<Instance>): Work {
  const name = request.query.get('networkInterface');
  const { networkInterfaces: all } = instance.body;
  const held = all.find((each) => each.name === name);
  if (!held) throw invalidField('networkInterface', name, 'There is no such interface.');
  const { aliasIpRanges = held.aliasIpRanges, stackType = held.stackType, ...given } = parsed(patchShape, request.body);
  checkFingerprint(given.fingerprint, held.fingerprint);
  const lacks = (ranges: typeof aliasIpRanges, others: typeof aliasIpRanges): boolean =>
    others.some(({ ipCidrRange }) => !ranges.some((it) => it.ipCidrRange === ipCidrRange));
  if (lacks(aliasIpRanges, held.aliasIpRanges) && lacks(held.aliasIpRanges, aliasIpRanges))
    throw invalid('Cannot simultaneously add and remove alias IP ranges.');
  const next = {
    ...held,
    stackType,
    aliasIpRanges: aliasIpRanges.map(aliasRange),
    fingerprint: fingerprint(request.google),
  };
  return edit(request, instance, { networkInterfaces: all.map((each) => (each === held ? next : each)) });
}

export const instances: Collection<Instance> = {
  scopes: ['zones'],

  insert({ google, home, query, body }) {
    const template = query.get('sourceInstanceTemplate');
    // Each field that the call gives hides the template's whole.
    const whole = {
      ...(template && propertiesIn(google, resolve(home, 'sourceInstanceTemplate', template), home)),
      ...parsed(named, body),
    };
    const instance = addInstance(google, home, template ? 'google.instance_from_template' : 'google.instance', whole);
    const finish = (): void => void Object.assign(instance.body, { status: 'RUNNING' });
    return {
      target: instance,
      name: 'gce_instance_create',
      ms: 300,
      finish,
      undo: () => dropInstance(google, instance),
    };
  },

  remove({ google }, instance) {
    const { status, deletionProtection } = instance.body;
    if (deletionProtection) throw invalid(`Resource cannot be deleted if it's protected against deletion.`);
    beginDelete(google, instance);
    const undo = (): void => void Object.assign(instance.body, { status });
    return {
      target: instance,
      name: 'gce_instance_delete',
      ms: 250,
      finish: () => dropInstance(google, instance),
      undo,
    };
  },

  methods: {
    PUT: rewrite,
    'PATCH updateNetworkInterface': updateInterface,
    'POST attachDisk': attachDisk,
    'POST detachDisk': detachDisk,
    'POST setLabels': setLabels,
    'POST stop'({ query }, instance) {
      if (instance.body.disks.some(({ type }) => type === 'SCRATCH') && !query.has('discardLocalSsd'))
        throw invalid('An instance with a local SSD stops only with discardLocalSsd.');
      return moving(instance, 'gce_instance_stop', 'STOPPING', 'TERMINATED');
    },
    'POST start': (_request, instance) => moving(instance, 'gce_instance_start', 'STAGING', 'RUNNING'),
    'POST suspend': (_request, instance) => moving(instance, 'gce_instance_stop', 'SUSPENDING', 'SUSPENDED'),
    'POST resume': (_request, instance) => moving(instance, 'gce_instance_start', 'STAGING', 'RUNNING'),
    'POST setMetadata'(request, instance) {
      const given = parsed(metadataShape, request.body);
      checkFingerprint(given.fingerprint, instance.body.metadata?.fingerprint);
      return edit(request, instance, { metadata: { items: given.items, fingerprint: fingerprint(request.google) } });
    },
    'POST setTags'(request, instance) {
      const given = parsed(tagsShape, request.body);
      checkFingerprint(given.fingerprint, instance.body.tags?.fingerprint);
      return edit(request, instance, {
        tags: { items: given.items.toSorted(), fingerprint: fingerprint(request.google) },
      });
    },
    'POST setScheduling': (request, instance) =>
      edit(request, instance, { scheduling: schedulingOf(parsed(schedulingShape, request.body)) }),
    'POST setDeletionProtection': (request, instance) =>
      edit(request, instance, { deletionProtection: request.query.get('deletionProtection') !== 'false' }),
    'POST setDiskAutoDelete'(request, instance) {
      const device = deviceOf(request, instance);
      const autoDelete = parsed(z.stringbool(), request.query.get('autoDelete'));
      return edit(request, instance, {
        disks: instance.body.disks.map((each) => (each === device ? { ...each, autoDelete } : each)),
      });
    },
    'POST addAccessConfig': (request, instance) =>
      changeAccess(request, instance, (configs) => {
        if (configs.length > 0) throw invalid('At most one access config is supported.');
        return [accessConfig(request.google, parsed(accessShape, request.body))];
      }),
    'POST deleteAccessConfig': (request, instance) =>
      changeAccess(request, instance, (configs) =>
        configs.filter(({ name }) => name !== request.query.get('accessConfig')),
      ),
  },
};
