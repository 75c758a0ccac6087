import * as z from 'zod';
import { invalid, invalidField, notFound } from '../errors.ts';
import { type Google, PROJECT_NUMBER } from '../state.ts';
import { isOffered } from './catalog.ts';
import { link, resolve } from './paths.ts';
import { fingerprint, labelsShape } from './store.ts';
import { addressIn, interfacesIn, placeOf } from './topology.ts';

const word = z.string().optional();
const yes = z.boolean().optional();

export const attachedShape = z.looseObject({
  source: word,
  deviceName: word,
  boot: yes,
  autoDelete: yes,
  mode: z.enum(['READ_WRITE', 'READ_ONLY']).default('READ_WRITE'),
  type: z.enum(['PERSISTENT', 'SCRATCH']).default('PERSISTENT'),
  initializeParams: z
    .looseObject({
      diskName: word,
      diskType: word,
      diskSizeGb: z.coerce.string().optional(),
      sourceImage: word,
      sourceSnapshot: word,
    })
    .optional(),
});

export const accessShape = z.looseObject({ name: z.string().default('external-nat'), natIP: word });
export const aliasShape = z.looseObject({ ipCidrRange: z.string() });
export const tagsShape = z.object({ items: z.array(z.string()).default([]), fingerprint: word });
export const metadataShape = z.object({
  items: z.array(z.object({ key: z.string(), value: z.string() })).default([]),
  fingerprint: word,
});
export const schedulingShape = z.looseObject({
  automaticRestart: yes,
  onHostMaintenance: word,
  preemptible: yes,
  provisioningModel: word,
});

/** What an instance and a template's properties share. */
export const machineShape = z.looseObject({
  machineType: z.string(),
  labels: labelsShape.optional(),
  disks: z.array(attachedShape).min(1),
  networkInterfaces: z
    .array(
      z.looseObject({
        network: word,
        subnetwork: word,
        networkIP: word,
        fingerprint: word,
        accessConfigs: z.array(accessShape).default([]),
        aliasIpRanges: z.array(aliasShape).default([]),
      }),
    )
    .min(1),
  tags: tagsShape.optional(),
  metadata: metadataShape.optional(),
  scheduling: schedulingShape.optional(),
  serviceAccounts: z
    .array(z.object({ email: z.string(), scopes: z.array(z.string()).default([]) }))
    .max(1)
    .optional(),
});
export type Machine = z.infer<typeof machineShape>;

export function offered(home: string, field: string, reference: string): string {
  const id = resolve(home, field, reference);
  if (!isOffered(id)) throw notFound(id);
  return link(id);
}

export function machineTypeIn(home: string, reference: string): string {
  const id = resolve(home, 'machineType', reference);
  if (isOffered(id) && id.startsWith(`${home}/machineTypes/`)) return link(id);
  throw invalidField('resource.machineType', reference, 'Machine type does not exist in this zone.');
}

export function schedulingOf(given: Machine['scheduling']): NonNullable<Machine['scheduling']> {
  const whole = {
    automaticRestart: true,
    onHostMaintenance: 'MIGRATE',
    preemptible: false,
    provisioningModel: 'STANDARD',
    ...given,
  };
  const isSpot = whole.preemptible || whole.provisioningModel === 'SPOT';
  if (isSpot && (whole.automaticRestart || whole.onHostMaintenance === 'MIGRATE')) {
    throw invalid('A preemptible instance can neither restart automatically nor migrate.');
  }
  return whole;
}

export function accountsOf({ serviceAccounts = [] }: Machine): Machine['serviceAccounts'] {
  const usual = `${PROJECT_NUMBER}-compute@developer.gserviceaccount.com`;
  return serviceAccounts.map(({ email, scopes }) => ({ email: email === 'default' ? usual : email, scopes }));
}

/** From the range that is set aside for benchmarks, so nobody owns it. */
export function publicAddress(google: Google): string {
  const serial = ++google.serial;
  return `198.18.${(serial >> 7) % 256}.${2 + (serial % 128)}`;
}

export function accessConfig(google: Google, given: z.infer<typeof accessShape>): z.infer<typeof accessShape> {
  const { natIP = publicAddress(google) } = given;
  if (interfacesIn(google).some(({ accessConfigs }) => accessConfigs?.some((it) => it.natIP === natIP)))
    throw invalidField('resource.natIP', natIP, 'The specified external IP address is already in use.');
  return { kind: 'compute#accessConfig', type: 'ONE_TO_ONE_NAT', networkTier: 'PREMIUM', ...given, natIP };
}

function placed(google: Google, home: string, given: Machine['networkInterfaces'][number]): object {
  const place = placeOf(google, home, given);
  return { ...place, networkIP: addressIn(google, place.subnetwork, given.networkIP) };
}

/** A range may be asked for by its size alone. */
export function aliasRange(range: z.infer<typeof aliasShape>): z.infer<typeof aliasShape> {
  return { ...range, ipCidrRange: range.ipCidrRange.replace(/^\//, '10.129.0.0/') };
}

export const platformOf = (name: unknown): unknown => (/^automatic$/i.test(String(name)) ? undefined : name);

/** Checks a machine's settings, and fills in what Google would. */
export function machineIn(google: Google, home: string, given: Machine): Omit<Machine, 'disks'> {
  return {
    ...given,
    machineType: machineTypeIn(home, given.machineType),
    minCpuPlatform: platformOf(given.minCpuPlatform),
    networkInterfaces: given.networkInterfaces.map((each, at) => ({
      kind: 'compute#networkInterface',
      stackType: 'IPV4_ONLY',
      ...each,
      name: `nic${at}`,
      ...placed(google, home, each),
      accessConfigs: each.accessConfigs.map((config) => accessConfig(google, config)),
      aliasIpRanges: each.aliasIpRanges.map(aliasRange),
      fingerprint: fingerprint(google),
    })),
    tags: { items: given.tags?.items.toSorted() ?? [], fingerprint: fingerprint(google) },
    metadata: { items: given.metadata?.items ?? [], fingerprint: fingerprint(google) },
    scheduling: schedulingOf(given.scheduling),
    serviceAccounts: accountsOf(given),
    shieldedInstanceConfig: {
      enableSecureBoot: false,
      enableVtpm: true,
      enableIntegrityMonitoring: true,
      ...(given.shieldedInstanceConfig as object),
    },
  };
}
