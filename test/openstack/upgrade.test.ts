import { randomUUID } from 'node:crypto';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { accountOf, type Cloud, logIn } from '../bench/lab/cloud.ts';
import { runCli, startCli } from '../support/cli.ts';

const LOOK_MS = 300;
const KILLS = 2;

const blockOf = (node: string) => node.replace(/-\d+$/, '');

/** Watches the cluster from outside, with a client that shares no code with Pawl. */
function observer({ call }: Cloud, name: string) {
  const servers = async () => {
    const all = (await call('compute', 'GET', `/servers/detail?name=${name}-`)).servers;
    return all.map((it) => ({ ...it, node: it.name.slice(name.length + 1) }));
  };
  const held = async () => {
    const lists = await Promise.all([
      ...['networks', 'subnets', 'routers', 'security-groups', 'ports'].map((it) =>
        call('network', 'GET', `/v2.0/${it}?fields=name`),
      ),
      call('compute', 'GET', '/os-server-groups'),
      call('compute', 'GET', '/servers'),
      call('volumev3', 'GET', '/volumes'),
      call('load-balancer', 'GET', '/v2/lbaas/loadbalancers'),
      call('dns', 'GET', '/v2/zones'),
    ]);
    const names = lists.flatMap(Object.values).flatMap((items) => (Array.isArray(items) ? items : []));
    return names.flatMap((it) => (it.name?.startsWith(name) ? [it.name] : []));
  };
  const volumes = new Set<string>();
  /** Those of `nodes` that are missing, or that Nova is doing anything to. */
  const down = async (nodes: string[]) => {
    const all = await servers();
    for (const { id } of all.flatMap((it) => it['os-extended-volumes:volumes_attached'])) volumes.add(id);
    const up = all.filter((it) => it.status === 'ACTIVE' && !it['OS-EXT-STS:task_state']).map(({ node }) => node);
    return nodes.filter((node) => !up.includes(node));
  };
  return { servers, held, down, volumes };
}

async function newImage({ call }: Cloud, name: string): Promise<string> {
  const { id } = await call('image', 'POST', '/v2/images', { name, disk_format: 'raw', container_format: 'bare' });
  onTestFinished(() => call('image', 'DELETE', `/v2/images/${id}`));
  await call('image', 'PUT', `/v2/images/${id}/file`, { any: 'bytes' }, { 'content-type': 'application/octet-stream' });
  return id;
}

test.skipIf(!process.env.OS_CLOUD)(
  'the example cluster is scaled, resized, given an interface and a new image, with never two of a block down',
  async () => {
    const name = `up${randomUUID().slice(0, 8)}`;
    const cloud = await logIn(await accountOf(process.env.OS_CLOUD));
    const image = await newImage(cloud, `next-${name}`);
    const root = mkdtempSync(join(tmpdir(), 'pawl-upgrade-'));
    const cwd = join(root, name);
    cpSync(new URL('../../examples/cluster', import.meta.url), cwd, { recursive: true });
    const env = { ...process.env, PAWL_PLATFORM: 'local', PAWL_STATE: join(cwd, '.pawl'), TF_VAR_name: name };
    const pawl = async (...args: string[]) => {
      const result = await runCli([...args, '--json'], { cwd, env });
      expect(result.status, result.stdout + result.stderr).toBe(0);
      return result.json;
    };
    onTestFinished(async ({ task }) => {
      if (task.result?.state === 'fail') await runCli(['destroy', '--yes'], { cwd, env });
      rmSync(root, { recursive: true, force: true });
    }, 600_000);
    const { servers, held, down, volumes } = observer(cloud, name);
    const byNode = async (pick: (server) => unknown) =>
      Object.fromEntries((await servers()).map((it) => [it.node, pick(it)]));

    /** Applies, and kills the command when another node goes down. Gives the nodes that were seen down. */
    const change = async (variables: object) => {
      const nodes = (await servers()).map(({ node }) => node);
      for (const [key, value] of Object.entries(variables)) env[`TF_VAR_${key}`] = String(value);
      const seen = new Set<string>();
      for (let kills = 0; ; kills++) {
        const { child, done } = await startCli(['apply', '--yes'], { cwd, env });
        while (child.exitCode === null && child.signalCode === null) {
          const now = await down(nodes);
          expect(now.map(blockOf), `${now} are down together`).toEqual([...new Set(now.map(blockOf))]);
          if (kills < KILLS && now.some((node) => !seen.has(node))) child.kill('SIGKILL');
          for (const node of now) seen.add(node);
          await sleep(LOOK_MS);
        }
        const { status, stdout, stderr } = await done;
        if (child.signalCode) continue;
        expect(status, stdout + stderr).toBe(0);
        expect([await down(nodes), kills]).toEqual([[], seen.size > 0 ? KILLS : 0]);
        await pawl('plan', '--detailed-exitcode');
        return [...seen].sort();
      }
    };

    await change({ workers: 1 });
    expect(await change({ workers: 2, bastion: true })).toEqual([]);
    const nodes = ['control-0', 'control-1', 'control-2', 'worker-0', 'worker-1'];
    const ids = await byNode(({ id }) => id);
    expect(Object.keys(ids).sort()).toEqual(['bastion', ...nodes]);
    const { inventory } = await pawl('output');
    expect(inventory.value).toMatch(/\[workers\]\nworker-0 ansible_host=10\.30.*\nworker-1 .*ProxyJump=\d/s);

    expect(await change({ control_flavor: 'small', worker_flavor: 'small' })).toEqual(['bastion', ...nodes]);
    expect(await change({ storage_network: true })).toEqual([]);
    expect(await byNode(({ id }) => id)).toEqual(ids);
    const addresses = () => byNode((it) => Object.values<object[]>(it.addresses).flatMap((all) => all.map(addressOf)));
    const before = await addresses();
    expect([before['control-0'].length, before['worker-0'].length]).toEqual([1, 2]);

    expect(await change({ image: `next-${name}` })).toEqual(['bastion', ...nodes]);
    expect([await addresses(), await pawl('output')]).toMatchObject([before, { inventory }]);
    for (const server of await servers()) {
      const [boot] = server['os-extended-volumes:volumes_attached'];
      const volume = boot && (await cloud.call('volumev3', 'GET', `/volumes/${boot.id}`)).volume;
      const booted = volume ? volume.volume_image_metadata.image_id : server.image.id;
      expect([server.node, booted, server.flavor.original_name]).toEqual([server.node, image, 'small']);
    }

    await pawl('destroy', '--yes');
    const left = (await cloud.volumes()).filter(({ id }) => volumes.has(id));
    expect([await held(), left]).toEqual([[], []]);
  },
  1_500_000,
);

const addressOf = ({ addr }) => addr;
