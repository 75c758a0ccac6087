import { expect, test } from 'vitest';
import { folderRig } from '../support/folder-rig.ts';

const MAIN = `
variable "auth_url" {}
resource "openstack_identity_project_v3" "team" { name = "team" }
resource "random_password" "word" { length = 20 }
resource "openstack_identity_user_v3" "ann" {
  name     = "ann"
  password = random_password.word.result
}
resource "openstack_identity_role_assignment_v3" "grant" {
  user_id    = openstack_identity_user_v3.ann.id
  project_id = openstack_identity_project_v3.team.id
  role_id    = "member"
}
provider "openstack" {
  alias     = "team"
  auth_url  = var.auth_url
  user_id   = openstack_identity_role_assignment_v3.grant.user_id
  tenant_id = openstack_identity_role_assignment_v3.grant.project_id
  password  = random_password.word.result
}
resource "openstack_identity_ec2_credential_v3" "keys" { provider = openstack.team }
`;

test('a provider block logs in as a user that the folder makes, in later commands too', async () => {
  const { root, env, start, simulator } = await folderRig({ 'main.tf': MAIN });
  const admin = { OS_USERNAME: 'admin', OS_PASSWORD: 'admin-password', OS_PROJECT_NAME: 'admin' };
  const pawl = async (...args: string[]) => {
    const own = { ...admin, TF_VAR_auth_url: env.OS_AUTH_URL };
    const { status, stdout, stderr } = await start([...args, '-f', root], { env: own }).done;
    expect(status, stdout + stderr).toBe(0);
  };
  const { keystone } = simulator.openstack;

  await pawl('apply', '--yes');
  const ann = keystone.users.find(({ name }) => name === 'ann');
  expect([...keystone.ec2Credentials.values()]).toMatchObject([{ user_id: ann?.id, project_id: ann?.projectIds[0] }]);
  await pawl('plan', '-detailed-exitcode');
  await pawl('plan', '-destroy');
  await pawl('destroy', '--yes');
  expect(keystone.ec2Credentials.size).toBe(0);
  expect(keystone.users).not.toContain(ann);
});
