import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { SETTINGS_OF } from '../../infra/setting-groups.ts';

const SHARED = fileURLToPath(new URL('../../shared', import.meta.url));

test('each setting of tokens, chat and sinks reaches the deployed functions that read by name', () => {
  const files = readdirSync(SHARED, { recursive: true }).filter((name) => name.endsWith('.ts'));
  const source = files.map((name) => readFileSync(join(SHARED, name), 'utf8')).join();
  const used = new Set(source.match(/PAWL_(TOKEN|SINK|(OIDC|CHAT|SLACK|MATTERMOST)_)\w+/g));
  expect(used).toContain('PAWL_SINKS');
  // Templates go into the bundle.
  expect([...used].filter((name) => !SETTINGS_OF.notify.includes(name))).toEqual(['PAWL_CHAT_TEMPLATES']);
});
