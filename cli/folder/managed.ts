import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Diagnostic, ValidationError } from '../../shared/base/index.ts';
import type { Module } from '../../shared/config/terraform/module/model.ts';
import { readState } from '../../shared/config/terraform/state/read.ts';
import { placeOf } from '../../shared/language/syntax/position.ts';

const OR_FRESH = 'If Terraform has made nothing, or you want a second copy, pass --fresh';

/** Why a new stack for this folder would double what Terraform has made, if there is a sign of that. */
export function signOfTerraform(folder: string, module: Module, workspace: string): Diagnostic | undefined {
  const code = 'already_exists';
  if (module.backend) {
    const advice = `Take it over with "terraform state pull | pawl import --terraform-state - -f ${folder}"`;
    const message = `Terraform keeps a state for this folder, and Pawl would make everything again. ${advice}. ${OR_FRESH}`;
    return { code, message, at: placeOf(module.backend.range) };
  }
  const file = join(
    folder,
    ...(workspace === 'default' ? [] : ['terraform.tfstate.d', workspace]),
    'terraform.tfstate',
  );
  if (!existsSync(file) || !mayHoldResources(file)) return undefined;
  const advice = `Take them over with "pawl import --terraform-state ${file} -f ${folder}"`;
  return {
    code,
    message: `Terraform manages resources in ${file}, and Pawl would make them again. ${advice}. ${OR_FRESH}`,
  };
}

function mayHoldResources(file: string): boolean {
  const bytes = readFileSync(file);
  try {
    return bytes.length > 0 && readState(bytes, file).some(({ standing }) => standing !== 'data');
  } catch (error) {
    // One that is encrypted, old or damaged may hold anything.
    if (error instanceof ValidationError) return true;
    throw error;
  }
}
