// A manifest with expressions is compiled as a folder is, so that what is applied is what was planned.

import { dirname } from 'node:path';
import { decodeUnchecked, ValidationError } from '../../shared/base/index.ts';
import { eventDataOf } from '../../shared/config/compiled/write.ts';
import { type ManifestOptions, manifestProject } from '../../shared/config/terraform/manifest/project.ts';
import type { Invocation } from '../command.ts';
import { FileRefusal } from '../failure.ts';
import type { LoadedManifest } from '../manifest.ts';
import { attendFor } from './local/attend.ts';
import { checked } from './project.ts';
import { compileRound } from './rounds.ts';

export function compileManifest(
  invocation: Invocation,
  bytes: Uint8Array,
  options: Pick<ManifestOptions, 'file' | 'vars' | 'varFiles'>,
): LoadedManifest {
  const { env, startedIn: cwd } = invocation;
  const { file } = options;
  const inherited = { ...env };
  const replay = invocation.replay?.inputs;
  const project = manifestProject(bytes, { ...options, folder: dirname(file), env, cwd, now: Date.now(), replay });
  const compiled = checked(invocation, project, { stack: '' });
  const { stack } = compiled.manifest;
  const first = compiled.needsKey ? undefined : compiled;
  const withLines = (error: unknown): never => {
    const isPlaced = error instanceof ValidationError && error.problems.some(({ at }) => at?.startsWith(file));
    throw isPlaced ? new FileRefusal(error.problems, { name: file, text: () => decodeUnchecked(bytes) }) : error;
  };
  return {
    stack,
    needsKey: compiled.needsKey,
    hasLogins: Object.keys(compiled.env).length > 0,
    inputs: project.inputs,
    env: compiled.env,
    warnings: compiled.warnings,
    attend: attendFor(stack, compiled.local, inherited),
    async round(session, status) {
      const { manifest, local } = await compileRound(session, project, stack, { first, status }).catch(withLines);
      return {
        data: eventDataOf(manifest),
        deferred: manifest.deferred ?? [],
        attend: attendFor(stack, local, inherited),
      };
    },
  };
}
