import type { Plan } from '../../../engine/index.ts';

/**
 * Why each resource cannot be part of a request that only adopts. A preflight problem of one that would just be
 * adopted, such as a server whose image is gone, is no reason: nothing is made.
 */
export function objectionsIn({ changes, problems, refusals }: Plan): Map<string, string> {
  const objections = new Map<string, string>();
  const adopted = new Set(changes.flatMap((it) => (it.action === 'import' ? it.resource : [])));
  for (const { resource, message } of [...problems.filter((it) => !adopted.has(it.resource)), ...refusals]) {
    objections.set(resource, message);
  }
  for (const { resource, action, fields } of changes) {
    if (action === 'import' && fields.length === 0) continue;
    const names = fields.map(({ field }) => field).join(', ');
    const isChange = action === 'import' || action === 'update';
    objections.set(resource, isChange ? `Pawl would change its ${names}` : `Pawl would ${action} it`);
  }
  return objections;
}
