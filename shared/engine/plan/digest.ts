// What `if_plan` compares: all that a plan shows of its changes, and where they would be made.

import { canonical, digest, refuse } from '../../base/index.ts';
import type { Runtime } from '../model/ports.ts';
import type { Request } from '../model/request.ts';
import { bind } from '../resource/binding.ts';
import { knownInstallation } from '../runtime/identity.ts';
import type { Plan } from './plan.ts';

/** Of a thorough plan. What it only expects to fail, such as a quota, is no part of it. */
export async function digestOf(runtime: Runtime, { action }: Request, plan: Plan): Promise<string> {
  const { stack, revision, outputs, changed_outputs, deferred } = plan;
  // A schedule makes and prunes snapshots while a saved plan waits.
  const changes = plan.changes.map((change) => {
    const along = change.also_deletes?.filter(({ scheduled }) => !scheduled);
    return { ...change, also_deletes: along?.length ? along : undefined };
  });
  const { places } = (await bind(runtime, action)) ?? {};
  // A new store gets its id with its first request.
  const installation = revision > 0 ? await knownInstallation(runtime) : undefined;
  return digest(stack, installation, canonical({ changes, outputs, changed_outputs, deferred, places }));
}

export async function refuseOtherPlan(runtime: Runtime, request: Request, plan: Plan): Promise<void> {
  const { ifPlan } = request.action;
  if (ifPlan === undefined || ifPlan === (await digestOf(runtime, request, plan))) return;
  const why = 'Something has changed in the cloud, or this is another cloud, project, region or store';
  refuse('plan_mismatch', `The plan for stack ${plan.stack} is no longer the one that was saved. ${why}`);
}
