import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { deployedKey } from '../../../infra/key.ts';
import { openPlatform } from '../../../infra/platform.ts';
import { sealer } from '../../../shared/base/seal.ts';
import { resources } from '../../../shared/engine/index.ts';
import { stateFolder } from './rig.ts';

const GIVEN = 'k'.repeat(32);

function rig() {
  const folder = stateFolder();
  const open = async (env = {}, readOnly = false) => {
    const platform = await openPlatform({ PAWL_STATE: folder, ...env }, { readOnly });
    onTestFinished(() => platform.close());
    return platform;
  };
  return { folder, file: join(folder, 'state.db.key'), open };
}

describe('the key', () => {
  it('is made when it is first needed, and reaches a process that started before', async () => {
    const { file, open } = rig();
    const [server, command] = [await open(), await open()];
    expect(server.runtime.env.PAWL_KEY).toBeUndefined();
    expect(existsSync(file)).toBe(false);
    const key = await command.key();
    expect(readFileSync(file, 'utf8')).toBe(`${key}\n`);
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect([server.runtime.env.PAWL_KEY, await (await open({}, true)).key()]).toEqual([key, key]);
    expect(JSON.stringify(server.runtime.env)).not.toContain(key);
  });

  it('is thrown away by a command that only looks', async () => {
    const { folder, open } = rig();
    const reader = await open({}, true);
    const key = await reader.key();
    expect([await reader.key(), reader.runtime.env.PAWL_KEY]).toEqual([key, key]);
    expect(existsSync(folder)).toBe(false);
  });

  it('is PAWL_KEY if that is set and strong', async () => {
    const { file, open } = rig();
    expect(await (await open({ PAWL_KEY: GIVEN })).key()).toBe(GIVEN);
    expect(existsSync(file)).toBe(false);
    await expect(open({ PAWL_KEY: 'hunter2' })).rejects.toThrow(/^PAWL_KEY must be at least 32 .* openssl|"openssl/);
    expect(() => deployedKey(undefined, 'set it')).toThrow(/PAWL_KEY is not set/);
    expect(() => deployedKey('hunter2', 'set it')).toThrow(/at least 32/);
  });

  it('is not made anew while the store has sealed values', async () => {
    const { file, open } = rig();
    const platform = await open();
    const sealed = sealer(await platform.key(), 'shop')('hunter2');
    const table = resources(platform.runtime, 'shop');
    const row = await table.put('box', { desired: { spec: { user_data: { $expr: [{ sealed }] } } } }, undefined);
    writeFileSync(file, '');
    await expect(platform.key()).rejects.toThrow(/Restore the file/);
    rmSync(file);
    for (const each of [platform, await open({}, true)])
      await expect(each.key()).rejects.toThrow(/Stack shop has sealed values, and there is no key/);
    expect(existsSync(file)).toBe(false);
    await table.remove(row);
    expect(await platform.key()).toHaveLength(64);
  });
});
