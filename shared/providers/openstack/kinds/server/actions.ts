// Nova's list of what has been done to a server.

import * as z from 'zod';
import type { Context, Observed } from '../../../../sdk/index.ts';
import { path, service } from '../../client.ts';
import type { Server } from '../support/nova.ts';
import { ifOffered } from '../support/optional.ts';
import { answerText, timeOf } from '../support/schemas.ts';

const action = z.object({ action: z.string(), message: answerText, request_id: answerText, start_time: answerText });

/** Newest first. */
async function actionsOf(context: Context, id: string): Promise<z.infer<typeof action>[]> {
  const answer = z.object({ instanceActions: z.array(action) });
  const found = await ifOffered(
    service(context, 'compute').getOrMissing(path`/servers/${id}/os-instance-actions`, answer),
  );
  return found?.instanceActions ?? [];
}

export async function isRebuiltSince(context: Context, { id, raw }: Observed<Server>, time: number): Promise<boolean> {
  const isLater = (written: string): boolean => (timeOf(written) ?? 0) > time;
  // A rebuild sets this, which saves most calls. But so do a resize and an unshelve.
  if (!isLater(raw['OS-SRV-USG:launched_at'] ?? '')) return false;
  return (await actionsOf(context, id)).some((it) => it.action === 'rebuild' && isLater(it.start_time));
}

/** A failed resize or power change leaves no fault on the server, only a note in its list of actions. */
export async function failedAction(context: Context, id: string): Promise<string | undefined> {
  const [latest] = await actionsOf(context, id);
  if (!latest?.message) return undefined;
  const what = `Nova's ${latest.action} (${latest.request_id})`;
  // That one word is all that Nova notes of most failures.
  if (latest.message !== 'Error') return `${what} ended in: ${latest.message}`;
  const likely =
    latest.action === 'resize' ? '. Most often no host has room for the flavor, or its disk is smaller' : '';
  return `${what} failed, and the cloud's operator can see why${likely}`;
}
