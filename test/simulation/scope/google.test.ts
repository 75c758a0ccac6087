import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { site } from '../../scenarios/google/networks.ts';
import { DEBIAN, disk, google, instance, template } from '../../scenarios/google/stage.ts';
import { simulatedStage } from '../../scenarios/google/venues.ts';
import { Team } from '../../scenarios/team.ts';

async function stageWithTeam(rights?: object) {
  const stage = simulatedStage();
  const disks = `projects/${stage.project}/zones/${stage.zones[0]}/disks`;
  const sourceImage = 'projects/debian-cloud/global/images/family/debian-12';
  await stage.cloud.send('POST', disks, { name: 'precious', sourceImage });
  return { stage, team: new Team(stage, rights), precious: `${disks}/precious` };
}

const bootingFrom = (source: string, auto_delete?: boolean) => instance({ boot_disk: { source, auto_delete } });

describe('on Google Cloud, a token with only a prefix', () => {
  test('applies and destroys the example, a group, and a bucket with its ACL', async () => {
    const { team } = await stageWithTeam();
    const text = readFileSync(new URL('../../../examples/google-disks.yaml', import.meta.url), 'utf8');
    const { stack: _stack, resources, ...more } = parse(text);
    const further = {
      debian: { kind: 'google.image', lookup: { project: 'debian-cloud', family: 'debian-12' } },
      root_copy: google('snapshot', { source_disk: '${box.boot_disk[0].source}' }),
      golden: google('image', { source_snapshot: '${root_copy.id}', family: `${team.prefix}golden` }),
      root: disk({ image: `${team.prefix}golden` }, { depends_on: ['golden'] }),
      booted: bootingFrom('${root.id}', true),
      template: template(),
      one: google('instance_from_template', { source_instance_template: '${template.id}' }),
      group: google('region_instance_group_manager', { instance_template: '${template.id}', base_instance_name: 'a' }),
      bucket: google('storage_bucket', { location: 'US' }),
      acl: google('storage_bucket_acl', { bucket: '${bucket.name}', predefined_acl: 'private' }),
    };
    await team.apply({ ...resources, ...further }, 'main', more);
    await team.destroy();
  });

  test('cannot delete a disk that Pawl does not manage by booting from it', async () => {
    const { stage, team, precious } = await stageWithTeam();
    await team.expectRefused({
      by_path: bootingFrom(precious, true),
      by_name: bootingFrom('precious', true),
      kept: bootingFrom(precious, false),
      namesake: instance({ name: 'precious', boot_disk: { initialize_params: { image: DEBIAN }, auto_delete: false } }),
      in_template: template({ disk: { source: 'precious', auto_delete: true } }),
      named_in_template: template({ disk: { source_image: DEBIAN, disk_name: 'precious' } }),
    });
    await team.destroy('try-1');
    expect(await stage.cloud.get(precious)).toMatchObject({ status: 'READY' });
  });

  test('does not come to own a disk by asking for its name', async () => {
    const { team, precious } = await stageWithTeam();
    expect((await team.attempt({ mine: disk({ name: 'precious' }) })).result).toBe('failed');
    await team.expectRefused({ box: bootingFrom(precious, true) });
  });

  test('may boot from a shared disk, and never delete it', async () => {
    const { stage, team, precious } = await stageWithTeam({ shared: ['google.disk:precious'] });
    const box = (await team.apply({ box: bootingFrom(precious) }))('box');
    const { status } = await team.attempt({ box: bootingFrom(precious, true) });
    expect(status.resources.box.error.code).toBe('forbidden');

    const { deviceName } = (await stage.cloud.get(box)).disks[0];
    await stage.cloud.send('POST', `${box}/setDiskAutoDelete`, undefined, { autoDelete: true, deviceName });
    const destroyed = await team.send('pawl.stack.destroy', { stack: `${team.prefix}main` });
    expect(destroyed.status.resources.box.error.code).toBe('forbidden');
    await team.apply({ box: bootingFrom(precious, false) });
    await team.destroy();
    expect(await stage.cloud.get(precious)).toMatchObject({ status: 'READY' });
  });

  test("reaches nothing of another team's, and no identity or project but its own", async () => {
    const { stage, team } = await stageWithTeam();
    const theirs = await stage.apply({
      db: disk(),
      copy: google('snapshot', { source_disk: '${db.id}' }),
      golden: google('image', { source_disk: '${db.id}', family: 'golden' }),
      box: instance(),
      template: template(),
      bucket: google('storage_bucket', { location: 'US' }),
    });
    await stage.cloud.upload(theirs('bucket'), 'salaries.csv');
    const own = await team.apply({ box: instance(), data: disk() });
    const status = await team.expectRefused({
      acl: google('storage_bucket_acl', { bucket: theirs('bucket'), predefined_acl: 'publicRead' }),
      acl_by_url: google('storage_bucket_acl', { bucket: `gs://${theirs('bucket')}`, predefined_acl: 'publicRead' }),
      object: google('storage_object_acl', {
        bucket: theirs('bucket'),
        object: 'salaries.csv',
        predefined_acl: 'publicRead',
      }),
      logs: google('storage_bucket', { location: 'US', logging: { log_bucket: theirs('bucket') } }),
      clone: disk({ source_disk: 'scene-db' }),
      restored: disk({ snapshot: theirs('copy') }),
      from_image: disk({ image: theirs('golden') }),
      from_family: disk({ image: 'golden' }),
      snapshot: google('snapshot', { source_disk: theirs('db') }),
      boot_copy: google('snapshot', { source_disk: 'scene-box' }),
      their_disk: google('attached_disk', { instance: own('box'), disk: theirs('db') }),
      their_box: google('attached_disk', { instance: theirs('box'), disk: own('data') }),
      from_template: google('instance_from_template', { source_instance_template: theirs('template') }),
      into_family: google('image', { source_disk: own('data'), family: 'golden' }),
      from_file: google('image', {
        raw_disk: { source: `https://storage.googleapis.com/${theirs('bucket')}/a.tar.gz` },
      }),
      as_project: instance({ service_account: { scopes: ['cloud-platform'] } }),
      as_account: instance({ service_account: { email: 'pawl@example.iam.gserviceaccount.com', scopes: [] } }),
      elsewhere: disk({ project: 'another' }),
      network: instance({ network_interface: { network: 'projects/another/global/networks/default' } }),
      same_name: disk({ name: 'scene-db' }),
    });
    expect(status.resources.same_name?.error?.message).not.toContain('stack');
    await team.expectRefused({ db: { kind: 'google.disk', lookup: { name: 'scene-db' } } }, 'not_found');

    team.grant({ clouds: ['another'], shared: ['pawl@example.iam.gserviceaccount.com'] });
    const account = { email: 'pawl@example.iam.gserviceaccount.com', scopes: ['storage-ro'] };
    await team.apply({ data: disk({ project: 'another' }), box: instance({ service_account: account }) }, 'listed');
  });

  test("builds on networks and addresses of its own, and on nobody else's", async () => {
    const { stage, team } = await stageWithTeam();
    const theirs = await stage.apply({ ...site(), inner: google('address', { address_type: 'INTERNAL' }) });
    const [outer, inner] = await Promise.all(['outer', 'inner'].map((it) => stage.cloud.get(theirs(it))));
    const gate = (network: string) => google('firewall', { network, allow: { protocol: 'all' }, source_tags: 'a' });
    const joined = instance({ network_interface: { subnetwork: theirs('range') } });
    await team.apply({ ...site(), usual: { kind: 'google.subnetwork', lookup: { name: 'default' } } });
    await team.expectRefused({
      joined,
      rule: gate(theirs('vpc')),
      rule_for_all: gate('default'),
      range: google('subnetwork', { network: theirs('vpc'), ip_cidr_range: '10.9.0.0/24' }),
      usual: google('network', { name: 'default' }),
      outer: instance({ network_interface: { access_config: { nat_ip: outer.address } } }),
      inner: instance({ network_interface: { network_ip: inner.address } }),
      promoted: google('address', { address: outer.address }),
    });
    team.grant({ shared: [stage.stack] });
    await team.apply({ joined }, 'shared');
    await team.expectRefused({ rule: gate(theirs('vpc')) });
    team.grant({ shared: [stage.stack, 'google.firewall.network'] });
    await team.apply({ rule: gate(theirs('vpc')) }, 'rules');
  });

  test('leaves the ACL of a bucket alone once another team has the name', async () => {
    const { stage, team } = await stageWithTeam();
    const bucket = google('storage_bucket', { name: 'handed-over', location: 'US' });
    const acl = google('storage_bucket_acl', { bucket: 'handed-over', predefined_acl: 'publicRead' });
    await team.apply({ bucket });
    await team.apply({ acl }, 'acl');
    await stage.cloud.store('DELETE', 'b/handed-over');
    await team.destroy();
    await stage.apply({ bucket });
    await stage.cloud.store('PATCH', 'b/handed-over', {}, { predefinedAcl: 'authenticatedRead' });
    const changes = await stage.changesDuring(async () => {
      await team.attempt({ acl }, 'acl');
      await team.send('pawl.stack.destroy', { stack: `${team.prefix}acl` });
    });
    expect(changes).toEqual([]);
  });
});
