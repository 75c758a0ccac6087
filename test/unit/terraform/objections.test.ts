import { expect, test } from 'vitest';
import { objectionsIn } from '../../../shared/config/terraform/state/objections.ts';
import type { PlannedChange } from '../../../shared/engine/plan/plan.ts';

const change = (resource: string, action: PlannedChange['action'], ...names: string[]) => ({
  resource,
  kind: 'cloud.thing',
  action,
  fields: names.map((field) => ({ field })),
});

test('anything but a plain import is an objection', () => {
  const changes = [change('a', 'import'), change('b', 'import', 'size'), change('c', 'replace'), change('d', 'delete')];
  const problems = ['a', 'e'].map((resource) => ({ resource, code: 'not_found' as const, message: 'No such image' }));
  expect(Object.fromEntries(objectionsIn({ stack: 's', revision: 0, changes, problems, refusals: [] }))).toEqual({
    b: 'Pawl would change its size',
    c: 'Pawl would replace it',
    d: 'Pawl would delete it',
    e: 'No such image',
  });
});
