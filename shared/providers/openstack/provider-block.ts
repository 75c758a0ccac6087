// The settings of a Terraform `provider` block, joined with the variables and clouds.yaml.

import type { Host } from '../../base/index.ts';
import { Contradiction } from '../../sdk/index.ts';
import { blockOf, loginNamed, missingLogin } from '../logins.ts';
import {
  argumentFor,
  type Config,
  cloudName,
  finish,
  fromVariables,
  hasSecret,
  loadConfig,
  statementsIn,
  withVariables,
} from './config.ts';
import { conflicts, isIdentity, isPlace } from './scope.ts';

type Values = Config['values'];

/** How the cloud is reached, as opposed to who logs in. Here the block wins over everything. */
const isAboutConnection = (key: string): boolean =>
  /^(interface|cacert|cert|key|insecure|verify)$|_(endpoint_override|service_type)$/.test(key);

const only = (values: Values, isWanted: (key: string) => boolean): Values =>
  Object.fromEntries(Object.entries(values).filter(([key]) => isWanted(key)));

/** An application credential has a user and a project of its own, whatever an openrc file says. */
function variablesBeside(own: Values, variables: Values): Values {
  if (!own.application_credential_id) return variables;
  return only(variables, (key) => key === 'auth_url' || isAboutConnection(key) || !(isPlace(key) || isIdentity(key)));
}

export async function loadBlockConfig(host: Host, cloud: string, region: string | undefined): Promise<Config> {
  const login = loginNamed(host, cloud, 'openstack');
  if (!login) throw missingLogin(cloud);
  const { env } = host;
  const { cloud: named, ...own } = login.settings;
  const block = blockOf(cloud);
  const connection = { ...only(own, isAboutConnection), ...(own.insecure === 'false' && { verify: 'true' }) };
  const stated = statementsIn(
    only(own, (key) => !isAboutConnection(key)),
    (key) => ({ name: `${argumentFor(key)} of ${block}` }),
  );

  const variables = fromVariables(env);
  const values = withVariables({ where: block, region, values: own }, variablesBeside(own, variables), false);
  const entryName = named ?? (env.OS_CLOUD || undefined);
  const hasEntry = entryName !== undefined && entryName !== (env.OS_CLOUD_NAME || 'envvars');
  const isWhole = named === undefined && own.auth_url !== undefined && hasSecret(values);
  if (values.auth_url && (!hasEntry || isWhole)) {
    const statements = stated.filter(({ key }) => isPlace(key));
    const config = { cloud, block, region: region ?? variables.region_name, statements };
    return finish(env, { ...config, values: { ...values, ...connection } });
  }

  // Beside an entry the provider ignores the block's login. Here it fills the entry's gaps, and must agree with it.
  const base = await loadConfig(host, named, region);
  const found = conflicts(stated, base.values, cloudName(base));
  if (found.length > 0) throw new Contradiction(`${found.join('. ')}. Make them agree, or remove one`);
  const filled = withVariables({ where: block, region, values: base.values }, own, false);
  const statements = [...base.statements, ...stated];
  const place = { cloud, block: `${block} (${cloudName(base)})`, region: base.region };
  return finish(env, { ...place, values: { ...filled, ...connection }, statements });
}
