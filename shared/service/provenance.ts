import { isGroup, type Runtime, readRevision, resources, stacks } from '../engine/index.ts';
import { givenSource } from './requests.ts';
import type { Provenance } from './service.ts';

/** It goes by the revision, which may have yet to reach the records. */
export async function provenanceOf(runtime: Runtime, stack: string): Promise<Provenance[]> {
  const record = (await stacks(runtime).get(stack))?.value;
  if (!record) return [];
  const records = new Map((await resources(runtime, stack).all()).map((it) => [it.desired.logicalId, it]));
  // A revision that has just been succeeded is gone, and the records say what it asked for.
  const wanted = (await readRevision(runtime, record)) ?? [...records.values()].map(({ desired }) => desired);
  return wanted
    .filter((desired) => desired.action === 'apply' && !desired.lookup && !isGroup(desired))
    .map(({ name, logicalId, import: id, fresh, origin }) => {
      const { current, imported } = records.get(logicalId) ?? {};
      return {
        name,
        ids: [current?.id, imported].filter((it) => it !== undefined),
        is_fresh: fresh === true,
        ...(id !== undefined && id !== imported && !current && { awaits_import_by: givenSource(origin.source) }),
      };
    });
}
