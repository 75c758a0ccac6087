import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cliRig } from '../support/cli-rig.ts';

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
