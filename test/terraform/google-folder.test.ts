import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cliRig } from '../support/cli-rig.ts';
import { folderRig } from '../support/folder-rig.ts';

const PROJECT = `
variable "token" { sensitive = true }
variable "project" {}

provider "google" {
  project        = var.project
  zone           = "us-central1-b"
  access_token   = var.token
  default_labels = { team = "web" }
}

data "google_compute_image" "debian" {
  project = "debian-cloud"
  family  = "debian-12"
}

resource "google_compute_disk" "data" {
  count = 2
  name  = "data-\${count.index}"
  size  = 10
}

resource "google_compute_instance" "web" {
  name         = "web"
  machine_type = "e2-micro"
  labels       = { role = "front" }
  boot_disk {
    initialize_params { image = data.google_compute_image.debian.self_link }
  }
  attached_disk { source = google_compute_disk.data[0].id }
  network_interface {
    network = "default"
    access_config {}
  }
  lifecycle { ignore_changes = [metadata["ssh-keys"], boot_disk[0].initialize_params[0].image] }
}

resource "google_compute_attached_disk" "more" {
  instance = google_compute_instance.web.id
  disk     = google_compute_disk.data[1].name
}

output "address" { value = google_compute_instance.web.network_interface.0.access_config.0.nat_ip }
output "zone" { value = google_compute_attached_disk.more.zone }
output "labels" { value = google_compute_instance.web.effective_labels }
`;

test('a folder whose provider block has the only login is applied, plans empty and is destroyed', async () => {
  const { folder, env, start } = await cliRig();
  const { GOOGLE_OAUTH_ACCESS_TOKEN: token = '', GOOGLE_PROJECT: project } = env as Record<string, string>;
  const path = join(folder, 'web');
  mkdirSync(path);
  writeFileSync(join(path, 'main.tf'), PROJECT);
  const own = { GOOGLE_OAUTH_ACCESS_TOKEN: '', GOOGLE_PROJECT: '', TF_VAR_token: token, TF_VAR_project: project };
  const run = async (...args: string[]) => {
    const { status, stdout, stderr, json } = await start([...args, '-f', path, '--json'], { env: own }).done;
    expect(status, stdout + stderr).toBe(0);
    expect(stdout + stderr).not.toContain(token);
    return json;
  };
  expect((await run('apply', '--yes')).outputs).toEqual({
    address: expect.stringMatching(/^\d+\./),
    zone: 'us-central1-b',
    labels: { role: 'front', team: 'web' },
  });
  expect((await run('plan')).changes).toEqual([]);
  expect((await run('destroy', '--yes')).phase).toBe('destroyed');
});

const SITE = `
variable "generation" { default = 1 }

resource "google_compute_network" "vpc" {
  name                    = "vpc"
  auto_create_subnetworks = false
}

resource "google_compute_subnetwork" "web" {
  name          = "web"
  network       = google_compute_network.vpc.id
  ip_cidr_range = "10.0.1.0/24"
}

resource "google_compute_firewall" "ssh" {
  name        = "ssh"
  network     = google_compute_network.vpc.name
  source_tags = ["bastion"]
  target_tags = ["web"]
  allow {
    protocol = "tcp"
    ports    = [22]
  }
  allow { protocol = "icmp" }
}

resource "google_compute_address" "web" {
  name = "web-\${var.generation}"
}

resource "google_compute_instance" "web" {
  name         = "web"
  machine_type = "e2-micro"
  tags         = ["web"]
  boot_disk {
    initialize_params { image = "debian-cloud/debian-12" }
  }
  network_interface {
    subnetwork = google_compute_subnetwork.web.self_link
    access_config { nat_ip = google_compute_address.web.address }
  }
}

data "google_compute_subnetwork" "usual" { name = "default" }

output "reserved" { value = google_compute_address.web.address }
output "inner" { value = google_compute_instance.web.network_interface[0].network_ip }
output "usual" { value = data.google_compute_subnetwork.usual.ip_cidr_range }
`;

test('an instance with a network, a firewall rule and a static address is applied, plans empty and is destroyed', async () => {
  const { must, planned, simulator } = await folderRig({ 'main.tf': SITE });
  const made = () => [...simulator.google.resources.values()];
  const one = (kind: string) => made().find((it) => it.kind === `google.${kind}`).body;
  const { outputs } = await must('apply');
  expect(outputs).toEqual({ reserved: one('address').address, inner: '10.0.1.2', usual: '10.128.0.0/20' });
  expect(await planned()).toEqual([]);

  const { id } = one('instance');
  one('firewall').sourceRanges = ['0.0.0.0/0'];
  const { reserved } = (await must('apply', '--var', 'generation=2', '--yes')).outputs;
  expect(reserved).not.toBe(outputs.reserved);
  expect(one('instance')).toMatchObject({ id, networkInterfaces: [{ accessConfigs: [{ natIP: reserved }] }] });
  expect(one('firewall').sourceRanges).toEqual([]);

  await must('destroy', '--yes');
  expect(made()).toEqual([]);
});
