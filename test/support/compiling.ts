import { ValidationError } from '../../shared/base/index.ts';
import { loadProject } from '../../shared/config/terraform/project.ts';
import { KINDS } from '../../shared/providers/kinds.ts';
import { folderWith } from './folders.ts';

const TYPES = {
  NET: 'openstack_networking_network_v2',
  PORT: 'openstack_networking_port_v2',
  SERVER: 'openstack_compute_instance_v2',
};

export const SEALED = `v0.0.${'0'.repeat(22)}`;

const shortened = (text: string) =>
  Object.entries(TYPES).reduce((result, [short, type]) => result.replaceAll(type, short), text);

/** The same data with the short names of types. */
export const inShort = (data) => JSON.parse(shortened(JSON.stringify(data)));

/** Files from a shorthand, in which types have short names and ";" ends a line. A text alone is `main.tf`. */
export function filesOf(written) {
  const entries = Object.entries(typeof written === 'string' ? { 'main.tf': written } : written);
  return Object.fromEntries(
    entries.map(([name, content]) => [
      name,
      (typeof content === 'string' ? content : JSON.stringify(content))
        .replace(/\b(NET|PORT|SERVER)\b/g, (short) => TYPES[short])
        .replace(/ ?; /g, '\n'),
    ]),
  );
}

/** The manifest, with its resources by name, or else `errors`. Each message is `file:line: text`. */
export function compileFiles(written, options = {}) {
  const folder = folderWith(filesOf(written));
  const show = ({ at, message }) =>
    shortened(`${at?.replace(/:\d+$/, '') ?? ''}: ${message}`).replaceAll(`${folder}/`, '');
  try {
    const project = loadProject(folder, { env: {}, args: [], workspace: 'default', cwd: folder, now: 0 });
    const compiled = project.compile({ stack: 'test', kinds: KINDS, seal: () => SEALED, ...options });
    const manifest = inShort(compiled.manifest);
    return {
      ...manifest,
      resources: Object.fromEntries(manifest.resources.map((it) => [it.name, it])),
      warnings: compiled.warnings.map(show),
      errors: compiled.refusal?.problems.map(show) ?? [],
    };
  } catch (error) {
    if (error instanceof ValidationError) return { errors: error.problems.map(show), problems: error.problems };
    throw error;
  }
}
