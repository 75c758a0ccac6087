import { describe, expect, it } from 'vitest';
import type { JsonObject } from '../../../shared/base/json.ts';
import type { DesiredState, Instance } from '../../../shared/engine/model/records.ts';
import { decide, type Facts } from '../../../shared/engine/plan/decide.ts';
import type { Difference } from '../../../shared/engine/plan/diff.ts';
import type { Managed, Observed, State } from '../../../shared/sdk/index.ts';

interface Case extends Pick<Facts, 'isNew' | 'differences' | 'values' | 'leaving'> {
  kind?: Partial<Managed>;
  desired?: Partial<DesiredState>;
  instance?: Partial<Instance>;
  state?: State | 'unread';
}

/** By default: an instance from an earlier request that is ready, holds no data, and equals its spec. */
function decided({ kind, desired, instance, state = 'ready', ...rest }: Case) {
  return decide({
    kind: { fields: { label: { inPlace: true } }, ...kind } as Managed,
    desired: { name: 'it', time: 100, spec: {}, ...desired } as DesiredState,
    instance: { id: 'id-1', source: 'created', reached: 'converged', ...instance } as Instance,
    observed: state === 'gone' || state === 'unread' ? state : ({ state, status: state.toUpperCase() } as Observed),
    values: {},
    ...rest,
  });
}

const differs = (field: string, more: Partial<Difference> = {}): Difference[] => [
  { field, from: 'a', to: 'b', previous: 'a', replaces: field !== 'label', ...more },
];
const reference = { $expr: [{ resource: 'base', path: ['id'] }] };
const baseLeaves = (known: JsonObject = {}): Facts['leaving'] => new Map([['base', { was: { id: 'old' }, known }]]);
const onBase = (field: string): Case => ({ desired: { spec: { [field]: reference } }, leaving: baseLeaves() });
const forced: Case = { differences: differs('zone') };
const data: Case['kind'] = { holdsData: true };

describe('the action', () => {
  it.each<[string, Case, object]>([
    ['equal to its spec', {}, { action: 'none' }],
    ['different in a field that can change', { differences: differs('label') }, { action: 'update' }],
    ['different in a field that cannot', forced, { action: 'replace', cause: 'change', forced: ['zone'] }],
    [
      'different in both',
      { differences: [...differs('label'), ...differs('zone')] },
      { action: 'replace', reason: 'zone cannot change in place' },
    ],
    ['gone', { state: 'gone' }, { action: 'create', reason: 'id-1 was deleted outside Pawl' }],
    [
      'gone before it was ever ready',
      { state: 'gone', instance: { reached: undefined } },
      { action: 'create', reason: 'its last create left nothing at id-1' },
    ],
    ['being deleted by somebody', { ...forced, state: 'deleting' }, { action: 'create' }],
    ['being deleted by Pawl', { instance: { deleteSent: true } }, { action: 'create' }],
    [
      'a failed create',
      { state: 'failed', instance: { reached: undefined }, desired: { protect: true } },
      { action: 'replace', cause: 'failed-create' },
    ],
    ['a create that failed late', { state: 'failed', instance: { reached: 'running' } }, { action: 'replace' }],
    [
      'a protected create that failed late',
      { state: 'failed', instance: { reached: 'running' }, desired: { protect: true } },
      { action: 'none' },
    ],
    [
      "this request's own failed create",
      { state: 'failed', isNew: true, instance: { reached: undefined } },
      { action: 'none' },
    ],
    ['failed after it was in use', { state: 'failed' }, { action: 'none' }],
    ['fixed to a leaving dependency', onBase('zone'), { action: 'replace', cause: 'dependency', forced: ['zone'] }],
    ['the same, and unread', { ...onBase('zone'), state: 'unread' }, { action: 'replace' }],
    ['the same, and gone', { ...onBase('zone'), state: 'gone' }, { action: 'create' }],
    ['the same, and the output stays', { ...onBase('zone'), leaving: baseLeaves({ id: 'old' }) }, { action: 'none' }],
    [
      'the same, and its kind outlasts it',
      { ...onBase('zone'), kind: { outlastsDependencies: true } },
      { action: 'none' },
    ],
    [
      'the same, and the field is ignored',
      { desired: { spec: { zone: reference }, ignoreChanges: ['zone'] }, leaving: baseLeaves() },
      { action: 'none' },
    ],
    ['able to follow a leaving dependency', onBase('label'), { action: 'none' }],
    [
      'able to follow it in all but a part of the field',
      { ...onBase('label'), kind: { fields: { label: { inPlace: true, fixedPart: (value) => value } } } },
      { action: 'replace' },
    ],
  ])('for an instance that is %s', (_, given, expected) => {
    expect(decided(given)).toMatchObject({ ...expected, refusals: [] });
  });
});

