// What a kind may ask about other records, where one cloud resource holds what several records manage.

import { type JsonObject, partsOf } from '../../base/index.ts';
import { type Awaiting, ifManaged, type Owner, type Place, type Reference } from '../../sdk/index.ts';
import type { Runtime } from '../model/ports.ts';
import { isWorking } from '../model/records.ts';
import { resources } from '../runtime/tables.ts';
import { ownerOf } from './claims.ts';
import { Keyring } from './keyring.ts';
import { prepareKnown } from './spec.ts';

export function givenIn(applied: JsonObject = {}): string[] {
  return Object.keys(applied).filter((field) => (applied[field] ?? null) !== null);
}

export async function otherOwnerOf(
  runtime: Runtime,
  asker: { stack: string; logicalId: string },
  located: Reference & { place: Place },
): Promise<Owner | undefined> {
  const owner = await ownerOf(runtime, located);
  if (!owner || (owner.stack === asker.stack && owner.desired.logicalId === asker.logicalId)) return undefined;
  return { stack: owner.stack, name: owner.desired.name, isWanted: owner.desired.action === 'apply' };
}

export async function awaitedIn(runtime: Runtime, stack: string, kind: string): Promise<Awaiting[]> {
  const schema = ifManaged(runtime.kinds.get(kind))?.schema;
  if (!schema) return [];
  const wanted = (await resources(runtime, stack).all()).filter(({ desired }) => desired.action === 'apply');
  const outputs = new Map(wanted.map(({ desired, current }) => [desired.name, current?.outputs]));
  const keyring = new Keyring(runtime, stack);
  return wanted
    .filter((record) => record.desired.kind === kind && !record.desired.lookup && !record.current && isWorking(record))
    .map(({ desired }) => {
      const { values } = prepareKnown(schema, keyring.openIfAble(desired.spec), (name) => outputs.get(name));
      return { import: desired.import, spec: partsOf(values).length === 0 ? values : undefined };
    });
}
