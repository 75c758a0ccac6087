import { expect, test } from 'vitest';
import { outsider } from '../../infra/simulator/openstack/outsider.ts';
import { folderRig } from '../support/folder-rig.ts';

const GROUP = 'openstack_networking_secgroup_v2';

test("a folder's group is exclusive if it has the tag", async () => {
  const tags = {
    tagged: '["web", "pawl-exclusive"]',
    late: '[random_id.word.hex, "pawl-exclusive"]',
    other: '["web", random_id.word.hex]',
    bare: 'null',
  };
  const groups = Object.entries(tags).map(
    ([name, list]) => `resource "${GROUP}" "${name}" {\nname = "${name}"\ntags = ${list}\n}\n`,
  );
  const { must, simulator } = await folderRig({
    'main.tf': `resource "random_id" "word" { byte_length = 4 }\n${groups.join('')}`,
  });
  const { resources } = await must('apply');
  for (const name of Object.keys(tags)) {
    const security_group_rule = { security_group_id: resources[`${GROUP}.${name}`].id, direction: 'ingress' };
    outsider(simulator)('POST', 'neutron', '/v2.0/security-group-rules', { security_group_rule });
  }
  const changed = async () => (await must('plan')).changes.map(({ resource }) => resource).sort();
  expect(await changed()).toEqual([`${GROUP}.late`, `${GROUP}.tagged`]);
  await must('apply');
  expect(await changed()).toEqual([]);
});