describe('a replaced instance goes', () => {
  const createFirst = (conflicts?: boolean): Case['kind'] => ({
    createFirst: true,
    conflicts: conflicts === undefined ? undefined : () => conflicts,
  });
  const unknown: Case = { ...forced, values: { label: reference } };

  it.each<[string, string, Case]>([
    ['first', 'by default', forced],
    ['last', 'if its kind says so', { ...forced, kind: createFirst() }],
    ['last', 'if its successor fits beside it', { ...forced, kind: createFirst(false) }],
    ['first', 'if its successor conflicts with it', { ...forced, kind: createFirst(true) }],
    ['first', 'as a failed create', { kind: createFirst(), state: 'failed', instance: { reached: undefined } }],
    ['first', 'when it is fixed to a leaving dependency', { ...onBase('zone'), kind: createFirst() }],
    ['last', 'when it can follow that dependency', { ...forced, ...onBase('label'), kind: createFirst() }],
    ['last', 'while a conflict is unknown', { ...unknown, kind: createFirst(true) }],
    ['first', 'if a dependency leaves meanwhile', { ...unknown, ...onBase('label'), kind: createFirst(false) }],
  ])('%s %s', (order, _, given) => {
    expect(decided(given)).toMatchObject({ action: 'replace', order });
  });
});

describe('the refusals', () => {
  const lateFailure: Case = { state: 'failed', instance: { reached: 'running' } };

  it.each<[string, Case, string[]]>([
    ['a change that the kind refuses', { differences: differs('label', { refused: 'no' }) }, ['unsupported']],
    ['an update of what is protected', { differences: differs('label'), desired: { protect: true } }, []],
    ['replacing what is protected', { ...forced, desired: { protect: true, allowDelete: true } }, ['protected']],
    ['replacing data', { ...forced, kind: data }, ['delete_not_allowed']],
    ['replacing data for a dependency', { ...onBase('zone'), kind: data }, ['delete_not_allowed']],
    ['replacing data with approval', { ...forced, kind: data, desired: { allowDelete: true } }, []],
    ['replacing what never held data', { ...forced, kind: data, instance: { reached: undefined } }, []],
    [
      'replacing data that is newer than the request',
      { ...forced, kind: data, desired: { allowDelete: true }, instance: { madeAt: 200 } },
      ['delete_not_allowed'],
    ],
    ['a successor that cannot be made', { ...forced, kind: { whyNotReplaced: () => 'It lacks one' } }, ['invalid']],
    ['a replacement that the plan did not show', { ...forced, desired: { keep: true } }, ['delete_not_allowed']],
    ['the same, of a create that failed late', { ...lateFailure, desired: { keep: true } }, ['delete_not_allowed']],
    ["replacing this request's own create", { ...forced, isNew: true }, ['not_converging']],
    ["replacing this request's import", { ...forced, isNew: true, instance: { source: 'imported' } }, []],
    ['an apply that finds its data gone', { state: 'gone', kind: data }, []],
    ['drift mending that finds it gone', { state: 'gone', kind: data, desired: { unattended: true } }, ['not_found']],
  ])('for %s', (_, given, codes) => {
    expect(decided(given).refusals.map(({ code }) => code)).toEqual(codes);
  });
});

describe('a change in place that takes it down', () => {
  const doing = (disruption: 'restart' | 'rebuild', desired: Case['desired'] = {}) =>
    decided({ kind: { ...data, disruption: () => disruption }, differences: differs('label'), desired });

  it('needs no consent for a restart', () => {
    const decision = doing('restart', { protect: true, keep: true });
    expect(decision).toEqual({ action: 'update', disruption: 'restart', refusals: [] });
  });

  it.each<[Case['desired'], string[]]>([
    [{ allowDelete: true }, []],
    [{}, ['it holds data, and would be rebuilt because of a change to label. Allow it']],
    [{ allowDelete: true, protect: true }, ['it is protected, and would be rebuilt']],
    [
      { allowDelete: true, keep: true },
      ['it would be rebuilt because of a change to label, and the plan did not show'],
    ],
  ])("needs a replacement's consent for a rebuild, with %j", (desired, messages) => {
    const refusals = messages.map((it) => ({ message: expect.stringContaining(it) }));
    expect(doing('rebuild', desired)).toMatchObject({ action: 'update', disruption: 'rebuild', refusals });
  });
});
