import { digest, ProviderError } from '../../base/index.ts';
import { regionOfZone, required, type Where } from './place.ts';

type Scope = 'zone' | 'region' | 'global';

/** Such as the zonal `disks`. */
export interface Collection {
  collection: string;
  scope: Scope;
}

const LONGEST_NAME = 63;
/** A project of a domain has a dot and a colon. Nothing that passes needs escaping in a URL. */
const SEGMENT = /^[a-z0-9][-\w.:]*$/i;

/**
 * A reference without the address of the API: `projects/P/zones/Z/disks/N`, or however much of that it gives. A
 * template's link may end in its number.
 */
export function pathOf(reference = ''): string {
  return reference.replace(/^(https?:)?\/\/.*?\/(?=projects\/)/, '').replace(/^\/|\?uniqueId=\d+$/g, '');
}

export function nameOf(reference = ''): string {
  return reference.slice(reference.lastIndexOf('/') + 1);
}

export function whereIs(id: string): Where {
  const [, project = '', scope, location = ''] = id.split('/');
  if (scope === 'zones') return { project, zone: location, region: regionOfZone(location) };
  return { project, zone: '', region: scope === 'regions' ? location : '' };
}

export function checked(path: string): string {
  if (path.split('/').every((segment) => SEGMENT.test(segment))) return path;
  throw new ProviderError('invalid', `${JSON.stringify(path)} cannot name anything in Google Cloud`);
}

export function collectionPath({ collection, scope }: Collection, where: Where): string {
  const location = scope === 'global' ? scope : `${scope}s/${required(where, scope)}`;
  return checked(`projects/${required(where, 'project')}/${location}/${collection}`);
}

/** The one id of a resource, from its URL, its path or the end of that, or `[[project/]location/]name`. */
export function idFrom(reference: string, of: Collection, where: Where): string {
  const { collection, scope } = of;
  const path = pathOf(reference.trim());
  const [long, short] =
    scope === 'global' ? ['global()', '(?:([^/]+)/)?()'] : [`${scope}s/([^/]+)`, '(?:(?:([^/]+)/)?([^/]+)/)?'];
  const parts =
    path.match(`^(?:projects/([^/]+)/)?${long}/${collection}/([^/]+)$`) ??
    (/^(projects|zones|regions|global)\//.test(path) ? null : path.match(`^${short}([^/]+)$`));
  if (!parts) {
    const example = collectionPath(of, { project: 'PROJECT', region: 'REGION', zone: 'ZONE' });
    throw new ProviderError('invalid', `${JSON.stringify(reference)} is neither a name nor like ${example}/NAME`);
  }
  const [, project = where.project, location, name = ''] = parts;
  return `${collectionPath(of, { ...where, project, ...(location && { [scope]: location }) })}/${checked(name)}`;
}

export const isRegional = (reference: string): boolean => /(^|\/)regions\//.test(reference);

/** A zonal disk, unless the reference says that it is regional. */
export function diskIdFrom(reference: string, where: Where): string {
  return idFrom(reference, { collection: 'disks', scope: isRegional(reference) ? 'region' : 'zone' }, where);
}

export function globalIdFrom(reference: string, collection: string, where: Where): string {
  return idFrom(reference, { collection, scope: 'global' }, where);
}

export function templateIdFrom(reference: string, where: Where): string {
  const scope = isRegional(reference) ? 'region' : 'global';
  return idFrom(reference, { collection: 'instanceTemplates', scope }, where);
}

/** Whether a reference, in any of its forms, can mean the resource with this id. */
export function refersTo(reference: string, id: string): boolean {
  const path = pathOf(reference);
  const short = id.replace(/(^projects|\/zones|\/regions|\/global)(?=\/)/g, '').replace(/\/[^/]+(\/[^/]+)$/, '$1');
  return [`/${id}`, short].some((form) => form.endsWith(`/${path}`));
}

/** Makes a name that Google takes. One that must be bent gains a hash, so that two names never become one. */
export function legalName(wanted: string): string {
  if (/^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/.test(wanted)) return wanted;
  const hash = digest(wanted).slice(0, 6);
  const bent = wanted
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^(?![a-z])/, 'p');
  return `${bent.slice(0, LONGEST_NAME - hash.length - 1).replace(/-$/, '')}-${hash}`;
}
