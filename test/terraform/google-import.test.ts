import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cliRig } from '../support/cli-rig.ts';
import { writeFiles } from '../support/folders.ts';
import { block, stateOf } from '../support/terraform.ts';

const PROJECT = `
provider "google" {
  default_labels = { team = "web" }
}

resource "google_compute_disk" "data" {
  name = "data"
  size = 10
}

resource "google_compute_instance" "web" {
  name                    = "web"
  machine_type            = "e2-micro"
  metadata_startup_script = "echo hello"
  tags                    = ["b", "a"]
  boot_disk {
    initialize_params { image = "debian-cloud/debian-12" }
  }
  attached_disk { source = google_compute_disk.data.id }
  network_interface {
    network = "default"
    access_config {}
  }
}
`;

test("a Google state, which has URLs for the configuration's short names, is imported and plans empty", async () => {
  const rig = await cliRig();
  const [maker, folder] = [join(rig.folder, 'maker'), join(rig.folder, 'web')];
  for (const path of [maker, folder]) writeFiles(path, { 'main.tf': PROJECT });
  const made = await rig.start(['apply', '-f', maker, '--json'], { env: { PAWL_STATE: join(maker, 'state') } }).done;
  const [disk, web] = ['disk.data', 'instance.web'].map((it) => made.json.resources[`google_compute_${it}`].outputs);
  const url = (path: string) => `https://www.googleapis.com/compute/v1/${path}`;
  const common = ({ id, self_link, name, project, zone }) => ({
    ...{ id, self_link, name, project, zone },
    ...{ description: '', labels: null, terraform_labels: { team: 'web', 'goog-terraform-provisioned': 'true' } },
  });
  const [{ source, initialize_params }] = web.boot_disk;
  const instance = {
    ...common(web),
    ...{ machine_type: 'e2-micro', metadata: null, metadata_startup_script: 'echo hello', tags: ['a', 'b'] },
    ...{ can_ip_forward: false, deletion_protection: false, hostname: '', desired_status: null },
    boot_disk: [
      {
        ...{ auto_delete: true, device_name: 'persistent-disk-0', mode: 'READ_WRITE', source: url(source) },
        initialize_params: [{ image: url(initialize_params[0].image), size: 10, type: 'pd-standard', labels: {} }],
      },
    ],
    attached_disk: [{ source: disk.self_link, device_name: 'persistent-disk-1', mode: 'READ_WRITE' }],
    network_interface: [
      {
        network: url(`projects/${web.project}/global/networks/default`),
        ...{ network_ip: web.network_interface[0].network_ip, alias_ip_range: [], nic_type: '', queue_count: 0 },
        access_config: [{ nat_ip: web.network_interface[0].access_config[0].nat_ip, network_tier: 'PREMIUM' }],
      },
    ],
    scheduling: [{ automatic_restart: true, on_host_maintenance: 'MIGRATE', preemptible: false }],
  };
  const state = stateOf(
    block('google_compute_disk.data', { attributes: { ...common(disk), size: 10, type: 'pd-standard', image: '' } }),
    block('google_compute_instance.web', { attributes: instance, dependencies: ['google_compute_disk.data'] }),
  );
  rig.simulator.calls.length = 0;

  const imported = await rig.pawl('import', '--terraform-state', rig.file(state), '-f', folder);
  expect(imported.stdout, imported.stderr).toContain('now manages 2 resources');
  expect(rig.changingCalls().map(({ path }) => /(\w+)\?/.exec(path)?.[1])).toEqual(['setLabels', 'setLabels']);
  expect((await rig.pawl('plan', '-f', folder, '--json')).json).toMatchObject({ changes: [], problems: [] });

  writeFiles(folder, { 'main.tf': PROJECT.replace('debian-12', 'debian-11') });
  expect((await rig.pawl('plan', '-f', folder, '--json')).json.changes).toMatchObject([{ action: 'replace' }]);
});
