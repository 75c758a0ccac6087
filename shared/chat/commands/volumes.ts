import { digest, type JsonObject, refuse } from '../../base/index.ts';
import { unknownKind } from '../../config/manifest/kind-names.ts';
import { quote } from '../../config/manifest/problems.ts';
import { addressPattern } from '../../config/manifest/scalars.ts';
import { type Resource, withTerms } from '../../service/index.ts';
import { type Asking, type Command, cloudEventOf, oneWord, reviewed, toConfirm } from '../command.ts';
import type { Decision } from '../records.ts';
import { md } from '../reply.ts';
import { durationOf, gigabytesOf, pick, splitPairs, withUnits } from '../words.ts';
import { findResource, labelOf } from './find.ts';
import { applying, destroying } from './stacks.ts';

const VOLUME = 'openstack.volume';
const SERVER = 'openstack.server';
const ATTACHMENT = 'openstack.volume_attachment';

const literal = (text: string): string => text.replaceAll('${', () => '$${');

/** A volume made in chat has a stack of its own. Any name will do, and two names never share a stack. */
function volumeStack({ job }: Asking, name: string): string {
  const slug = name.replace(/[^\w.-]+/g, '').slice(0, 24);
  return `${job.scope.prefix}vol-${slug === name ? name : `${slug}-${digest(name).slice(0, 8)}`}`;
}

/** Holds the attachments of a volume that no stack manages. */
function attachmentStack({ job }: Asking, { id }: Resource): string {
  return `${job.scope.prefix}attach-${id}`;
}

function targetOf({ stack, name, kind, id }: Resource): JsonObject {
  return stack ? { stack, name } : { kind, id };
}

export const volumeCreate: Command = {
  usage: 'NAME SIZE [ttl=…] [type=…] [zone=…]',
  about: 'Make a volume',
  aliases: ['create volume'],
  touches: 'change',
  read(words) {
    const { plain, pairs } = splitPairs(withUnits(words));
    const options = new Map(
      pairs.map(([key, value]) => [pick('option', key, ['name', 'size', 'ttl', 'type', 'zone']), value]),
    );
    const operands = [options.get('name') ?? [], plain, options.get('size') ?? []].flat();
    const isSizeFirst = gigabytesOf(operands[1] ?? '') === undefined && gigabytesOf(operands[0] ?? '') !== undefined;
    const [name, asked] = isSizeFirst ? operands.toReversed() : operands;
    if (!name?.trim() || asked === undefined || operands.length > 2) return undefined;
    const size = gigabytesOf(asked);
    if (!size || !Number.isInteger(size))
      refuse('invalid', `A size is a whole number of GB, such as 10GB, not ${quote(asked)}`);
    const [ttl, type, zone] = [options.get('ttl'), options.get('type'), options.get('zone')];
    const spec = {
      name: literal(name),
      size,
      volume_type: type && literal(type),
      availability_zone: zone && literal(zone),
    };
    const manifest = { ttl: ttl && durationOf(ttl), resources: { volume: { kind: VOLUME, spec } } };
    return async (asking) => {
      const stack = volumeStack(asking, name);
      const taken = `${quote(name)} exists already, as stack ${stack}`;
      const known = await asking.service.stack(stack);
      if (known && known.phase !== 'destroyed') refuse('already_exists', taken);
      const decision = await applying(asking, { type: 'pawl.stack.apply', data: { stack, ...manifest } });
      // Of two that ask at once, the second must not change the first one's volume.
      const isRaced = decision.event?.data.if_revision !== (known?.revision ?? 0);
      return isRaced ? refuse('already_exists', taken) : decision;
    };
  },
};

