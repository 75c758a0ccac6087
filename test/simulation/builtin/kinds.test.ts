import { X509Certificate } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { DAY, HOUR } from '../../../shared/base/index.ts';
import { checkSpec } from '../../../shared/service/scope/index.ts';
import { actionsOf, killAt, startKeyed } from '../engine/compiled.ts';
import { refusalOf } from '../engine/stacks.ts';

const builtin = (kind, spec, more = {}) => ({ kind: `builtin.${kind}`, spec, ...more });
const lookup = (kind, filters) => ({ kind: `builtin.${kind}`, lookup: filters });
const stack = (resources, more = {}) => ({ stack: 'shop', resources, ...more });
const KEY = builtin('tls_private_key', { algorithm: 'ED25519' });
const certificate = (spec = {}) =>
  builtin('tls_self_signed_cert', {
    private_key_pem: '${key.private_key_pem}',
    validity_period_hours: 48,
    allowed_uses: [],
    ...spec,
  });

describe('a sleep', () => {
  const data = stack({
    first: builtin('null_resource', {}),
    pause: builtin('time_sleep', { create_duration: '2h', destroy_duration: '30m' }, { depends_on: ['first'] }),
    last: builtin('time_static', {}, { depends_on: ['pause'] }),
  });

  it('holds up what follows it, in a create and a destroy, with a few messages', async () => {
    const { pawl } = startKeyed();
    const [deliver, began] = [pawl.deliver, pawl.clock.now()];
    let messages = 0;
    pawl.deliver = (message) => deliver(message).then(() => messages++);
    await pawl.submit('pawl.stack.apply', data);
    await pawl.pass(1.9 * HOUR);
    expect((await pawl.status('shop')).resources).toMatchObject({
      pause: { phase: 'creating' },
      last: { phase: 'waiting' },
    });
    const { unix } = (await pawl.settle('shop')).resources.last.outputs;
    expect((unix * 1000 - began) / HOUR).toBeCloseTo(2, 2);
    expect(messages).toBeLessThan(100);

    await pawl.submit('pawl.stack.destroy', { stack: 'shop' });
    await pawl.pass(0.49 * HOUR);
    expect((await pawl.status('shop')).resources).toMatchObject({
      pause: { phase: 'deleting' },
      first: { phase: 'waiting' },
    });
    await pawl.pass(0.02 * HOUR);
    expect((await pawl.status('shop')).phase).toBe('destroyed');
  });

  it('is not cut short by a death, and is by a destroy', async () => {
    const { pawl } = startKeyed();
    const wasKilled = killAt(pawl, 14, true);
    await pawl.submit('pawl.stack.apply', data);
    await pawl.pass(HOUR);
    expect([wasKilled(), (await pawl.status('shop')).resources.pause.phase]).toEqual([true, 'creating']);
    await pawl.submit('pawl.stack.destroy', { stack: 'shop' });
    await pawl.pass(0.6 * HOUR);
    expect((await pawl.status('shop')).phase).toBe('destroyed');
  });
});

describe('what expires', () => {
  const data = (days = 1) =>
    stack({
      clock: builtin('time_rotating', { rotation_days: days }),
      word: builtin('random_pet', { length: 5, keepers: { at: '${clock.id}' } }),
      key: KEY,
      cert: certificate({ early_renewal_hours: 20 }),
    });

  it('is replaced by the first apply after its time, and never by a mend', async () => {
    const { pawl } = startKeyed();
    const first = (await pawl.apply(data())).resources;
    await pawl.pass(0.9 * DAY);
    expect((await pawl.plan(data())).changes).toEqual([]);
    await pawl.pass(0.3 * DAY);
    expect((await pawl.request('pawl.stack.mend', { stack: 'shop' })).resources.word.id).toBe(first.word.id);
    expect(actionsOf(await pawl.plan(data())).sort()).toEqual(['replace cert', 'replace clock', 'replace word']);
    // It was not yet due in the plan that was agreed to.
    expect((await pawl.apply({ ...data(), may_delete: {} })).phase).toBe('ready');
    const second = (await pawl.apply(data())).resources;
    expect(Object.keys(first).filter((name) => first[name].id === second[name].id)).toEqual(['key']);
    expect(Date.parse(new X509Certificate(second.cert.outputs.cert_pem).validTo)).toBeGreaterThan(
      pawl.clock.now() + 47 * HOUR,
    );
    expect((await pawl.plan(data())).changes).toEqual([]);
  });

  it('keeps its base when its period changes', async () => {
    const { pawl } = startKeyed();
    const before = (await pawl.apply(data())).resources.clock.outputs;
    await pawl.pass(HOUR);
    expect(actionsOf(await pawl.plan(data(3)))).toEqual(['update clock']);
    expect((await pawl.apply(data(3))).resources.clock.outputs).toMatchObject({
      id: before.id,
      unix: before.unix + 2 * 86_400,
    });
  });
});

