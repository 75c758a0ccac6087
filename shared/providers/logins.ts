// A login that a Terraform `provider` block gives. It is a cloud of its own, which one variable defines.

import * as z from 'zod';
import { digest, type Host, jsonIn, lazily, ProviderError } from '../base/index.ts';

export interface Login {
  /** Such as `provider.openstack.west@0123456789ab`. Unlike the settings, it is stored. */
  cloud: string;
  provider: 'openstack' | 'google';
  settings: Record<string, string>;
}

const PREFIX = 'PAWL_LOGIN_';
const NAME = /^provider\.(.+)@([0-9a-f]{12})(?:\/([0-9a-f]+))?$/;
const LONGEST_ADDRESS = 80;

const loginSchema = lazily(() =>
  z.object({
    cloud: z.string().regex(NAME),
    provider: z.enum(['openstack', 'google']),
    settings: z.record(z.string(), z.string()),
  }),
);

export const isLoginName = (cloud: string | undefined): cloud is string => NAME.test(cloud ?? '');

/** For messages, such as `provider openstack.west`. */
export const blockOf = (cloud: string): string => `provider ${NAME.exec(cloud)?.[1]}`;

export const endpointsOf = (cloud: string | undefined): string | undefined => NAME.exec(cloud ?? '')?.[3];

const variableOf = (cloud: string): string => PREFIX + NAME.exec(cloud)?.[2]?.toUpperCase();

/**
 * `identity` keeps apart the blocks of two stacks that have one address, and must hold no secret. `endpoints` is a
 * hash, for a client that cannot tell from a login which cloud it has reached.
 */
export function loginName(address: string, identity: string[], endpoints?: string): string {
  const shown = address.replace(/[^!-~]/g, '_').slice(-LONGEST_ADDRESS);
  const hash = digest(address, endpoints, ...identity).slice(0, 12);
  return `provider.${shown}@${hash}${endpoints ? `/${endpoints}` : ''}`;
}

export const variablesFor = (login: Login): Record<string, string> => ({
  [variableOf(login.cloud)]: JSON.stringify(login),
});

/** The variable's text, which may change while a command runs. */
export const definitionOf = ({ env }: Host, cloud: string | undefined): string | undefined =>
  (isLoginName(cloud) && env[variableOf(cloud)]) || undefined;

function parse({ env }: Host, variable: string): Login {
  const login = loginSchema().safeParse(jsonIn(env[variable] ?? '')).data;
  if (login) return login;
  throw new ProviderError('credentials', `${variable} is for Pawl to set, from a provider block. Unset it`);
}

export function loginNamed(host: Host, cloud: string | undefined, provider: Login['provider']): Login | undefined {
  const login = cloud && definitionOf(host, cloud) ? parse(host, variableOf(cloud)) : undefined;
  return login?.provider === provider ? login : undefined;
}

export function loginsOf(host: Host, provider: Login['provider']): Login[] {
  const variables = Object.keys(host.env).filter((name) => name.startsWith(PREFIX) && host.env[name]);
  return variables.map((name) => parse(host, name)).filter((login) => login.provider === provider);
}

/** `why` tells what is wrong with this process's own settings. */
export function missingLogin(cloud: string, why?: string): ProviderError {
  const lack = `The login is in the block of ${blockOf(cloud)}, which Pawl never stores, and this process has not read`;
  const advice = 'Run the command in the Terraform folder, or set the same login in the environment';
  return new ProviderError('credentials', [lack, advice, ...(why ? [why] : [])].join('. '));
}
