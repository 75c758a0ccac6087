import { expect, test } from 'vitest';
import { argumentsInEnvironment, withPawlSpellings } from '../../../cli/terraform-flags.ts';
import { readCliConfig, tokenPlace } from '../../../shared/config/terraform/sources/cli-config.ts';
import { runInline } from '../../support/cli.ts';

test.each([
  ['apply --auto-approve --input=false', 'apply --yes --no-input'],
  ['apply -auto-approve=false --lock=false -refresh=true', 'apply'],
  ['plan -parallelism 3 -var a=1 --lock-timeout 5s -json', 'plan --var a=1 --json'],
  ['init -backend-config key=a -backend-config=b.hcl -get=true -upgrade', 'init --upgrade'],
  ['plan -target=a.b -replace a.b -out=tfplan', 'plan --target=a.b --replace a.b --out=tfplan'],
  ['destroy -lock web', 'destroy web'],
])('"%s" is "%s"', (given, meant) => {
  expect(withPawlSpellings(given.split(' ')).join(' ')).toBe(meant);
});

test.each([
  ['plan --exclude=a.b', 'Name what is to be applied with -target'],
  ['show', 'use "pawl status STACK"'],
  ['plan -refresh=false', 'does not take -refresh=false. Every plan reads the cloud'],
  ['workspace new prod', 'Choose one with --workspace'],
  ['state list', '"pawl status STACK" lists the resources'],
  ['import a_b.c 1234', 'write an import block'],
  ['plan -f examples/terraform/main.tf', 'name the folder that it is in'],
])('pawl %s says what to do', async (line, advice) => {
  expect(await runInline(line.split(' '))).toMatchObject({ status: 2, stderr: expect.stringContaining(advice) });
});

test('TF_CLI_ARGS is split as a shell would, and a quote must be closed', () => {
  const words = (text: string) => argumentsInEnvironment('plan', { TF_CLI_ARGS: text });
  expect(words(` a\\ b  'c "$d"'e "" `)).toEqual(['a b', 'c "$d"e', '']);
  expect(() => words('-var "a=1')).toThrow('TF_CLI_ARGS has a quote that is not closed');
});

test('a TF_CLI_CONFIG_FILE that is missing stops no fetch, and advice on a token can be followed', () => {
  expect(readCliConfig({ TF_CLI_CONFIG_FILE: 'nowhere', TF_TOKEN_a_test: 't' }).tokens.get('a.test')).toBe('t');
  expect(['a-b.test', 'a.test:8443'].map(tokenPlace)).toEqual([
    'TF_TOKEN_a__b_test',
    'a credentials "a.test:8443" block of ~/.terraformrc',
  ]);
});
