import type { Kind } from '../../../../sdk/index.ts';
import { applicationCredential } from './application-credential.ts';
import { ec2Credential } from './ec2-credential.ts';
import { project } from './project.ts';
import { role } from './role.ts';
import { roleAssignment } from './role-assignment.ts';
import { user } from './user.ts';

export const IDENTITY: Kind[] = [applicationCredential, ec2Credential, project, user, role, roleAssignment];
