import { expect } from 'vitest';
import { parse } from 'yaml';
import { outsider } from '../../infra/simulator/openstack/outsider.ts';
import { languageOfEvents as language } from '../../shared/config/manifest/expressions/evaluator.ts';
import { readManifest } from '../../shared/config/manifest/read.ts';
import { readReleases } from '../../shared/jobs/check/releases.ts';
import { readReport, sweepIdOf } from '../../shared/jobs/cleanup/api.ts';
import { readPolicies } from '../../shared/jobs/cleanup/settings.ts';
import { notifyMessageSchema } from '../../shared/notify/messages.ts';
import { sinksOf } from '../../shared/notify/sinks.ts';
import { KINDS } from '../../shared/providers/kinds.ts';
import { loadConfig } from '../../shared/providers/openstack/config.ts';
import { parseEvent } from '../../shared/service/events/incoming.ts';
import { groupSchema } from '../../shared/service/sign-in/settings.ts';
import { tokensOf } from '../../shared/service/token.ts';
import { CheckingPawl, GKE } from '../simulation/check/rig.ts';
import { ChattyPawl } from '../support/chat.ts';
import { SimulatedPawl } from '../support/pawl.ts';

/** Gives what it could not check, if anything. */
type Check = (text: string) => Promise<string | undefined>;

const TOKEN = 'a-token-for-the-docs';
/** The local platform would make one. */
const KEY = 'a-key-for-the-docs-that-is-long-enough';
/** The docs cut secrets and ids short with an ellipsis. */
const filled = (text: string) =>
  text.replaceAll('{ … }', '{}').replaceAll('…', () => `${crypto.randomUUID().replaceAll('-', '')}`);

/** Why the simulator cannot run a manifest that holds this. */
const NOT_SIMULATED: [RegExp, string][] = [[/image_source_url: https:/, 'it downloads an image from another site']];

async function manifest(text: string) {
  if (/^modules:/m.test(text)) return 'it needs files, with which test/terraform/manifests.test.ts applies it';
  const vars = Object.fromEntries(text.includes('${var.name}') ? [['name', 'alice']] : []);
  const { data } = readManifest(Buffer.from(text), { file: 'example', kinds: KINDS, vars, language });
  const obstacle = NOT_SIMULATED.find(([pattern]) => pattern.test(text));
  if (obstacle) return `it is read and not applied, as ${obstacle[1]}`;
  const pawl = new SimulatedPawl({ env: { PAWL_KEY: KEY } });
  if (data.cloud) pawl.runtime.env.OS_CLOUD_NAME = String(data.cloud);
  if (text.includes('name: golden'))
    outsider(pawl.simulator)('POST', 'cinder', '/volumes', { volume: { size: 1, name: 'golden' } });
  if (text.includes('kind: openstack.qos_policy'))
    for (const user of pawl.simulator.openstack.keystone.users) user.admin = true;
  await pawl.pass(60_000);
  const { stack, phase, resources } = await pawl.apply(data);
  expect(Object.values(resources).flatMap(({ error }) => error ?? [])).toEqual([]);
  expect(phase).toBe('ready');
  expect((await pawl.plan(data)).changes).toEqual([]);
  if (!text.includes('protect: true')) expect((await pawl.destroy(stack)).phase).toBe('destroyed');
}

const resources: Check = (text) => manifest(`stack: example\nresources:\n${text.replace(/^/gm, '  ')}`);

async function policies(text: string) {
  const { data } = readPolicies(Buffer.from(text), 'example', KINDS);
  const pawl = new SimulatedPawl();
  const id = sweepIdOf((await pawl.submit('pawl.sweep', data)).origin);
  await pawl.until(async () => (await readReport(pawl.runtime, id, 0))?.phase === 'completed');
  expect((await readReport(pawl.runtime, id, 0))?.problems).toEqual([]);
}