export const attach: Command = {
  usage: 'VOLUME to SERVER',
  about: 'Attach a volume',
  aliases: ['volume attach'],
  touches: 'change',
  read(words) {
    const [from, to, ...rest] = words.length === 3 && words[1]?.toLowerCase() === 'to' ? words.toSpliced(1, 1) : words;
    if (!from || !to || rest.length > 0) return undefined;
    return async (asking) => {
      const [volume, server] = [await existing(asking, VOLUME, from), await existing(asking, SERVER, to)];
      const stack = volume.stack ?? attachmentStack(asking, volume);
      // A reference orders the two, so that a destroy detaches first. No reference can name an address.
      const idOf = (it: Resource): string =>
        it.stack === stack && !addressPattern().test(it.name) ? `\${${it.name}.id}` : literal(it.id);
      const { cloud, region } = volume;
      const spec = { volume_id: idOf(volume), instance_id: idOf(server), region };
      const name = `attachment-${digest(volume.id, server.id).slice(0, 8)}`;
      return applying(asking, { type: 'pawl.resource.apply', data: { stack, name, kind: ATTACHMENT, cloud, spec } });
    };
  },
};

async function existing(asking: Asking, kind: string, typed: string): Promise<Resource> {
  const found = await findResource(asking, kind, typed);
  if (found.kind !== kind) refuse('invalid', `${labelOf(found)} is of the kind ${found.kind}, not ${kind}`);
  return found.id ? found : refuse('not_found', `${labelOf(found)} has not been made yet`);
}

export const detach: Command = {
  usage: 'VOLUME',
  about: 'Release a volume from every server',
  aliases: ['volume detach'],
  touches: 'change',
  read: oneWord(async (asking, typed) => {
    const volume = await existing(asking, VOLUME, typed);
    const stack = attachmentStack(asking, volume);
    const links = volume.stack ? [] : await asking.service.resources(stack);
    const isOurs = links.length > 0 && links.every(({ kind }) => kind === ATTACHMENT);
    const event = isOurs
      ? { type: 'pawl.stack.destroy', data: { stack } }
      : { type: 'pawl.resource.detach', data: targetOf(volume) };
    const review = await reviewed(asking, event);
    const isHarmless = review.plan.changes.every(
      ({ kind, action }) => kind === ATTACHMENT || !/delete|replace/.test(action),
    );
    return isHarmless
      ? { event: withTerms(event, review.terms) }
      : toConfirm(asking, md`To detach ${labelOf(volume)}:`, review, event);
  }),
};

export const remove: Command = {
  usage: '[KIND] RESOURCE',
  about: 'Detach and delete a volume or another resource, once confirmed',
  aliases: ['volume delete', 'rm', 'remove'],
  touches: 'change',
  read(words) {
    const [typed, kind = VOLUME] = words.toReversed();
    if (!typed || words.length > 2) return undefined;
    return async (asking) => {
      const { kinds } = asking.runtime;
      const known = [kind.toLowerCase(), `openstack.${kind.toLowerCase()}`].find((name) => kinds.has(name));
      const found = await findResource(asking, known ?? refuse('invalid', unknownKind(kind, kinds)), typed);
      if (words.length === 2 && found.kind !== known)
        refuse('invalid', `${labelOf(found)} is of the kind ${found.kind}`);
      return deleting(asking, found);
    };
  },
};

async function deleting(asking: Asking, found: Resource): Promise<Decision> {
  const { service, job } = asking;
  if (found.name === 'volume' && found.stack?.startsWith(`${job.scope.prefix}vol-`)) {
    const others = (await service.resources(found.stack)).filter(
      ({ name, id }) => name !== found.name || id !== found.id,
    );
    if (others.every(({ kind }) => kind === ATTACHMENT)) return destroying(asking, found.stack);
  }
  const event = { type: 'pawl.resource.delete', data: targetOf(found) };
  const review = await reviewed(asking, event);
  const holders = found.stack ? undefined : (await service.inspect(cloudEventOf(job, event))).found?.holders;
  const described = found.stack ? {} : { resource: found.name, ...(holders && { detaches: holders }) };
  const changes = review.plan.changes.map((change) => ({ ...change, ...described }));
  const shown = { ...review, plan: { ...review.plan, changes } };
  return toConfirm(asking, md`This would delete ${labelOf(found)}.`, shown, event);
}
