import { createPrivateKey } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { opener } from '../../../shared/base/index.ts';
import { authorizedKey } from '../../../shared/base/keys/openssh.ts';
import { resources } from '../../../shared/engine/index.ts';
import {
  actionsOf,
  compiled,
  computed,
  disk,
  KEY,
  killAt,
  ref,
  resource,
  sealed,
  startKeyed,
} from '../engine/compiled.ts';
import { refusalOf } from '../engine/stacks.ts';

const builtin = (name, kind, spec = {}, more = {}) => resource(name, `builtin.${kind}`, spec, more);
const secret = (spec = {}) => builtin('bytes', 'random_bytes', { length: 16, ...spec });
const opened = (value) => opener(KEY, 'shop')(value.$expr[0].sealed);
const stored = async (pawl, name) => (await resources(pawl.runtime, 'shop').get(name)).value.current.outputs;

describe('a built-in resource', () => {
  it('has one value, which its dependents get, wherever the worker dies and though each message comes twice', async () => {
    for (let nth = 1, isKilled = true; isKilled; nth++) {
      for (const isStored of [false, true]) {
        const { pawl, everything } = startKeyed();
        const wasKilled = killAt(pawl, nth, isStored);
        const data = compiled([secret(), builtin('copy', 'terraform_data', { input: ref('bytes', 'hex') })]);
        expect((await pawl.apply(data)).phase).toBe('ready');
        isKilled = wasKilled();
        const { hex } = await stored(pawl, 'bytes');
        expect((await stored(pawl, 'copy')).output).toEqual(hex);
        // Its base64 and its hex are all that was ever sealed.
        expect(new Set(everything().match(/v1\.[\da-f]{8}\.[\w-]+/g)).size).toBe(2);
        expect(everything()).not.toContain(opened(hex));
        expect((await pawl.destroy('shop')).phase).toBe('destroyed');
      }
    }
  });

  it('stays until its keepers change, and then its dependents follow', async () => {
    const { pawl, volumes } = startKeyed();
    const stack = (spec) =>
      compiled([builtin('id', 'random_id', { byte_length: 8, ...spec }), disk('data', { name: ref('id', 'hex') })]);
    const hex = async (spec) => (await pawl.apply(stack(spec))).resources.id.outputs.hex;
    const first = await hex({ keepers: { a: '1' } });
    expect(await hex({ keepers: { a: '1' }, prefix: '' })).toBe(first);
    expect(actionsOf(await pawl.plan(stack({})))).toEqual(['replace id', 'update data']);
    const second = await hex({});
    expect(second).not.toBe(first);
    expect(await hex({ keepers: {} })).toBe(second);
    expect(volumes().map(({ name }) => name)).toEqual([second]);
  });

  it('changes in place, and is sealed or hidden only while its input is', async () => {
    const { pawl, everything } = startKeyed({ PAWL_SECRET_WORD: 'a secret word' });
    const outputs = async (spec) =>
      (await pawl.apply(compiled([builtin('it', 'terraform_data', spec)]))).resources.it.outputs;
    const { id } = await outputs({ input: [1] });
    expect(await outputs({ input: sealed('a sensitive word') })).toEqual({ id, output: '(sensitive)' });
    expect(await outputs({ input: computed('upper($0)', 'secret.WORD') })).toEqual({ id, output: '(hidden)' });
    expect(await outputs({ input: 'plain' })).toEqual({ id, output: 'plain' });
    expect(await outputs({})).toEqual({ id, output: null });
    expect(everything()).not.toMatch(/(sensitive|secret) word/i);
  });

  it('fails without a key if it is sensitive, and is destroyed without one', async () => {
    const { pawl } = startKeyed();
    await pawl.apply(compiled([secret()]));
    pawl.runtime.env.PAWL_KEY = undefined;
    expect((await pawl.destroy('shop')).phase).toBe('destroyed');
    expect((await pawl.apply(compiled([secret()]))).resources.bytes.error.code).toBe('secret_missing');
  });

  it('shares its id with others', async () => {
    const { pawl } = startKeyed();
    const one = (name) => builtin(name, 'random_integer', { min: 1, max: 1 }, { import: '1,1,1' });
    expect((await pawl.apply(compiled([one('a'), one('b')]))).phase).toBe('ready');
    expect((await pawl.destroy('shop')).phase).toBe('destroyed');
  });

  it.each([
    [{ import: 'x', generated: { base64: 'AAAA' } }, 'secret_in_clear'],
    [{ import: 'x', generated: { other: 'AAAA' } }, 'invalid'],
    [{ import: 'x', generated: { id: ref('bytes', 'id') } }, 'invalid'],
    [{ generated: { base64: sealed('AAAA') } }, 'invalid'],
    [{ import: 'AAAA' }, 'secret_in_clear'],
  ])('refuses the import %j', async (more, code) => {
    const data = compiled([builtin('bytes', 'random_bytes', { length: 3 }, more)]);
    expect(await refusalOf(startKeyed().pawl.apply(data))).toEqual([code]);
  });
});

describe('a generated key pair', () => {
  const data = compiled([resource('key', 'openstack.keypair', { name: 'key' })]);
  const inCloud = async (pawl) => {
    const found = await pawl.apply({
      stack: 'other',
      resources: { it: { kind: 'openstack.keypair', lookup: { name: 'key' } } },
    });
    return found.resources.it.outputs;
  };

  it.each([5, 6, 7, 8, 9, 10])(
    'has the private key of what the cloud holds, after a death at write %i',
    async (nth) => {
      const { pawl, everything } = startKeyed();
      const wasKilled = killAt(pawl, nth, nth % 2 === 0);
      const status = await pawl.apply(data);
      expect([wasKilled(), status.resources.key.outputs.private_key]).toEqual([true, '(sensitive)']);
      const pem = opened((await stored(pawl, 'key')).private_key);
      expect((await inCloud(pawl)).public_key).toBe(authorizedKey(createPrivateKey(pem)));
      expect(everything()).not.toContain('PRIVATE KEY');
      expect((await pawl.plan(data)).changes).toEqual([]);
    },
  );

  it('is sent again with the same key when its first create is lost', async () => {
    const { pawl, simulator, everything } = startKeyed();
    simulator.inject({ method: 'POST', path: /os-keypairs/, status: 500, times: 1 });
    expect((await pawl.apply(data)).phase).toBe('ready');
    expect(everything()).toContain('outcome unknown');
    expect(new Set(everything().match(/ssh-rsa [\w+/=]+/g)).size).toBe(1);
  });

  it('is not taken for its own once somebody has made another of its name', async () => {
    const [{ pawl }, other] = [startKeyed(), startKeyed().pawl];
    await pawl.apply(data);
    other.runtime.transport = pawl.runtime.transport;
    await other.request('pawl.resource.delete', { kind: 'openstack.keypair', id: 'key' });
    await other.apply(data);
    expect((await pawl.plan(data)).problems).toMatchObject([{ code: 'already_exists' }]);
    await pawl.destroy('shop');
    expect((await inCloud(other)).name).toBe('key');
  });
});