/** It is posted to a Pawl whose stack is as the event expects it. */
async function incoming(text: string) {
  parseEvent({ id: 'example', body: text, queuedAt: 0 }, KINDS);
  const { id, source, time, type, data } = JSON.parse(text);
  const pawl = new ChattyPawl({ PAWL_TOKEN: TOKEN });
  if (time) pawl.clock.time = Date.parse(time) - 60_000;
  const revisions = data?.if_revision ?? (data?.stack && !type.endsWith('.apply') ? 1 : 0);
  for (let size = 1; size <= revisions; size++)
    await pawl.apply({ stack: data.stack, resources: { data: { kind: 'openstack.volume', spec: { size } } } });
  const posted = await pawl.withToken(TOKEN, '/events', JSON.parse(text));
  expect(posted, `${source} ${id}`).toMatchObject({ status: 202 });
  const result = await pawl.until(async () => {
    const { json } = await pawl.withToken(TOKEN, posted.headers.location);
    return json.result !== 'working' && json.result;
  });
  expect(result).toBe('done');
}

async function outbound(text: string) {
  const event = JSON.parse(filled(text));
  notifyMessageSchema.parse({ format: 2, type: 'notice', event });
  const pawl = new SimulatedPawl();
  await pawl.apply({ stack: 'example', resources: { data: { kind: 'openstack.volume', spec: { size: 1 } } } });
  await pawl.destroy('example');
  const real = await pawl.until(() => pawl.events.find(({ type }) => type === event.type));
  expect(Object.keys(event).sort()).toEqual(Object.keys(real).sort());
  expect(Object.keys(event.data).sort()).toEqual(Object.keys(JSON.parse(JSON.stringify(real.data))).sort());
}

async function chatCommand(text: string) {
  const body = JSON.parse(text);
  const pawl = new ChattyPawl({ PAWL_TOKEN: TOKEN, PAWL_CHAT_OPERATORS: body.user });
  const { status, json } = await pawl.withToken(TOKEN, '/chat/commands', body);
  expect(status, JSON.stringify(json)).toBeLessThan(300);
}

/** The example is a call of `outputs`. */
async function serviceCall(text: string) {
  const body = JSON.parse(text);
  const pawl = new ChattyPawl({ PAWL_TOKEN: TOKEN });
  await pawl.apply({ stack: body.args[0], resources: {}, outputs: { greeting: 'hello' } });
  expect((await pawl.withToken(TOKEN, '/service/outputs', body)).json).toEqual({ result: { greeting: 'hello' } });
}

async function clouds(text: string) {
  const host = { ...new SimulatedPawl().runtime, env: { PAWL_CLOUDS_YAML: text } };
  for (const name of Object.keys(parse(text).clouds))
    expect((await loadConfig(host, name, undefined)).values).toHaveProperty('auth_url');
}

async function clusterCheck(text: string) {
  const { data } = JSON.parse(text);
  const pawl = new CheckingPawl();
  await pawl.apply({ stack: data.stack, resources: { [data.name]: GKE } });
  expect(await pawl.check(data)).toMatchObject({ cluster: `${data.stack}/${data.name}`, trigger: 'request' });
}

const releases: Check = async (text) =>
  void expect(readReleases([{ name: 'example', bytes: Buffer.from(text) }])).not.toEqual(readReleases());
const sinks: Check = async (text) => void expect(sinksOf({ PAWL_SINKS: filled(text) })).not.toEqual([]);
const tokens: Check = async (text) => void expect(tokensOf({ PAWL_TOKENS: filled(text) })).not.toEqual([]);
const groups: Check = async (text) => void groupSchema.array().parse(parse(text, { schema: 'failsafe' }));

/** The check for a YAML or JSON example, by what it holds. */
export function checkFor(text: string): Check | undefined {
  const value = parse(text.replaceAll('{ … }', '{}'), { merge: true, logLevel: 'error' });
  if (typeof value !== 'object' || !value) return undefined;
  if (Array.isArray(value)) return value[0]?.token ? tokens : value[0]?.group ? groups : sinks;
  if (value.type === 'pawl.check') return clusterCheck;
  if (value.releases) return releases;
  if (value.type) return String(value.source).startsWith('urn:pawl:') ? outbound : incoming;
  if (value.stack || value.resources) return manifest;
  if (value.policies || value.orphans) return policies;
  if (value.clouds) return clouds;
  if (value.args) return serviceCall;
  if (value.text) return chatCommand;
  return Object.values(value).every((it) => it?.kind) ? resources : undefined;
}
