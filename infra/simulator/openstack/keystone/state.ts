import type { OpenStack } from '../state.ts';

export const REGION = 'RegionOne';
export const LAB_PROJECT = '1ab00000000000000000000000000001';
export const ADMIN_PROJECT = 'ad000000000000000000000000000001';
const LAB_USER = '1ab00000000000000000000000000002';

export interface Domain {
  id: string;
  name: string;
}

export interface Project {
  id: string;
  name: string;
  domain: Domain;
}

export interface User {
  id: string;
  name: string;
  domain: Domain;
  password: string;
  /** Those it has a role on. The first is its default. */
  projectIds: string[];
  admin: boolean;
}

/** A project, a user or a role. */
export interface Entry {
  id: string;
  name: string;
  domain?: Domain;
}

export interface Assignment {
  projectId: string;
  userId: string;
  roleId: string;
}

export interface Ec2Credential {
  id: string;
  user_id: string;
  project_id: string;
  blob: string;
}

export interface ApplicationCredential {
  attributes?: Record<string, unknown>;
  id: string;
  name: string;
  secret: string;
  userId: string;
  projectId: string;
}

export interface Token {
  user: User;
  project: Project | undefined;
  methods: string[];
  credential: ApplicationCredential | undefined;
  issuedAt: number;
  expiresAt: number;
  epoch: number;
}

export interface CatalogEntry {
  id: string;
  name: string;
  type: string;
  /** A service that is switched off is in no token's catalog. */
  enabled?: boolean;
  endpoints: { id: string; interface: string; region: string; url: string }[];
}

export const DEFAULT_DOMAIN: Domain = { id: 'default', name: 'Default' };
const PARTNERS: Domain = { id: 'd0000000000000000000000000000001', name: 'partners' };

function newUser(id: string, name: string, domain: Domain, projectId: string): User {
  return { id, name, domain, password: `${name}-password`, projectIds: [projectId], admin: name === 'admin' };
}

export class KeystoneState {
  projects: Project[] = [
    { id: LAB_PROJECT, name: 'lab', domain: DEFAULT_DOMAIN },
    { id: ADMIN_PROJECT, name: 'admin', domain: DEFAULT_DOMAIN },
  ];
  users = [
    newUser(LAB_USER, 'lab', DEFAULT_DOMAIN, LAB_PROJECT),
    newUser('ad000000000000000000000000000002', 'admin', DEFAULT_DOMAIN, ADMIN_PROJECT),
    newUser('d0000000000000000000000000000002', 'partner', PARTNERS, LAB_PROJECT),
  ];
  applicationCredentials: ApplicationCredential[] = [
    { id: 'lab-credential', name: 'lab', secret: 'lab-secret', userId: LAB_USER, projectId: LAB_PROJECT },
  ];
  ec2Credentials = new Map<string, Ec2Credential>();
  roles: Entry[] = ['admin', 'member', 'reader'].map((name) => ({ id: name, name }));
  /** Those that were made through the API. */
  assignments: Assignment[] = [];
  /** What else was said of a project, a user or a role, by its id. */
  attributes = new Map<string, Record<string, unknown>>();
  tokens = new Map<string, Token>();
  tokenLifeMs = 3_600_000;
  catalog: CatalogEntry[] = [];
  regions = new Set([REGION]);
}

export function validToken({ keystone, world }: OpenStack, id: string | undefined): Token | undefined {
  const token = id === undefined ? undefined : keystone.tokens.get(id);
  return token && token.epoch === world.tokenEpoch && world.now() < token.expiresAt ? token : undefined;
}
