import { expect, test } from 'vitest';
import { render } from '../../../cli/terminal/text.ts';
import { planMarkdown } from '../../../cli/views/markdown.ts';
import { planLines } from '../../../cli/views/plan.ts';
import { allowing, box, compiled, computed, disk, ref, sealed, startKeyed } from './compiled.ts';

const SCRIPT = `#cloud-config\n${'# padding\n'.repeat(150)}`;
const userData = ({ changes }) => changes.flatMap(({ fields }) => fields).find(({ field }) => field === 'user_data');

test('a plan has both sides of a long text that was computed from an output', async () => {
  const { pawl } = startKeyed();
  const stack = (word) => {
    const user_data = computed(`"${SCRIPT.replaceAll('\n', '\\n')}${word} \${$0}"`, 'data.id');
    return compiled([disk('data'), box({ user_data }, { createFirst: true })], {
      outputs: { id: ref('box'), disk: ref('data') },
    });
  };
  const { resources } = await pawl.apply(stack('old'));
  const plan = await pawl.plan(allowing(stack('new')));
  const [from, to] = ['old', 'new'].map((word) => `${SCRIPT}${word} ${resources.data.id}`);
  expect(userData(plan)).toEqual({ field: 'user_data', from, to, replaces: true });
  expect(plan).toMatchObject({ unknown_outputs: ['id'], previous_outputs: { id: resources.box.id } });
  expect(plan.changes).toMatchObject([{ action: 'replace', creates_first: true }]);
});

test('a long text is shown with its references to secrets, and never once it is sensitive', async () => {
  const { pawl, everything } = startKeyed({ PAWL_SECRET_JOIN: 'correct horse' });
  const stack = (user_data) => allowing(compiled([box({ user_data })]));
  const joining = (word) => ({ $expr: [SCRIPT + word, { secret: 'JOIN' }] });
  await pawl.apply(stack(`${SCRIPT}written out`));
  for (const next of [joining('a'), sealed(`${SCRIPT}battery staple`)])
    expect(JSON.stringify(await pawl.plan(stack(next)))).not.toMatch(/written out|staple/);

  await pawl.apply(stack(joining('a')));
  expect(userData(await pawl.plan(stack(joining('b'))))).toMatchObject({ from: joining('a'), to: joining('b') });

  await pawl.apply(stack(sealed(`${SCRIPT}battery staple`)));
  expect(userData(await pawl.plan(stack(SCRIPT)))).toMatchObject({ from: '(sensitive)', to: SCRIPT });
  expect(everything()).not.toMatch(/horse|staple/);
  const { body } = await pawl.store.get({ partition: 'resources/shop', id: 'box' });
  expect(JSON.parse(body).value.current.packedTexts).toBeUndefined();
});

test('a plan tells which keys only the cloud has', async () => {
  const { pawl } = startKeyed();
  const stack = (metadata) => compiled([disk('data', { metadata })]);
  const { resources } = await pawl.apply(stack({ a: '1', b: '2' }));
  pawl.simulator.openstack.cinder.volumes.get(resources.data.id).metadata.theirs = 'x';
  expect((await pawl.plan(stack({ a: '3' }))).changes[0].fields).toMatchObject([{ unmanaged: ['theirs'] }]);
});

test('both formats show what restarts in which order, what is replaced on request, and the targets', async () => {
  const { pawl } = startKeyed();
  const stack = (flavor_name) => {
    const node = { kind: 'openstack.server', count: 3, spec: { ...box().spec, flavor_name } };
    return { stack: 'shop', resources: { node } };
  };
  await pawl.apply(stack('tiny'));
  const plan = await pawl.plan({ ...stack('small'), replace: ['node[2]'], target: ['node'] });
  const text = (await planLines(plan)).map((line) => render(line, false)).join('\n');
  for (const shown of [text, await planMarkdown(plan)])
    for (const words of [/one at a time: node\[0\], node\[1\], node\[2\]/, /restarted/, /with --replace/, /limited to/])
      expect(shown).toMatch(words);
});
