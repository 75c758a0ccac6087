import { isOutput, partsOf } from '../../../../base/index.ts';
import { asLastSent, type FieldRule, mapRule, option } from '../../../../sdk/index.ts';
import { flavorNamed, flavorWithId, unlessUnknown } from '../support/names.ts';
import { nameRule, tagsRule } from '../support/rules.ts';
import { type Aspect, meaningOf, whyNot } from '../support/server-statuses.ts';
import { bootVolume, refuseDisks, sameDisks, swapsBootVolume, withBootVolume } from './disks.ts';
import { sameGroups } from './groups.ts';
import { networkRule } from './interfaces.ts';
import { wasNotImported } from './not-imported.ts';
import { type Detailed, hasFlavor } from './observed.ts';
import { cannotRebuild, hasNewImage, imageRule, whyBootVolumeIsLeft, whyFilesAreLost } from './rebuild.ts';

type Refusal = NonNullable<FieldRule<Detailed>['refuse']>;

/** What the server's status rules out, unless the same request wakes it or confirms its resize. */
function unlessAllowed(aspect: Aspect): Refusal {
  return (_change, { raw, state }, { power_state }) => {
    const wakes = meaningOf(raw).wake && power_state !== undefined && power_state !== raw.status.toLowerCase();
    const mayPass = !raw.locked && (wakes || raw.status === 'VERIFY_RESIZE');
    return state === 'ready' && !mayPass ? whyNot(raw, aspect) : undefined;
  };
}

const refuseRebuild: Refusal = (change, observed, spec, context) =>
  whyFilesAreLost(observed.raw, spec) ?? unlessAllowed('image')(change, observed, spec, context);

const blockDeviceRule: FieldRule<Detailed> = {
  cleared: [],
  same: sameDisks,
  fixedPart: bootVolume,
  asMade: withBootVolume,
  whyReplaced: 'Nova cannot swap the volume that a server boots from, nor before Zed give it a new image.',
  // One that would leave its boot volume behind is refused instead.
  inPlaceIf: async (change, observed, context) =>
    !swapsBootVolume(change, observed) &&
    (!(await cannotRebuild(context, observed.raw, change)) ||
      Boolean(await whyBootVolumeIsLeft(context, observed.raw))),
  replacesIfUnknown: async (change, { raw }, context, spec) =>
    partsOf(bootVolume(change.to, spec)).some(isOutput) || (await cannotRebuild(context, raw, change)),
  async refuse(change, observed, spec, context) {
    const { raw } = observed;
    if (swapsBootVolume(change, observed)) return undefined;
    if (await cannotRebuild(context, raw, change))
      return (await whyBootVolumeIsLeft(context, raw)) ?? refuseDisks(change, observed);
    const byStatus = hasNewImage(change) ? refuseRebuild : unlessAllowed('volumes');
    return refuseDisks(change, observed) ?? byStatus(change, observed, spec, context);
  },
};

const FIRST_BOOT =
  'Nova changes it only by a rebuild. Terraform makes a new server for it, on which provisioners run again, and so does Pawl.';

export const fields: Record<string, FieldRule<Detailed>> = {
  name: nameRule,
  metadata: { ...mapRule, refuse: unlessAllowed('metadata') },
  tags: { ...tagsRule, refuse: unlessAllowed('tags') },
  admin_pass: { inPlace: true, same: wasNotImported, refuse: unlessAllowed('password') },
  flavor_name: {
    inPlace: true,
    refuse: unlessAllowed('flavor'),
    // A create also takes a flavor's id here.
    same: async ({ from, to }, _observed, context) =>
      (await unlessUnknown(flavorNamed(context, String(to))))?.name === from,
  },
  flavor_id: {
    inPlace: true,
    refuse: unlessAllowed('flavor'),
    async same(change, { raw }, context) {
      if (raw.status === 'VERIFY_RESIZE') return false;
      const flavor = await unlessUnknown(flavorWithId(context, String(change.to)));
      // A server outlives its flavor.
      return flavor ? hasFlavor(raw, flavor) : asLastSent(change);
    },
  },
  power_state: {
    inPlace: true,
    cleared: 'active',
    refuse: unlessAllowed('power state'),
    // A cloud may wait before it offloads a shelved server.
    same: ({ from, to }) => (from === 'shelved' && to === 'shelved_offloaded') || (from === 'build' && to === 'active'),
  },
  security_groups: { inPlace: true, cleared: ['default'], same: sameGroups },
  block_device: blockDeviceRule,
  network: {
    ...networkRule,
    refuse: async (change, observed, spec, context) =>
      (await networkRule.inPlaceIf?.(change, observed, context))
        ? unlessAllowed('ports')(change, observed, spec, context)
        : undefined,
  },
  image_id: { ...imageRule, refuse: refuseRebuild },
  image_name: { ...imageRule, refuse: refuseRebuild },
  // A cloud may force a config drive, and a shelved server is in no zone.
  config_drive: { same: asLastSent },
  availability_zone: { same: asLastSent },
  key_pair: { cleared: '', whyReplaced: FIRST_BOOT },
  user_data: { cleared: '', same: wasNotImported, whyReplaced: FIRST_BOOT },
  personality: {
    same: wasNotImported,
    whyReplaced:
      'Nova never shows the files, so nothing could tell whether a rebuild whose answer was lost has written them.',
  },
  stop_before_destroy: option,
  force_delete: option,
  vendor_options: option,
};
