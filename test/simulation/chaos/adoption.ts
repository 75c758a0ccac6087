// What `pawl sweep --adopt` sends. The command itself waits in real time, so only its loop is modelled here.

import { ProviderError, ValidationError } from '../../../shared/base/errors.ts';
import { knownInstallation } from '../../../shared/engine/runtime/identity.ts';
import { receiptOf } from '../../../shared/engine/stack/receipts.ts';
import { readReport, sweepIdOf } from '../../../shared/jobs/cleanup/api.ts';
import { ORPHANS } from '../../../shared/jobs/cleanup/records.ts';
import { latestNameFirst, nameOrphans, planAdoption } from '../../../shared/service/imports.ts';
import { EVERYTHING } from '../../../shared/service/index.ts';
import type { Story } from './run.ts';

const TYPE = 'pawl.resource.apply';

/**
 * Adopts this installation's orphans, and the lost one's. Gives the ids of those that got a numbered name. The command
 * protects those until somebody has looked. Here they have looked, leave the name to the one `inUse`, and want the other gone.
 */
export async function adopt(story: Story, lost: string | undefined, inUse: Set<string>) {
  const { judge, platform, scheduler, audit } = story;
  const { observer } = audit;
  const call = { runtime: observer, scope: EVERYTHING, publish: () => Promise.reject(new Error('It only plans')) };
  const numbered: string[] = [];
  const own = await knownInstallation(observer);
  for (const installation of new Set([lost === own ? undefined : lost, undefined])) {
    const sweep = await story.ask('pawl.sweep', { policies: [], dry_run: true, installation });
    const report = sweep && (await readReport(observer, sweepIdOf(sweep), Infinity));
    if (report?.problems.length) judge.fault(`The sweep for orphans failed: ${JSON.stringify(report.problems)}`);
    const orphans = report?.candidates.filter(({ policy }) => policy === ORPHANS) ?? [];
    orphans.sort((a, b) => Number(inUse.has(b.id)) - Number(inUse.has(a.id)) || latestNameFirst(a, b));
    for (const { protect: isNumbered, ...adoption } of await nameOrphans(call, orphans)) {
      const data = await planAdoption(call, adoption).catch((error) => {
        if (!(error instanceof ValidationError || error instanceof ProviderError)) throw error;
        // It may have gone since the sweep.
        if (error instanceof ValidationError && error.message.startsWith(`There is no ${adoption.kind} with the id`))
          return;
        judge.fault(`${adoption.kind} ${adoption.id} cannot be adopted: ${error.message}`);
      });
      if (!data) continue;
      platform.count(isNumbered ? 'adoptedAsSecond' : 'adopted');
      if (isNumbered) numbered.push(adoption.id);
      const asked = story.publish(TYPE, data, { adopts: true });
      while (!judge.faults.length && !(await receiptOf(observer, asked)))
        await scheduler.run(scheduler.now() + 100, () => false);
    }
    if (orphans.length > 0) await story.rest(0);
  }
  return numbered;
}
