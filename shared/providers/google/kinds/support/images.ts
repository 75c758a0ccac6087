import * as z from 'zod';
import { type JsonObject, ProviderError } from '../../../../base/index.ts';
import { asLastSent, type Change, type Context } from '../../../../sdk/index.ts';
import { compute } from '../../client.ts';
import { checked, globalIdFrom, nameOf, pathOf } from '../../names.ts';
import { required, type Where, whereOf } from '../../place.ts';

/** Where a public image is looked for when only its name or family is given. */
const PUBLIC_PROJECTS: [RegExp, string][] = [
  [/^debian-/, 'debian-cloud'],
  [/^ubuntu-pro-/, 'ubuntu-os-pro-cloud'],
  [/^ubuntu-/, 'ubuntu-os-cloud'],
  [/^cos-/, 'cos-cloud'],
  [/^rocky-linux-/, 'rocky-linux-cloud'],
  [/^almalinux-/, 'almalinux-cloud'],
  [/^centos-/, 'centos-cloud'],
  [/^rhel-/, 'rhel-cloud'],
  [/^sles-/, 'suse-cloud'],
  [/^fedora-coreos-/, 'fedora-coreos-cloud'],
  [/^windows-/, 'windows-cloud'],
  [/^sql-/, 'windows-sql-cloud'],
];

// Not made of the kinds' shared schemas, as every step loads this file for the rules of limited tokens.
const imageAnswer = z.object({ family: z.string().default(''), diskSizeGb: z.coerce.number().optional() });

/** The paths of the images and families that a reference may mean, likeliest first. */
function candidates(reference: string, where: Where): string[] {
  const path = checked(pathOf(reference.trim()));
  const at = (project: string, name: string): string => checked(`projects/${project}/global/images/${name}`);
  const exact = /^(?:projects\/([^/]+)\/)?global\/images\/((?:family\/)?[^/]+)$/.exec(path);
  if (exact) return [at(exact[1] ?? required(where, 'project'), exact[2] ?? '')];
  const [, project, family, name] = /^(?:(?!family\/)([^/]+)\/)?(family\/)?([^/]+)$/.exec(path) ?? [];
  if (!name) throw new ProviderError('invalid', `${JSON.stringify(reference)} names neither an image nor a family`);
  const known = PUBLIC_PROJECTS.find(([pattern]) => pattern.test(name))?.[1];
  const projects = project ? [project] : [required(where, 'project'), ...(known ? [known] : [])];
  return projects.flatMap((each) => [...(family ? [] : [at(each, name)]), at(each, `family/${name}`)]);
}

/** A family stays a family in `path`, so that a template gives each new instance the newest image. */
export async function findImage(
  context: Context,
  reference: string,
  where: Where,
): Promise<{ path: string; sizeGb: number }> {
  for (const path of candidates(reference, where)) {
    const image = await compute(context).getOrMissing(path, imageAnswer);
    if (image) return { path, sizeGb: image.diskSizeGb ?? 0 };
  }
  const hint = reference.includes('/')
    ? ''
    : ` in project ${where.project}. For another project's, write PROJECT/${reference}`;
  throw new ProviderError('not_found', `There is no image or image family "${reference}"${hint}`);
}

/** The path to send. One that is written in full is not read first, as using an image needs no right to read it. */
export async function imagePath(context: Context, reference: string, where: Where): Promise<string | undefined> {
  const [first, ...others] = candidates(reference, where);
  return others.length === 0 ? first : (await findImage(context, reference, where)).path;
}

/** The part of a call that says what a disk or an image starts from. */
export async function sourceBody(
  context: Context,
  where: Where,
  image?: string,
  snapshot?: string,
): Promise<JsonObject> {
  return {
    sourceImage: image && (await imagePath(context, image, where)),
    sourceSnapshot: snapshot && globalIdFrom(snapshot, 'snapshots', where),
  };
}

/** A family is the same as every image that it has ever given. */
export async function sameImage(change: Change, context: Context): Promise<boolean> {
  const { from, to, previous } = change;
  if (to === undefined || asLastSent(change)) return true;
  if (typeof from !== 'string' || !from || typeof to !== 'string') return false;
  const where = whereOf(context);
  const wanted = candidates(to, where);
  if (wanted.includes(from)) return true;
  const inFamily = (family: string): boolean => wanted.includes(from.replace(/(family\/)?[^/]+$/, `family/${family}`));
  // The image may have been deleted since, so another spelling of the same family is told without it.
  if (typeof previous === 'string' && inFamily(nameOf(previous))) return true;
  const image = from.includes('/family/') ? undefined : await compute(context).getOrMissing(checked(from), imageAnswer);
  return image !== undefined && inFamily(image.family);
}
