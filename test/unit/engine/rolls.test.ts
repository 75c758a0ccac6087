import { describe, expect, it } from 'vitest';
import { outlasts } from '../../../shared/engine/roll/members.ts';
import { withRolls } from '../../../shared/engine/stack/rolls.ts';
import { KINDS } from '../../../shared/providers/kinds.ts';

/** `a.id` refers to an output of `a`, and a bare `a` only waits for it. */
function desired(name: string, kind: string, needs: string[] = [], more = {}) {
  const split = needs.map((it) => /^(.*?)(?:\.(id|ip))?$/.exec(it)?.slice(1) ?? []);
  const spec = { of: split.flatMap(([resource, output]) => (output ? { $expr: [{ resource, path: [output] }] } : [])) };
  const dependencies = split.map(([name]) => ({ name, logicalId: name, revision: 1 }));
  const full = kind.includes('.') ? kind : `openstack.${kind}`;
  return { name, logicalId: name, kind: full, action: 'apply', revision: 1, spec, dependencies, ...more };
}
const two = (name: string, kind: string, needs: string[] = [], more = {}) =>
  [0, 1].map((at) =>
    desired(
      `${name}[${at}]`,
      kind,
      needs.map((it) => it.replace('[i]', `[${at}]`)),
      more,
    ),
  );
const rolled = (all, batch?) => withRolls(KINDS, all.flat(), 1, batch);
const named = (all, name) => rolled(all).find((it) => it.name === name);

describe('the node of a resource', () => {
  const nodes = (...needs) => two('n', 'server', needs);
  const script = (local) => two('it', 'builtin.terraform_data', ['n[i].id'], { local });

  it.each([
    ['a boot volume', [two('it', 'volume'), nodes('it[i].id')], 'n[1]'],
    [
      'an attached volume',
      [two('it', 'volume'), nodes(), two('a', 'volume_attachment', ['n[i].id', 'it[i].id'])],
      'n[1]',
    ],
    ['a member, by way of a port', [two('p', 'port'), nodes('p[i].id'), two('it', 'lb_member', ['p[i].ip'])], 'n[1]'],
    ['a port whose address all have', [two('it', 'port'), nodes('it[i].id', 'it[0].ip', 'it[1].ip')], 'n[1]'],
    ['a volume that all wait for', [two('it', 'volume'), nodes('it[i].id', 'it[0]', 'it[1]')], 'n[1]'],
    ['provisioners', [nodes(), script({ create: true })], 'n[1]'],
    ['a member with no server in the stack', [two('it', 'lb_member')], 'it[1]'],
    ['whatever asks for a rollout', [two('it', 'keypair', [], { rollout: { batch: 1 } })], 'it[1]'],
    ['a value', [nodes(), script(undefined)], undefined],
    ['a rule', [nodes(), two('it', 'security_group_rule', ['n[i].ip'])], undefined],
    ['a volume on no server', [two('it', 'volume')], undefined],
    ['a port that all share', [two('it', 'port'), two('p', 'port', ['it[1].ip']), nodes('p[i].id')], undefined],
    [
      'the attachments of a single server',
      [desired('s', 'server'), two('it', 'volume_attachment', ['s.id'])],
      undefined,
    ],
    ['a server that is looked up', [two('it', 'server', [], { lookup: 'one' })], undefined],
  ])('%s', (_, all, node) => {
    expect(named(all, 'it[1]')?.roll?.node.logicalId).toBe(node);
  });
});

it('puts the instances of a module in one ring, in the order of their keys', () => {
  const all = rolled([10, 2, 1].map((at) => desired(`module.m[${at}].t.s`, 'server')));
  expect(all.map(({ roll }) => [roll?.block, roll?.position, roll?.previous?.logicalId])).toEqual([
    ['module.m.t.s', 2, 'module.m[2].t.s'],
    ['module.m.t.s', 1, 'module.m[1].t.s'],
    ['module.m.t.s', 0, 'module.m[10].t.s'],
  ]);
});

it.each([
  [undefined, undefined, 1],
  ['all', undefined, 2],
  ['all', 1, 1],
  [1, 9, 2],
])('with the rollout %s and the request %s, has the batch %i', (written, asked, batch) => {
  const [first] = rolled([two('n', 'server', [], written && { rollout: { batch: written } })], asked);
  expect(first?.roll?.batch).toBe(batch);
});

describe('while a dependency is deleted first', () => {
  const all = [
    [desired('key', 'keypair'), desired('sub', 'subnet'), desired('lone', 'server')],
    two('p', 'port'),
    two('n', 'server', ['p[i].id']),
    two('m', 'lb_member', ['n[i].ip']),
  ];

  it.each([
    ['n[0]', 'key', true],
    ['n[0]', 'lone', true],
    ['n[0]', 'p[1]', true],
    ['n[0]', 'p[0]', false],
    ['n[0]', 'sub', false],
    ['m[0]', 'n[0]', false],
    ['lone', 'key', false],
  ])('%s outlasts %s: %s', (name, dependency, stays) => {
    expect(outlasts(KINDS, named(all, name), named(all, dependency))).toBe(stays);
  });
});
