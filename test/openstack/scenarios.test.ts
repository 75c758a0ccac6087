import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect } from 'vitest';
import { analytics } from '../scenarios/openstack/example.ts';
import { openStackScenarios } from '../scenarios/openstack/index.ts';
import { real } from '../scenarios/openstack/venues.ts';

/** Asks the official client, which shares no code with Pawl. */
async function officialIds(what: 'server' | 'volume' | 'port', ...filters: string[]) {
  const { stdout } = await promisify(execFile)('openstack', [what, 'list', ...filters, '-f', 'value', '-c', 'ID']);
  return stdout.split('\n').filter(Boolean);
}

describe.concurrent(`on ${process.env.OS_CLOUD ?? 'the cloud that OS_CLOUD would name'}`, () => {
  openStackScenarios(real);

  real.labScenario('a resize that finds no host fails with the likely cause, and leaves the server', async (stage) => {
    const { admin, cloud, stack } = stage;
    const flavor = { name: stack, vcpus: 1, ram: 64, disk: 100, 'os-flavor-access:is_public': false };
    const { id } = await admin.send('compute', 'POST', '/flavors', { flavor });
    stage.afterwards(() => admin.remove('compute', `/flavors/${id}`));
    const extra_specs = { 'resources:VGPU': '1' };
    await admin.send('compute', 'POST', `/flavors/${id}/os-extra_specs`, { extra_specs });
    const server = (await stage.apply({ box: stage.server() }))('box');
    const addTenantAccess = { tenant: (await cloud.server(server))?.tenant_id };
    await admin.send('compute', 'POST', `/flavors/${id}/action`, { addTenantAccess });

    const { resources } = await stage.attempt({ box: stage.server({ flavor_name: stack }) });
    expect(resources.box?.error).toMatchObject({ code: 'not_converging', message: expect.stringMatching(/no host/) });
    expect(await cloud.server(server)).toMatchObject({
      status: 'ACTIVE',
      flavor: { original_name: stage.offer.flavor },
    });
  });

  real.labScenario('the official client sees the example, and nothing of it after a destroy', async (stage) => {
    const { resources, more } = analytics();
    const id = await stage.apply(resources, more);
    const made = [id('box'), id('data[0]'), id('data[1]'), ...(await officialIds('port', '--device-id', id('box')))];
    const listed = async () => {
      const all = [await officialIds('server'), await officialIds('volume'), await officialIds('port')].flat();
      return made.filter((each) => all.includes(each));
    };
    expect(await listed()).toHaveLength(4);

    await stage.destroy();
    expect(await listed()).toEqual([]);
    await stage.expectNothingLeft();
  });
});
