import type { Google } from '../state.ts';
import { link, projectOf } from './paths.ts';
import type { Body } from './store.ts';

const ZONE_LETTERS: Record<string, string> = {
  'us-central1': 'abcf',
  'us-east1': 'bcd',
  'us-east4': 'abc',
  'us-west1': 'abc',
  'us-west2': 'abc',
  'northamerica-northeast1': 'abc',
  'southamerica-east1': 'abc',
  'europe-north1': 'abc',
  'europe-west1': 'bcd',
  'europe-west2': 'abc',
  'europe-west3': 'abc',
  'europe-west4': 'abc',
  'europe-west6': 'abc',
  'asia-east1': 'abc',
  'asia-northeast1': 'abc',
  'asia-south1': 'abc',
  'asia-southeast1': 'abc',
  'australia-southeast1': 'abc',
};

export const zonesOf = (region: string): string[] =>
  [...(ZONE_LETTERS[region] ?? '')].map((letter) => `${region}-${letter}`);

export const REGIONS = Object.keys(ZONE_LETTERS);
const SHAPED = ['e2', 'n1', 'n2', 'n2d', 'n4', 'c3', 't2d'].flatMap((series) =>
  ['standard', 'highmem', 'highcpu'].flatMap((shape) =>
    [1, 2, 4, 8, 16, 32].map((cpus) => `${series}-${shape}-${cpus}`),
  ),
);

/** What every project is offered, by collection. */
const OFFER: Record<string, string[]> = {
  regions: REGIONS,
  zones: REGIONS.flatMap(zonesOf),
  machineTypes: [
    ...['e2-micro', 'e2-small', 'e2-medium', 'f1-micro', 'g1-small'],
    ...SHAPED.filter((name) => !name.endsWith('-1') || /^(n1|t2d)-standard/.test(name)),
  ],
  diskTypes: [
    'pd-standard',
    'pd-balanced',
    'pd-ssd',
    'pd-extreme',
    'hyperdisk-balanced',
    'hyperdisk-throughput',
    'local-ssd',
  ],
};

export const offerOf = (collection: string): string[] | undefined =>
  Object.hasOwn(OFFER, collection) ? OFFER[collection] : undefined;

export function isOffered(id: string): boolean {
  const [collection = '', name = ''] = id.split('/').slice(-2);
  return offerOf(collection)?.includes(name) || (collection === 'machineTypes' && /^(\w+-)?custom-\d+-\d+$/.test(name));
}

const PUBLIC: Record<string, string[]> = {
  'debian-cloud': ['debian-11', 'debian-12', 'debian-13'],
  'ubuntu-os-cloud': [
    'ubuntu-2204-lts',
    'ubuntu-2404-lts-amd64',
    'ubuntu-minimal-2204-lts',
    'ubuntu-minimal-2404-lts-amd64',
  ],
  'cos-cloud': ['cos-stable', 'cos-beta'],
  'rocky-linux-cloud': ['rocky-linux-8', 'rocky-linux-9'],
  'centos-cloud': ['centos-stream-9'],
  'rhel-cloud': ['rhel-8', 'rhel-9'],
  'suse-cloud': ['sles-15'],
  'windows-cloud': ['windows-2019', 'windows-2022'],
};

export const isPublic = (project: string): boolean => Object.hasOwn(PUBLIC, project.replace('projects/', ''));

/** Keys read `debian-cloud/debian-12`. */
export function publicFamilies(): Map<string, string[]> {
  return new Map(
    Object.entries(PUBLIC).flatMap(([project, families]) =>
      families.map((family): [string, string[]] => [`${project}/${family}`, [`${family}-v20260115`]]),
    ),
  );
}

export interface Image extends Body {
  selfLink: string;
  diskSizeGb: string;
  family?: string;
  licenses?: string[];
  guestOsFeatures?: { type: string }[];
}

/** A public project's images, from oldest to newest. */
export function publicImages({ families }: Google, home: string): Image[] {
  const project = projectOf(home);
  return [...families].flatMap(([key, names]) => {
    const [owner, family = ''] = key.split('/');
    return (project === `projects/${owner}` ? names : []).map((name) => ({
      kind: 'compute#image',
      name,
      family,
      status: 'READY',
      selfLink: link(`${project}/global/images/${name}`),
      diskSizeGb: family.startsWith('windows') ? '50' : /^(rocky|centos|rhel)/.test(family) ? '20' : '10',
      licenses: [link(`${project}/global/licenses/${family}`)],
      guestOsFeatures: [{ type: 'UEFI_COMPATIBLE' }, { type: 'GVNIC' }],
    }));
  });
}
