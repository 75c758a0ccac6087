import { type Diagnostic, type JsonObject, ProviderError } from '../../shared/base/index.ts';
import { unlessInterrupted } from '../failure.ts';
import type { Session } from '../session.ts';
import { warning } from '../terminal/text.ts';
import { change, type Outcome } from './change.ts';

/**
 * As `change`, for a destroy. Its plan has looked at the kinds that the store knows the stack to have. The others are
 * listed beside the work, and it throws if the stack has any of them.
 */
export async function destroy(
  session: Session,
  stack: string,
  prepare: () => Promise<JsonObject>,
  mayRepeat = true,
): Promise<Outcome> {
  let unknown: Promise<Diagnostic | undefined> | undefined;
  const prepareAndLook = async (): Promise<JsonObject> => {
    const event = await prepare();
    unknown ??= unknownPartOf(session, stack);
    return event;
  };
  const outcome = await change(session, prepareAndLook, mayRepeat);
  const left = await unlessInterrupted(session.signal, Promise.resolve(unknown));
  if (!left || (outcome.result !== 'done' && outcome.result !== 'accepted')) return outcome;
  const fate = outcome.result === 'done' ? 'is destroyed' : 'will be destroyed';
  throw new ProviderError('store', `What the store knew of ${stack} ${fate}, and more is left. ${left.message}`);
}

async function unknownPartOf({ platform, service, terminal }: Session, stack: string): Promise<Diagnostic | undefined> {
  // A deployment's intake and schedule find them, and this machine may not see its cloud.
  if (platform && !platform.work) return undefined;
  try {
    return await service.unknownPart(stack);
  } catch (error) {
    terminal.say(warning(`Pawl could not look for parts that the store lacks: ${(error as Error).message}`));
    return undefined;
  }
}
