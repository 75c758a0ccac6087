// The tables that the compiler's unit tests go by are what OpenTofu does.

import { spawnSync } from 'node:child_process';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { PLANNED, REFUSED } from '../support/compiler-cases.ts';
import { filesOf, inShort } from '../support/compiling.ts';
import { folderWith } from '../support/folders.ts';
import { tool } from '../support/tools.ts';

/** `tofu test` prints a whole plan from one process. With nothing to read, the provider never logs in. */
function planned(written) {
  const program = tool('terraform', 'tofu');
  const plugin = join(dirname(program), '../plugins/registry.terraform.io/hashicorp/openstack/1.31.0');
  const platform = `${process.platform}_${process.arch.replace('x64', 'amd64')}`;
  const files = filesOf(written);
  const cwd = folderWith({
    ...files,
    'plan.tftest.hcl': 'run "plan" { command = plan }',
    tofurc: `provider_installation {\ndev_overrides {\n"hashicorp/openstack" = "${plugin}/${platform}"\n}\n}`,
  });
  const env = {
    HOME: cwd,
    CHECKPOINT_DISABLE: '1',
    TF_CLI_CONFIG_FILE: join(cwd, 'tofurc'),
    OS_AUTH_URL: 'http://127.0.0.1:1/v3',
    OS_DELAYED_AUTH: 'true',
  };
  const tofu = (...args) => spawnSync(program, args, { cwd, env, encoding: 'utf8', maxBuffer: 2 ** 26 }).stdout;
  if ('m/main.tf' in files) tofu('get');
  const lines = tofu('test', '-json', '-verbose').trim().split('\n');
  const messages = lines.map((line) => JSON.parse(line));
  const errors = messages.filter(({ diagnostic }) => diagnostic?.severity === 'error');
  return {
    plan: messages.find(({ test_plan }) => test_plan)?.test_plan,
    errors: errors.map(({ diagnostic }) => diagnostic.summary),
  };
}

test.each(PLANNED)('OpenTofu plans %s', (_, files, names, output = undefined) => {
  const { plan, errors } = planned(files);
  expect(errors).toEqual([]);
  const changes = plan.resource_changes ?? [];
  expect(inShort(Object.fromEntries(changes.map(({ address, change }) => [address, change.after.name])))).toEqual(
    names,
  );
  expect(plan.output_changes?.o?.after).toEqual(output);
});

test.each(REFUSED)('OpenTofu refuses %s', (_, files) => {
  const { errors } = planned(files);
  expect(errors).not.toEqual([]);
  expect(errors.join()).not.toMatch(/required provider|not installed|Missing newline|Unclosed/);
});
