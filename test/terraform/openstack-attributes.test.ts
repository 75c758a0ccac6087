import { expect, test } from 'vitest';
import { folderRig } from '../support/folder-rig.ts';

const KEY = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl test';

test("a key pair's data source keeps the key's line end, and Magnum's times are written as the provider's", async () => {
  const template = 'openstack_containerinfra_clustertemplate_v1.it';
  const { must, write, simulator } = await folderRig({
    'main.tf': `resource "openstack_compute_keypair_v2" "it" {\nname = "key"\npublic_key = "${KEY}"\n}
      resource "openstack_containerinfra_clustertemplate_v1" "it" {\nname = "it"\ncoe = "kubernetes"\nimage = "tiny"\n}`,
  });
  await must('apply');
  const [key] = simulator.openstack.nova.keypairs.values();
  // As Terraform sends the contents of a file.
  key.publicKey += '\n';
  write({
    'outputs.tf': `data "openstack_compute_keypair_v2" "it" { name = "key" }
      output "key" { value = data.openstack_compute_keypair_v2.it.public_key }
      output "times" { value = [${template}.created_at, ${template}.updated_at] }`,
  });
  expect((await must('apply')).outputs).toEqual({
    key: `${KEY}\n`,
    times: [expect.stringMatching(/^2.*\dZ$/), '0001-01-01T00:00:00Z'],
  });
});
