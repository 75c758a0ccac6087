import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { startSimulator } from '../../infra/simulator/server.ts';
import { PAGES } from '../docs/markdown.ts';
import { startRig } from '../platforms/aws/rig/index.ts';
import { packageAws } from '../platforms/aws/rig/package.ts';
import { QUICK, startGcp } from '../platforms/gcp/rig/index.ts';
import { DISK, PACKED, sum, webServer } from '../support/image-files.ts';
import { FakeKubernetes } from '../support/kubernetes/fake.ts';
import { kubeconfig, resultsOf } from '../support/kubernetes/objects.ts';
import { pluginResult, tarOf } from '../support/kubernetes/sonobuoy.ts';
import { install, type Project, ROOT, run } from './installed.ts';

const scratch = mkdtempSync(join(tmpdir(), 'pawl-package-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

async function simulatedCloud() {
  const cloud = await startSimulator();
  onTestFinished(cloud.close);
  return cloud;
}

const PUBLISHER = `
import { connect, createEvent, type Outcome, PawlError, validateEvent } from 'pawl';
const event = createEvent('pawl.stack.destroy', { stack: 'analytics' });
// @ts-expect-error A destroy names its stack.
createEvent('pawl.stack.destroy', {});
export const outcome: Outcome = await (await connect({ platform: 'aws' })).wait(event);
const { service } = await connect({ platform: 'aws' });
export const action: string | undefined = (await service.plan({ type: '', data: {} })).changes[0]?.action;
// @ts-expect-error A status has no such field.
(await service.status('analytics'))?.nonsense;
export const error = new PawlError(validateEvent(event));
`;

const EXAMPLES = PAGES.flatMap(({ blocks }) => blocks)
  .filter(({ text }) => text.includes("from 'pawl'"))
  .map(({ text }) => `declare const process: { env: Record<string, string | undefined> };\n${text}`);

/** Each starts the packaged functions on emulators, and gives an operator's variables. */
const DEPLOYMENTS = {
  async aws(settings: Record<string, string>) {
    const built = await packageAws();
    onTestFinished(built.remove);
    const rig = await startRig(built, { settings, copies: 1 });
    onTestFinished(rig.close);
    return rig.envFor('OperatorPolicy');
  },
  async gcp(settings: Record<string, string>) {
    const rig = await startGcp({ ...QUICK, sweepMs: 60_000, settings });
    onTestFinished(rig.close);
    return rig.cliEnv;
  },
};

async function expectTypesToCheck(project: Project) {
  const files = [PUBLISHER, ...EXAMPLES].map((text, index) => project.write(`example-${index}.ts`, text));
  const options = ['--strict', '--noEmit', '--module', 'nodenext', '--target', 'es2023'];
  expect(await run(project.folder, join(ROOT, 'node_modules/.bin/tsc'), [...options, ...files])).toBe('');
}

describe('the package, installed from a tarball', () => {
  let project: Project;
  const shipped = (name: string) => readFileSync(join(project.folder, 'node_modules/pawl', name), 'utf8');

  beforeAll(async () => {
    const packed = await run(ROOT, 'npm', ['pack', '--silent', '--pack-destination', scratch]);
    project = await install(join(scratch, 'tarball'), join(scratch, packed.trim().split('\n').at(-1) ?? ''));
  });

  it('takes under 45 MB, with all that it depends on', async () => {
    const kilobytes = Number.parseInt(await run(project.folder, 'du', ['-sk', 'node_modules']), 10);
    expect(kilobytes * 1024).toBeLessThan(45e6);
  });

  it('holds its own licence, and those of the code that it bundles', () => {
    expect(shipped('LICENSE')).toContain('Apache License');
    const licenses = shipped('dist/THIRD-PARTY-LICENSES.txt');
    expect(licenses).toMatch(/^== zod \S+\s+MIT License/m);
    expect(licenses).toMatch(/^== @kubernetes\/client-node \S+\s+Apache License/m);
    expect(licenses).toMatch(/^== google-gax \S+\s+.*Apache/m);
  });

  it('runs the demo, and applies an example on the local platform', async () => {
    // The demo checks its own claims, and fails if one is false.
    await project.pawl(['demo']);
    const cloud = await simulatedCloud();
    const file = project.write('stack.yaml', shipped('examples/analytics.yaml').replace(/^cloud:.*\n/m, ''));
    expect(await project.pawl(['apply', '-f', file], cloud.env)).toMatchObject({ phase: 'ready' });
    expect(cloud.simulator.openstack.cinder.volumes.size).toBe(2);
  });

  it('unpacks an image in each compression', async () => {
    const cloud = await simulatedCloud();
    const files = { 'a.gz': PACKED.gzip, 'a.bz2': PACKED.bzip2, 'a.xz': PACKED.xz, 'a.zst': PACKED.zstd };
    const images = Object.entries(files).map(([name, data], index) => {
      const source = { local_file_path: project.write(name, data), decompress: true };
      const spec = { container_format: 'bare', disk_format: 'raw', ...source };
      return [`image${index}`, { kind: 'openstack.image', spec }];
    });
    const file = project.write(
      'images.json',
      JSON.stringify({ stack: 'images', resources: Object.fromEntries(images) }),
    );
    const env = { ...cloud.env, PAWL_IMAGE_FOLDER: project.folder };
    const { resources } = await project.pawl(['apply', '-f', file], env);
    const stored = images.map(([name]) => cloud.simulator.openstack.glance.images.get(resources[name].id));
    expect(stored).toMatchObject(Array(4).fill({ status: 'active', os_hash_value: sum('sha512', DISK) }));
  });

  it("checks a cluster, logging in by the kubeconfig's command, and reads Sonobuoy's archive", async () => {
    const cluster = new FakeKubernetes(Date.now);
    const { origin, close } = await webServer(({ method = '', url, headers: { authorization = '' } }, response) => {
      const { status, headers, body } = cluster.handle({ method, url: origin + url, headers: { authorization } });
      response.writeHead(status, headers).end(body);
    });
    onTestFinished(close);
    const exec = { command: 'echo', args: [JSON.stringify({ status: { token: 'from-exec' } })] };
    const config = project.write('kubeconfig', JSON.stringify(kubeconfig({ server: origin }, { exec })));
    const results = await tarOf({ 'plugins/e2e/sonobuoy_results.yaml': pluginResult('e2e', { dns: 'passed' }) });
    const archive = project.write('results.tar.gz', gzipSync(results));
    const args = ['check', '--kubeconfig', config, '--sonobuoy-result', archive, '--at', '2026-10-13'];
    expect(resultsOf(await project.pawl(args))).toMatchObject({ 'node-health': 'pass', conformance: 'pass' });
    expect(new Set(cluster.requests.map(({ headers }) => headers.authorization))).toEqual(
      new Set(['Bearer from-exec']),
    );
  });

  it.each(['aws', 'gcp'] as const)('applies by the command and destroys by the client, on %s', async (platform) => {
    const cloud = await simulatedCloud();
    const { volumes } = cloud.simulator.openstack.cinder;
    const env = await DEPLOYMENTS[platform](cloud.env);
    const resources = { data: { kind: 'openstack.volume', spec: { size: 1 } } };
    const file = project.write('remote.json', JSON.stringify({ stack: 'remote', resources }));
    const applied = await project.pawl(['apply', '-f', file, '--yes'], env);
    expect([...volumes.keys()]).toEqual([applied.resources.data.id]);

    const script = `
      import { connect, createEvent } from 'pawl';
      const pawl = await connect({ platform: '${platform}' });
      const event = createEvent('pawl.stack.destroy', { stack: 'remote' });
      await pawl.publish(event);
      console.log(JSON.stringify(await pawl.wait(event)));
      await pawl.close();`;
    expect(await project.node(script, env)).toMatchObject({ result: 'done' });
    expect(volumes.size).toBe(0);
  });

  it('exports the client and the schemas', async () => {
    const script = `
      const pawl = await import('pawl');
      const schemas = await Promise.all(['manifest', 'event'].map((name) => import('pawl/' + name + '.schema.json', { with: { type: 'json' } })));
      console.log(JSON.stringify([Object.keys(pawl), pawl.validateEvent({ type: 'pawl.stack.destroy', data: {} })[0].field, schemas.map((it) => typeof it.default.$schema)]));`;
    expect(await project.node(script)).toEqual([
      ['PawlError', 'connect', 'createEvent', 'validateEvent'],
      'data.stack',
      ['string', 'string'],
    ]);
  });

  it('has types that fit the examples in the docs', () => expectTypesToCheck(project));
});

it('builds itself when it is installed from git', async () => {
  const project = await install(join(scratch, 'git'), `git+${pathToFileURL(ROOT)}`);
  expect(readdirSync(join(project.folder, 'node_modules/pawl/dist'))).toEqual(
    expect.arrayContaining(['client.js', 'THIRD-PARTY-LICENSES.txt']),
  );
  await project.pawl(['demo']);
  await expectTypesToCheck(project);
});
