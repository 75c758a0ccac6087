import { expect, test } from 'vitest';
import { cliRig, volumes } from '../support/cli-rig.ts';

const refusal = (text: string) => ({ status: 2, stderr: expect.stringContaining(text) });

test("a manifest's outputs take no variables, and validate says in JSON that it is not valid", async () => {
  const { web, pawl } = await cliRig();
  const manifest = web(volumes(1, { size: '${var.size}' }), {
    vars: { size: null },
    outputs: { size: '${data[0].size}' },
  });
  expect(await pawl('validate', ...manifest, '-json')).toMatchObject({ status: 2, json: { valid: false } });
  await pawl('apply', ...manifest, '--var', 'size=2');
  expect((await pawl('output', ...manifest, '-raw', 'size')).stdout).toBe('2');
});

test('an output with no value of its own is never printed as one', async () => {
  const { start, web, pawl } = await cliRig();
  const outputs = { id: '${data[0].id}', told: '${data[0].description}' };
  const manifest = web(volumes(1, { description: '${secret.WORD}' }), { outputs });
  await start(['apply', ...manifest], { env: { PAWL_SECRET_WORD: 'horse-battery' } }).done;
  expect((await pawl('output', ...manifest, '-json')).json.told).toEqual({ sensitive: true });
  expect(await pawl('output', 'web', 'told', '-raw')).toMatchObject({ ...refusal('made from a secret'), stdout: '' });
  await pawl('destroy', 'web', '-target=data', '-y');
  expect(await pawl('output', 'web', 'id')).toMatchObject(refusal('has no value'));
});
