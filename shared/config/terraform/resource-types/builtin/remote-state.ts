// The data source terraform_remote_state, as a lookup of the stack that has taken the place of that state.

import { basename, dirname, resolve } from 'node:path';
import type { Host } from '../../../../base/index.ts';
import { applying } from '../../../../language/evaluate/residual.ts';
import { isPoisoned } from '../../../../language/values/inspect.ts';
import { object, string, unknown } from '../../../../language/values/make.ts';
import { ANY, STRING } from '../../../../language/values/types.ts';
import type { ObjectValue, Value } from '../../../../language/values/value.ts';
import { STACK_KIND } from '../../../../sdk/index.ts';
import { quote } from '../../../manifest/problems.ts';
import { argument, NULL } from '../arguments.ts';
import type { TerraformType } from '../type.ts';

export const REMOTE_STATE = 'terraform_remote_state';

/** What tells which stack a state is. */
export interface StateNames {
  env: Host['env'];
  /** Where relative paths start. */
  folder: string;
  /** The stack that was applied from a folder, or else what to do about it. */
  appliedFrom?(folder: string, workspace: string): { stack: string } | { advice: string };
  /** Only the configuration is checked, so the stack need not be there yet. */
  onlyValidates?: boolean;
}

/** The arguments of Terraform's backends that say which state is meant. None is a credential. */
const PLACE = `cloud region_name endpoint endpoints.s3 hostname organization storage_account_name container_name
  container state_name bucket namespace secret_suffix prefix key path address workspaces.prefix workspaces.name`.split(
  /\s+/,
);

const STATE_FILE = 'terraform.tfstate';
const WORKSPACES = 'terraform.tfstate.d';
const OWN_BACKEND = 'backend = "pawl" and config = { name = "STACK" }';

/** Why no stack can be named. Without a message, that has been told already, or cannot be told yet. */
class Unnamed extends Error {}

/** Empty if the argument is not set. */
function textAt(block: ObjectValue, dotted: string): string {
  let value: Value = block;
  for (const key of dotted.split('.')) {
    if (value.kind === 'unknown' || value.sensitive) break;
    value = ('entries' in value && value.entries.get(key)) || NULL;
  }
  if (isPoisoned(value)) throw new Unnamed();
  if (value.kind === 'null') return '';
  if (value.kind === 'string' && !value.sensitive) return value.value;
  throw new Unnamed(
    `${dotted} says which state is meant, so it must be text that is known in advance and not sensitive`,
  );
}

/** Such as `s3:states/network.tfstate`. */
function placeOf(block: ObjectValue, backend: string): string | undefined {
  const parts = backend === 'local' ? [textAt(block, 'config.path')] : PLACE.map((it) => textAt(block, `config.${it}`));
  // An address may hold a login, before its host or in its query.
  const bare = parts.filter(Boolean).map((part) => part.replace(/^\w+:\/\/(?:[^/]*@)?([^?]*).*/s, '$1'));
  return bare.length > 0 ? `${backend}:${bare.join('/')}` : undefined;
}

function listedStack({ PAWL_REMOTE_STATES = '' }: Host['env'], place: string | undefined): string | undefined {
  const pairs = PAWL_REMOTE_STATES.split(/[,\n]/).filter((pair) => pair.trim());
  const entries = pairs.map((pair): [string | undefined, string] => {
    const [at, stack] = [pair.lastIndexOf('='), pair.slice(pair.lastIndexOf('=') + 1).trim()];
    if (at > 0 && stack) return [pair.slice(0, at).trim(), stack];
    throw new Unnamed(`PAWL_REMOTE_STATES takes STATE=STACK pairs with commas between them, not ${quote(pair)}`);
  });
  return new Map(entries).get(place);
}

/** The project and the workspace whose state Terraform's local backend keeps in that file by default. */
function ownerOfFile(block: ObjectValue, root: string, workspace: string): [string, string] | undefined {
  // For any workspace but the default one, the backend has no use for the path.
  const file =
    workspace === 'default'
      ? resolve(root, textAt(block, 'config.path') || STATE_FILE)
      : resolve(root, textAt(block, 'config.workspace_dir') || WORKSPACES, workspace, STATE_FILE);
  const [folder, above] = [dirname(file), dirname(dirname(file))];
  if (basename(above) === WORKSPACES)
    return basename(file) === STATE_FILE ? [dirname(above), basename(folder)] : undefined;
  return basename(file) === STATE_FILE && workspace === 'default' ? [folder, workspace] : undefined;
}

function stackFor(block: ObjectValue, { env, folder, appliedFrom, onlyValidates }: StateNames): Value {
  const [backend, workspace] = [textAt(block, 'backend'), textAt(block, 'workspace') || 'default'];
  const inWorkspace = (stack: string): Value => string(workspace === 'default' ? stack : `${stack}-${workspace}`);
  if (backend === 'pawl') {
    const name = textAt(block, 'config.name');
    if (name) return inWorkspace(name);
    throw new Unnamed(`Name the stack, as in ${OWN_BACKEND}`);
  }
  const place = placeOf(block, backend);
  const listed = listedStack(env, place);
  if (listed) return inWorkspace(listed);
  if (onlyValidates) return string('unknown');

  const owner = backend === 'local' ? ownerOfFile(block, folder, workspace) : undefined;
  const found = owner && appliedFrom?.(...owner);
  if (found && 'stack' in found) return string(found.stack);
  const way = place ? `set PAWL_REMOTE_STATES='${place}=STACK'` : `write ${OWN_BACKEND}`;
  const lead = found?.advice ?? 'Pawl reads no Terraform state. Apply or import that project with Pawl';
  throw new Unnamed(`${lead}. To say which stack it is, ${way}`);
}

export function remoteState(names: StateNames): TerraformType {
  return {
    kind: STACK_KIND,
    lookup: 'one',
    schema: {
      attributes: {
        backend: { type: STRING, required: true },
        config: { type: ANY, optional: true },
        defaults: { type: ANY, optional: true },
        outputs: { type: ANY, computed: true },
        workspace: { type: STRING, optional: true },
      },
      blocks: {},
    },
    advice: () => undefined,
    specOf(block, refuse) {
      for (const name of ['config', 'defaults']) {
        const value = argument(block, name);
        if (!('entries' in value || value.kind === 'null' || value.kind === 'unknown'))
          refuse([name], `${name} must be an object`);
      }
      try {
        return object([['name', stackFor(block, names)]]);
      } catch (error) {
        if (!(error instanceof Unnamed)) throw error;
        if (error.message) refuse(['config'], error.message);
        return object([['name', unknown(STRING)]]);
      }
    },
    fieldsLeftAlone: () => [],
    attributesOf(block, output) {
      const [defaults, read] = [argument(block, 'defaults'), output('outputs')];
      const hasDefaults = 'entries' in defaults || defaults.kind === 'unknown';
      const outputs = hasDefaults ? applying('merge(defaults, read)', { defaults, read }) : read;
      return object([...new Map(block.entries).set('outputs', outputs)]);
    },
    fieldsOf: () => [],
    argumentOf: () => ['config'],
    importId: (id) => id,
  };
}
