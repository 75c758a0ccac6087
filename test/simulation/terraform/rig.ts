import { expect } from 'vitest';
import { stringify } from 'yaml';
import { cliRig } from '../../support/cli-rig.ts';
import { stateOf } from '../../support/terraform.ts';

/** A simulated cloud that holds `resources`, of which the test's state folder knows nothing. */
export async function projectRig(resources: object, stack = 'web', isAdmin = false) {
  const rig = await cliRig();
  const { start, web, folder, file, pawl } = rig;
  for (const user of rig.simulator.openstack.keystone.users) user.admin ||= isAdmin;
  const made = await start(['apply', ...web(resources, { stack }), '--json'], {
    env: { PAWL_STATE: `${folder}/other` },
  }).done;
  expect(made.status, made.stderr).toBe(0);
  const idOf = (name: string): string => made.json.resources[name].id;
  const outputsOf = (name: string) => made.json.resources[name].outputs;
  const importing = (blocks: object[], { stack = 'moved', env = {} } = {}) =>
    start(['import', stack, '--terraform-state', file(stateOf(...blocks)), '--json'], { env });

  /** Imports, and checks that the manifest then plans empty. */
  const takeOver = async (blocks: object[], options: Parameters<typeof importing>[1] = {}) => {
    const result = await importing(blocks, options).done;
    expect(result.status, result.stderr).toBe(0);
    const plan = await pawl('plan', '-f', file(stringify(result.json.manifest)), '--json');
    expect(plan.json, plan.stderr).toMatchObject({ changes: [], problems: [], refusals: [] });
    return { ...result.json, printed: result.stdout + result.stderr };
  };
  return { ...rig, idOf, outputsOf, importing, takeOver };
}