it('finishes with no client what waits for a resource, and seals what is made from a password', async () => {
  const { pawl, servers, everything } = startKeyed();
  const data = stack({
    pass: builtin('random_password', { length: 16, special: false }),
    text: lookup('template_file', { template: 'word=$${word}', vars: { word: '${pass.result}' } }),
    init: lookup('cloudinit_config', { part: { content: '${text.rendered}' } }),
    box: {
      kind: 'openstack.server',
      spec: {
        image_name: 'tiny',
        flavor_name: 'tiny',
        network: [{ name: 'private' }],
        user_data: '${init.rendered}',
        admin_pass: '${pass.result}',
      },
    },
  });
  const { phase, resources } = await pawl.apply(data);
  expect([phase, servers().length]).toEqual(['ready', 1]);
  for (const name of ['text', 'init'])
    expect(resources[name].outputs).toEqual({ id: '(sensitive)', rendered: '(sensitive)' });
  expect(everything()).not.toMatch(/word=\w{16}|H4sIAAAA/);
  expect((await pawl.plan(data)).changes).toEqual([]);
});

it.each([
  ['random_password', { length: 4097 }],
  ['random_string', { length: 2, min_upper: 3 }],
  ['random_string', { length: 2, upper: false, lower: false, numeric: false, special: false }],
  ['random_bytes', { length: 1e9 }],
  ['random_integer', { min: 2, max: 1 }],
  ['random_shuffle', { input: ['a'], result_count: 1e9 }],
  ['random_pet', { length: 1e9 }],
  ['tls_private_key', { algorithm: 'RSA', rsa_bits: 16_384 }],
  ['time_sleep', { create_duration: '25h' }],
  ['time_sleep', { create_duration: 'soon' }],
  ['time_static', { rfc3339: '2030-02-30T00:00:00Z' }],
  ['time_rotating', {}],
  ['cloudinit_config', { part: { content: 'a' }, base64_encode: false }],
])('refuses %s with %j', async (kind, spec) => {
  expect(await refusalOf(startKeyed().pawl.apply(stack({ it: builtin(kind, spec) })))).toEqual(['invalid']);
});

it.each([
  [lookup('template_file', { template: '$${file("main.tf")}' }), /template: .*file/],
  [lookup('template_file', { template: '$${missing}' }), /template: .*missing/],
  [
    lookup('template_file', { template: '$${length([for a in range(999) : [for b in range(999) : b]])}' }),
    /more than 500000 steps/,
  ],
  [
    lookup('template_file', { template: '$${join("", [for a in range(999) : format("%200s", a)])}' }),
    /more than 96 KiB/,
  ],
  [builtin('random_shuffle', { input: ['a'.repeat(999)], result_count: 9999 }), /more than 96 KiB/],
  [builtin('time_offset', { offset_years: 1e15 }), /years 0 to 9999/],
  [builtin('random_string', { length: 2 }, { import: 'abc' }), /3 characters/],
  [builtin('random_pet', {}, { import: 'a-cat' }), /cannot be imported/],
  [certificate({ private_key_pem: '${key.public_key_pem}' }), /private_key_pem: Must be a private key/],
  [certificate({ is_ca_certificate: true }), /needs a subject/],
])('fails with the cause, case %#', async (it, message) => {
  expect((await startKeyed().pawl.apply(stack({ key: KEY, it }))).resources.it.error.message).toMatch(message);
});

it('lets a limited token have a key of up to 4096 bits', async () => {
  const scope = { prefix: 'shop', byId: false, clouds: [], secrets: [], shared: [] };
  const judged = (rsa_bits) => {
    const desired = { ...builtin('tls_private_key', { algorithm: 'RSA', rsa_bits }), logicalId: 'key', scope };
    return checkSpec({ runtime: startKeyed().pawl.runtime, record: { stack: 'shop', desired } }, desired.spec);
  };
  await expect(judged(4096)).resolves.toBeUndefined();
  await expect(judged(4097)).rejects.toThrow('rsa_bits: A limited token may not');
});
