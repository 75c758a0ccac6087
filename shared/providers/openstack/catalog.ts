import { httpUrl } from '../../base/http/url.ts';
import { ProviderError } from '../../base/index.ts';
import { type Config, cloudName, settingName } from './config.ts';
import type { Catalog, Token } from './token.ts';

export interface ServiceFacts {
  title: string;
  /** Its types in a catalog, best first. From the Service Types Authority. */
  types: string[];
  /** The path of the API that Pawl speaks, and the others that mean the same. */
  paths: [string, ...string[]];
  /** Its name in `OpenStack-API-Version`, if it has microversions. */
  header?: string;
  /** Its address ends in an account of any name, and is used as it is. */
  hasAccount?: boolean;
}

export const SERVICES = {
  volume: {
    title: 'Cinder',
    types: ['block-storage', 'volumev3', 'volumev2', 'volume', 'block-store'],
    paths: ['v3'],
    header: 'volume',
  },
  compute: { title: 'Nova', types: ['compute'], paths: ['v2.1'], header: 'compute' },
  image: { title: 'Glance', types: ['image'], paths: ['v2'] },
  network: { title: 'Neutron', types: ['network'], paths: ['v2.0'] },
  'load-balancer': { title: 'Octavia', types: ['load-balancer'], paths: ['v2', 'v2.0'] },
  identity: { title: 'Keystone', types: ['identity'], paths: ['v3'] },
  'container-infra': {
    title: 'Magnum',
    types: ['container-infrastructure-management', 'container-infrastructure', 'container-infra'],
    paths: ['v1'],
    header: 'container-infra',
  },
  dns: { title: 'Designate', types: ['dns'], paths: ['v2'] },
  'object-store': { title: 'Swift', types: ['object-store'], paths: ['v1'], hasAccount: true },
  orchestration: { title: 'Heat', types: ['orchestration'], paths: ['v1'] },
} satisfies Record<string, ServiceFacts>;

export type ServiceName = keyof typeof SERVICES;

export function regionsOf(catalog: Catalog): string[] {
  const regions = catalog.flatMap(({ endpoints }) => endpoints.map(regionOf));
  return [...new Set(regions)].filter(Boolean).sort();
}

function regionOf(endpoint: Catalog[number]['endpoints'][number]): string {
  return endpoint.region_id ?? endpoint.region ?? '';
}

/** A service's address as the settings or the catalog give it. */
export function addressOf(config: Config, token: Token, name: ServiceName, placeRegion: string): URL {
  const { title, types } = SERVICES[name];
  const keyOf = (type: string, suffix: string): string => `${type.replaceAll('-', '_')}_${suffix}`;
  const setting = (suffix: string): string | undefined =>
    types.map((type) => config.values[keyOf(type, suffix)]).find(Boolean);
  const overrideName = settingName(config, keyOf(types[0] ?? name, 'endpoint_override'));

  const override = setting('endpoint_override') ?? setting('endpoint');
  if (override) {
    const url = httpUrl(override.replace(/[%$]\((project|tenant)_id\)s|\{project_id\}/g, token.project.id));
    if (url) return url;
    throw new ProviderError('credentials', `${overrideName} must be an http:// or https:// address`);
  }

  const region = setting('region_name') ?? placeRegion;
  const wanted = (setting('interface') ?? config.values.interface ?? 'public').toLowerCase().replace(/url$/, '');
  const serviceName = setting('service_name');
  const ownType = setting('service_type');
  const all = (ownType ? [ownType] : types)
    .flatMap((type) => token.catalog.filter((entry) => entry.type === type))
    .filter((entry) => !serviceName || entry.name === serviceName)
    .flatMap((entry) => entry.endpoints);
  const exact = all.filter((endpoint) => regionOf(endpoint) === region);
  // An endpoint with no region serves them all, and so does the one Keystone of a cloud.
  const near = exact.length > 0 ? exact : all.filter((endpoint) => name === 'identity' || !regionOf(endpoint));
  const found = near.find((endpoint) => endpoint.interface === wanted);
  const url = found && httpUrl(found.url.trim());
  if (url) return url;

  const lacks = `The catalog of ${cloudName(config)} has no`;
  if (found) throw new ProviderError('unsupported', `${lacks} usable address for ${title}. Set ${overrideName}`);
  if (near.length > 0) {
    const offered = [...new Set(near.map((endpoint) => endpoint.interface))].sort().join(' or ');
    const advice = `Set ${settingName(config, 'interface')} to ${offered}`;
    throw new ProviderError('unsupported', `${lacks} ${wanted} endpoint for ${title}. ${advice}`);
  }
  if (all.length > 0) {
    const offered = [...new Set(all.map(regionOf))].sort().join(', ');
    throw new ProviderError('unsupported', `${lacks} ${title} in region "${region}". It is in: ${offered}`);
  }
  throw new ProviderError('unsupported', `${lacks} ${title} (${types[0]}). If the cloud runs it, set ${overrideName}`);
}
