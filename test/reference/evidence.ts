// What each Terraform type and function was tested against, read from the tests that do it.

import { readFileSync } from 'node:fs';
import type { Evidence, Subject } from '../../scripts/reference/terraform.ts';
import { googleScenarios } from '../scenarios/google/index.ts';
import { openStackScenarios } from '../scenarios/openstack/index.ts';
import type { Covers } from '../scenarios/stage.ts';
import { casesOf, IMPURE } from '../terraform/oracle/cases.ts';

const source = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');

/** As scripts/tools.sh pins it. */
function versionOf(tool: string) {
  const [, version] = new RegExp(`[ ']${tool}=([\\d.]+)`).exec(source('scripts/tools.sh')) ?? [];
  return version;
}

/** The scenarios are only declared here, and not run. */
function covered() {
  const all: Covers[] = [];
  const scenario = (_title, _play, covers: Covers = {}) => void all.push(covers);
  const group = (_title, declare) => declare();
  openStackScenarios({ scenario, labScenario: scenario, adminScenario: scenario }, group);
  googleScenarios(scenario, group);
  return {
    managed: new Set(all.flatMap(({ lifecycle }) => lifecycle ?? [])),
    data: new Set(all.flatMap(({ lifecycle, lookups = [] }) => [lifecycle ?? [], lookups].flat())),
  };
}

/** Whether a test's Terraform has a block of the type, written out or through a helper that takes its name. */
const hasBlock = (path: string, { mode, name }: Subject) =>
  new RegExp(mode === 'data' ? `data "${name}"` : `resource "${name}"|'${name}'`).test(source(path));

export function readEvidence(): Evidence {
  const scenarios = covered();
  const tofu = `OpenTofu ${versionOf('opentofu')}`;
  const [, release] = /real OpenStack (\d{4}\.\d)/.exec(source('test/openstack/lab/README.md'));
  const [, recorded] = /version ([\d.]+) of the provider gives/.exec(source('test/terraform/local-files.test.ts'));
  const compared = new Set(casesOf(1, 2000).flatMap(({ text }) => text.match(/[\w:]+(?=\()/g) ?? []));

  function ofFunction(name: string) {
    if (!compared.has(name)) return undefined;
    if (!(name in IMPURE)) return tofu;
    return IMPURE[name].startsWith('can(') ? `${tofu}, only in refusing an argument` : `${tofu}, only in its form`;
  }

  function ofCloud({ mode, name, kind }: Subject) {
    const cloud = name.slice(0, name.indexOf('_'));
    if (scenarios[mode].has(kind))
      return cloud === 'google'
        ? "The simulator and Google's published schema"
        : `OpenStack ${release} and the simulator`;
    // What can be made must take the lifecycle test.
    const isFound =
      mode === 'data' && source(`test/terraform/${cloud}-types.test.ts`).includes(`${name.slice(cloud.length + 1)}'`);
    return isFound ? 'The simulator only' : undefined;
  }

  function ofBuiltin(subject: Subject) {
    const provider = /^[a-z]+/.exec(subject.name)[0];
    if (provider === 'local')
      return hasBlock('test/terraform/local-files.test.ts', subject)
        ? `Results recorded from provider local ${recorded}`
        : undefined;
    if (hasBlock('test/terraform/remote-state.test.ts', subject) && subject.mode === 'data')
      return "Pawl's own stacks only";
    const version = versionOf(`terraform-provider-${provider}`);
    if (hasBlock('test/terraform/fixtures/builtin/main.tf', subject))
      return version ? `Provider ${provider} ${version}` : tofu;
    return undefined;
  }

  return (subject) => {
    if (subject.mode === 'function') return ofFunction(subject.name);
    return /^(openstack|google)_/.test(subject.name) ? ofCloud(subject) : ofBuiltin(subject);
  };
}
