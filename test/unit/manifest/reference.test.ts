import { readdirSync, readFileSync } from 'node:fs';
import Ajv from 'ajv';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { referencePages } from '../../../scripts/reference/pages.ts';
import { subjects } from '../../../scripts/reference/terraform.ts';
import { readManifest } from '../../../shared/config/manifest/read.ts';
import { KINDS } from '../../../shared/providers/kinds.ts';
import { parseEvent } from '../../../shared/service/events/incoming.ts';
import { readEvidence } from '../../reference/evidence.ts';

const docs = new URL('../../../docs/', import.meta.url);
const evidence = readEvidence();
const pages = referencePages(KINDS, evidence);
const validator = (name) =>
  new Ajv({ strictTypes: false, validateFormats: false, code: { optimize: false }, inlineRefs: false }).compile(
    JSON.parse(pages.get(name)),
  );
const [isManifest, isEvent] = [validator('manifest.schema.json'), validator('event.schema.json')];

test('docs/reference is up to date', () => {
  const folder = new URL('reference/', docs);
  const stored = new Map(readdirSync(folder).map((name) => [name, readFileSync(new URL(name, folder), 'utf8')]));
  const stale = [...new Set([...pages.keys(), ...stored.keys()])].filter(
    (name) => stored.get(name)?.replaceAll('\r\n', '\n') !== pages.get(name),
  );
  expect(stale, 'These pages are out of date. Run `npm run docs`').toEqual([]);
});

test('each Terraform type and function was tested against something', () => {
  const untested = subjects().filter((subject) => !evidence(subject));
  expect(untested, 'Give each a test that test/reference/evidence.ts reads').toEqual([]);
});

test.each([
  ['managed', 'openstack_new_v1', 'openstack.new'],
  ['managed', 'openstack_identity_auth_scope_v3', 'openstack.auth_scope'],
  ['data', 'google_new', 'google.new'],
  ['managed', 'random_new', 'builtin.random_new'],
  ['data', 'local_new', 'builtin.local_new'],
  ['function', 'new', undefined],
])('a %s %s that no test has would have no evidence', (mode, name, kind) => {
  expect(evidence({ mode, name, kind })).toBeUndefined();
});

test("a kind's page says what is required and what a change does", () => {
  const page = pages.get('openstack.volume.md');
  expect(page).toMatch(/^\| `size` \| whole number from 1, \*\*required\*\* \|.*\| in place \|$/m);
  expect(page).toMatch(/^\| `snapshot_id` \|.*\| replaces \|$/m);
  expect(page).toMatch(/does not take[^#]*`multiattach`/);
});

describe('the examples in docs/manifest.md', () => {
  const text = readFileSync(new URL('manifest.md', docs), 'utf8');
  const examples = (language) =>
    [...text.matchAll(new RegExp(`\`\`\`${language}\n([^\`]*)`, 'g'))].map(([, body]) => body);

  test.each(examples('yaml').map((body, index) => [index + 1, body]))('manifest %i is right', (_, body) => {
    const { manifest, data } = readManifest(Buffer.from(body), { file: 'example', kinds: KINDS });
    expect(manifest.resources).not.toEqual([]);
    expect(isManifest(parse(body, { merge: true })) || isManifest.errors).toBe(true);
    expect(isEvent({ type: 'pawl.stack.apply', data: { ...data, allow_delete: true } })).toBe(true);
  });

  test.each(examples('json').map((body, index) => [index + 1, body]))('event %i is right', (_, body) => {
    expect(`pawl.${parseEvent({ id: 'd', queuedAt: 0, body }, KINDS).action.type}`).toBe(JSON.parse(body).type);
    expect(isEvent(JSON.parse(body)) || isEvent.errors).toBe(true);
  });
});

test.each([
  [{ spec: { size: '10', name: 7, description: null, scheduler_hints: { same_host: 'x' } } }, true],
  [{ spec: { size: '${var.n}', metadata: '${var.m}', volume_retype_policy: '${var.p}' }, count: '${var.n}' }, true],
  [{ lookup: { name: 'x', all: true } }, true],
  [{ spec: { size: 'big' } }, false],
  [{ spec: { size: 0 } }, false],
  [{ spec: {} }, false],
  [{ spec: { size: 1, typo: 1 } }, false],
  [{ spec: { size: 1, scheduler_hints: [{ typo: 1 }] } }, false],
  [{ spec: { size: 1 }, timeouts: { create: 'soon' } }, false],
  [{ lookup: { typo: 1 } }, false],
  [{ kind: 'openstack.volum' }, false],
])('the JSON Schemas take %j: %s', (fields, valid) => {
  const { count, ...resource } = { kind: 'openstack.volume', ...fields };
  expect(isManifest({ stack: 's', resources: { a: { ...resource, ...(count ? { count } : {}) } } })).toBe(valid);
  expect(isEvent({ type: 'pawl.resource.apply', data: { stack: 's', name: 'a', ...resource } })).toBe(valid);
});

test.each([
  [{ type: 'pawl.resource.delete', data: { kind: 'openstack.volume', id: 'x' } }, true],
  [{ type: 'pawl.resource.delete', data: { stack: 's', id: 'x' } }, false],
  [{ type: 'pawl.stack.destroy', data: {} }, false],
  [{ type: 'pawl.stack.destroy', data: { stack: 's' }, specversion: '1.0' }, false],
  [{ type: 'pawl.other', data: {} }, false],
])('the JSON Schema for events takes %j: %s', (event, valid) => {
  expect(isEvent(event)).toBe(valid);
});
