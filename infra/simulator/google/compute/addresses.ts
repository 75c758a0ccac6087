import * as z from 'zod';
import { inUse, invalidField, parsed } from '../errors.ts';
import type { Google } from '../state.ts';
import { publicAddress } from './machine.ts';
import { link } from './paths.ts';
import { add, type Body, entriesOf, fingerprint, named } from './store.ts';
import { addressIn, interfacesIn, usable } from './topology.ts';
import { type Collection, creating, deleting, setLabels } from './work.ts';

const shape = named.extend({
  address: z.string().optional(),
  addressType: z.enum(['EXTERNAL', 'INTERNAL']).default('EXTERNAL'),
  subnetwork: z.string().optional(),
  networkTier: z.string().optional(),
});

function usersOf(google: Google, { address, subnetwork }: Body): string[] {
  const users = interfacesIn(google).filter((it) =>
    subnetwork
      ? it.subnetwork === subnetwork && it.networkIP === address
      : it.accessConfigs?.some(({ natIP }) => natIP === address),
  );
  return users.map(({ instance }) => instance);
}

export const addresses: Collection = {
  scopes: ['regions'],

  view(google, _id, body) {
    const users = usersOf(google, body).map(link);
    return { ...body, users, status: users.length > 0 ? 'IN_USE' : body.status };
  },

  insert({ google, home, body }) {
    // Only setLabels gives it labels.
    const { labels: _labels, ...given } = parsed(shape, body);
    const isInternal = given.addressType === 'INTERNAL';
    const stray = isInternal ? given.networkTier && 'networkTier' : given.subnetwork && 'subnetwork';
    if (stray)
      throw invalidField(`resource.${stray}`, given[stray], `It cannot be set for an ${given.addressType} address.`);
    const subnetwork = isInternal
      ? usable(google, home, 'subnetwork', given.subnetwork ?? `${home}/subnetworks/default`)
      : undefined;
    const address = subnetwork
      ? addressIn(google, subnetwork, given.address)
      : (given.address ?? publicAddress(google));
    const usual = { networkTier: 'PREMIUM', ...(isInternal && { purpose: 'GCE_ENDPOINT' }) };
    const whole = {
      ...usual,
      ...given,
      address,
      subnetwork,
      status: 'RESERVING',
      labelFingerprint: fingerprint(google),
    };
    const id = `${home}/addresses/${given.name}`;
    if (
      entriesOf(google, 'addresses').some(
        (it) => it.id !== id && it.body.address === address && it.body.subnetwork === subnetwork,
      )
    )
      throw invalidField('resource.address', address, 'Specified IP address is already reserved.');
    if (!isInternal && given.address && usersOf(google, whole).length === 0)
      throw invalidField('resource.address', address, 'Specified IP address is not allocated to the project.');
    const entry = add(google, id, 'google.address', whole);
    return {
      ...creating(google, entry, 'gce_address_create', 100),
      finish: () => Object.assign(entry.body, { status: 'RESERVED' }),
    };
  },

  remove({ google }, entry) {
    const [user] = usersOf(google, entry.body);
    if (user) throw inUse('address', entry.id, user);
    const { status } = entry.body;
    const work = deleting(google, entry, 'gce_address_delete', 100);
    // It has no status for that.
    entry.body.status = status;
    return work;
  },

  methods: { 'POST setLabels': setLabels },
};
