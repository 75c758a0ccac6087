import { expect, test } from 'vitest';
import { callsOf, secondsOf, typical } from '../bench/report/figures.ts';
import { readResults } from '../bench/results.ts';
import { textOf } from '../support/source.ts';

test("the README's figures are the recorded ones", () => {
  const { fifty, crashes } = readResults();
  const seconds = (peer: string) => Math.round(typical(fifty[peer], secondsOf));
  const provider = fifty.terraform[0].version.split('provider ')[1];
  const section = /^## Figures$(.*?)^## /ms.exec(textOf('README.md'))?.[1];

  expect(section).toContain(`50 volumes takes ${seconds('pawl')} s and ${typical(fifty.pawl, callsOf)} API calls`);
  expect(section).toContain(`script with no state takes ${seconds('script')} s`);
  expect(section).toContain(`Heat ${seconds('heat')} s`);
  expect(section).toContain(`Terraform with its old ${provider} provider ${seconds('terraform')} s`);
  expect(section).toContain(`- ${crashes.all[0].kills} \`kill -9\`s`);
});
