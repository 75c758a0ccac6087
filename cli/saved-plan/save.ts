import { type JsonObject, ValidationError } from '../../shared/base/index.ts';
import { type Plan, withTerms } from '../../shared/service/index.ts';
import { outgoing } from '../request/event.ts';
import { reading } from '../request/review.ts';
import type { Session } from '../session.ts';
import { type Loaded, sealConfiguration } from './configuration.ts';
import { type SavedPlan, writePlanFile } from './file.ts';

export type Asked = Pick<SavedPlan['event'], 'type' | 'data'>;

/** Plans the request, and saves both. Undefined, with nothing written, if an apply would be refused. */
export async function savePlan(
  session: Session,
  path: string,
  { type, data: given }: Asked,
  loaded: Loaded,
): Promise<Plan | undefined> {
  // To apply the file is to agree to its deletes, and its terms allow no others.
  const data: JsonObject = type === 'pawl.stack.apply' ? { ...given, allow_delete: true } : given;
  const sent = outgoing(session, { type, data });
  const review = await reading(session, session.service.review(sent, { strict: true, exact: true })).catch(
    (error: unknown) => {
      if (!(error instanceof ValidationError)) throw error;
    },
  );
  if (!review) return undefined;
  const { known: _, ...plan } = review.plan;
  const event = withTerms({ id: String(sent.id), time: String(sent.time), type, data }, review.terms);
  writePlanFile(path, { event, plan, configuration: await sealConfiguration(session, loaded) });
  return plan;
}
