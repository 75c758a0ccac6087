import { describe, expect, it } from 'vitest';
import { instanceName, shownName } from '../../../shared/config/manifest/scalars.ts';
import { blockOf, byBlock, logicalIdFor, nameHash, withoutKeys } from '../../../shared/engine/index.ts';

const BLOCK = 'module.net["eu[0].west"].openstack_networking_subnet_v2.main';
const ODD = `${BLOCK}["a/b]~@*\\"é\\\\"]`;

describe('names', () => {
  it('are cut at their last key only', () => {
    expect([ODD, BLOCK, 'data[a.b]', 'box'].map(blockOf)).toEqual([BLOCK, BLOCK, 'data', 'box']);
    expect(withoutKeys(ODD)).toBe('module.net.openstack_networking_subnet_v2.main');
    expect([...byBlock([{ name: ODD }, { name: BLOCK }])]).toEqual([[`${BLOCK}[*]`, [{ name: ODD }]]]);
  });

  // These are in marks and in the names of what clouds hold, so they may never change.
  it.each([
    ['box', /^box$/],
    ['data[a.b]', /^data\[a\.b\]$/],
    ['module.net.t_v2.main["a"]', /^net-main-a-\w{8}$/],
    ['data.t_v2.module[0]', /^module-0-\w{8}$/],
    [ODD, /^net-eu-0-west-main-a-b-e-\w{8}$/],
    [`module.${'m'.repeat(40)}.t.web["one"]`, /^web-one-\w{8}$/],
    [`t.${'x'.repeat(900)}`, /^x{30}-\w{8}$/],
    ['t.名["前"]', /^\w{8}$/],
  ])('give %s a logical id that a manifest could have as a name', (name, id) => {
    expect(logicalIdFor('shop', name)).toMatch(id);
    expect(instanceName.parse(logicalIdFor('shop', name))).toBe(logicalIdFor('shop', name));
    expect(nameHash('shop', name)).toBe(nameHash('shop', `${logicalIdFor('shop', name)}~r7`));
  });

  it('keep their logical ids from one release to the next', () => {
    expect(logicalIdFor('shop', ODD)).toBe('net-eu-0-west-main-a-b-e-ph7u27u3');
  });

  it('stay apart where only what a logical id leaves out differs', () => {
    const names = [
      'a.x["a b"]',
      'a.x["a/b"]',
      'a.x["A-B"]',
      'b.x["a b"]',
      'a.x["~1"]',
      'a.x["~2"]',
      'a.x["1"]',
      'a.x[1]',
    ];
    expect(new Set(names.map((name) => logicalIdFor('shop', name))).size).toBe(names.length);
    expect(new Set(names.map((name) => nameHash('shop', name))).size).toBe(names.length);
  });

  it("keep an address's quotes, and drop a manifest's", () => {
    expect(['a.x["b"]', 'x["b"]', `${ODD}~old`].map((name) => shownName.parse(name))).toEqual([
      'a.x["b"]',
      'x[b]',
      `${ODD}~old`,
    ]);
  });
});
