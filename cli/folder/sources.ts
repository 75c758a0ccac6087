import { resolve } from 'node:path';
import { httpUrl } from '../../shared/base/http/url.ts';
import type { Compiled } from '../../shared/config/terraform/compile/compile.ts';
import type { Session } from '../session.ts';

/** A folder's images and large objects are read from where it says, as in Terraform, but only by the command that has the folder. */
export function allowSources({ platform }: Session, { manifest, local }: Compiled): void {
  if (!platform?.work) return;
  const sources = new Map(local.uploads);
  for (const { kind, spec } of manifest.resources) {
    if (kind !== 'openstack.image') continue;
    const { image_source_url: url, local_file_path: path } = spec;
    if (typeof url === 'string' && httpUrl(url)) sources.set(url, url);
    if (typeof path === 'string') sources.set(path, resolve(local.folder, path));
  }
  platform.runtime.ownSources = sources;
}
