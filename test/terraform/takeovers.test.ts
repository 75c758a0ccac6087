// Each folder is applied with another store, and what its resources show stands for the state that Terraform wrote.

import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderRig } from '../support/folder-rig.ts';
import { block, stateOf } from '../support/terraform.ts';

const ADMIN = { OS_USERNAME: 'admin', OS_PASSWORD: 'admin-password', OS_PROJECT_NAME: 'admin' };

/** Gives what the resources showed before and after, and the calls that the import and an apply made. */
async function takenOver(main: string, login = {}) {
  const addresses = [...main.matchAll(/resource "(\w+)" "(\w+)"/g)].map(([, type, name]) => `${type}.${name}`);
  const files = { 'main.tf': `${main}\noutput "all" {\n value = [${addresses}]\n sensitive = true\n}` };
  const rig = await folderRig(files);
  const maker = join(rig.folder, 'maker');
  rig.write(files, maker);
  const pawl = async (folder: string, ...args: string[]) => {
    const env = { ...login, PAWL_STATE: join(folder, 'state') };
    const { status, stdout, stderr, json } = await rig.start([...args, '-f', folder, '--json'], { env }).done;
    expect(status, stdout + stderr).toBe(0);
    return json;
  };
  await pawl(maker, 'apply');
  const before = await pawl(maker, 'output', 'all');
  const state = stateOf(...addresses.map((address, at) => block(address, { attributes: before[at] })));
  rig.simulator.calls.length = 0;

  await pawl(rig.root, 'import', '--terraform-state', rig.file(state));
  expect(await pawl(rig.root, 'plan')).toMatchObject({ changes: [], problems: [] });
  await pawl(rig.root, 'apply');
  expect(rig.changingCalls().filter(({ method }) => method === 'DELETE')).toEqual([]);
  return { before, after: await pawl(rig.root, 'output', 'all') };
}

test('projects, users, roles, flavors, quotas and credentials plan empty, and keep their secrets', async () => {
  const project_id = 'project_id = openstack_identity_project_v3.team.id';
  const { before, after } = await takenOver(
    `resource "openstack_identity_application_credential_v3" "app" {
      name       = "monitoring"
      expires_at = "2100-02-13T12:12:12Z"
      access_rules {
        path    = "/v2.0/metrics"
        service = "monitoring"
        method  = "GET"
      }
    }
    resource "openstack_identity_ec2_credential_v3" "keys" {}
    resource "openstack_identity_project_v3" "team" {
      name = "team"
      tags = ["b", "a"]
    }
    resource "openstack_identity_user_v3" "ann" {
      name               = "ann"
      password           = "a password of hers"
      default_project_id = openstack_identity_project_v3.team.id
      extra              = { email = "ann@example.org" }
      ignore_change_password_upon_first_use = true
      multi_factor_auth_rule { rule = ["password", "totp"] }
    }
    resource "openstack_identity_role_v3" "duty" { name = "duty" }
    resource "openstack_identity_role_assignment_v3" "grant" {
      ${project_id}
      user_id = openstack_identity_user_v3.ann.id
      role_id = openstack_identity_role_v3.duty.id
    }
    resource "openstack_compute_flavor_v2" "size" {
      name        = "size"
      ram         = "8096"
      vcpus       = "2"
      disk        = "20"
      extra_specs = { "hw:cpu_policy" = "shared" }
    }
    resource "openstack_compute_flavor_access_v2" "size" {
      tenant_id = openstack_identity_project_v3.team.id
      flavor_id = openstack_compute_flavor_v2.size.id
    }
    resource "openstack_compute_quotaset_v2" "team" {
      ${project_id}
      cores = 32
    }
    resource "openstack_networking_quota_v2" "team" {
      ${project_id}
      router = 4
    }
    resource "openstack_blockstorage_quotaset_v3" "team" {
      ${project_id}
      volumes = 7
    }`,
    ADMIN,
  );
  expect([before[0].secret, before[1].secret]).toEqual([
    expect.stringMatching(/.{32}/),
    expect.stringMatching(/.{32}/),
  ]);
  expect(after).toEqual(before);
});

test("Google's networks, subnetworks, firewall rules and addresses plan empty", async () => {
  const { before, after } = await takenOver(`
    resource "google_compute_network" "main" {
      name                    = "main"
      auto_create_subnetworks = false
    }
    resource "google_compute_subnetwork" "nodes" {
      name          = "nodes"
      ip_cidr_range = "10.2.0.0/16"
      network       = google_compute_network.main.id
      secondary_ip_range {
        range_name    = "pods"
        ip_cidr_range = "192.168.10.0/24"
      }
    }
    resource "google_compute_firewall" "web" {
      name        = "web"
      network     = google_compute_network.main.name
      source_tags = ["web"]
      allow { protocol = "icmp" }
      allow {
        protocol = "tcp"
        ports    = ["80", "1000-2000"]
      }
    }
    resource "google_compute_address" "inside" {
      name         = "inside"
      subnetwork   = google_compute_subnetwork.nodes.id
      address_type = "INTERNAL"
      address      = "10.2.42.42"
    }
    resource "google_compute_address" "outside" { name = "outside" }`);
  expect(after).toEqual(before);
});

test('a Magnum cluster plans empty, and keeps the kubeconfig of the state', async () => {
  const { before, after } = await takenOver(`
    resource "openstack_compute_keypair_v2" "key" { name = "key" }
    resource "openstack_containerinfra_clustertemplate_v1" "shape" {
      name       = "shape"
      coe        = "kubernetes"
      image      = "tiny"
      keypair_id = openstack_compute_keypair_v2.key.name
    }
    resource "openstack_containerinfra_cluster_v1" "shop" {
      name                = "shop"
      cluster_template_id = openstack_containerinfra_clustertemplate_v1.shape.id
    }`);
  expect(before[2].kubeconfig.client_key).toContain('PRIVATE KEY');
  expect(after[2].kubeconfig).toEqual(before[2].kubeconfig);
});
