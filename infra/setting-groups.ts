// Which settings the deployed functions that face the outside may read. Neither group holds a cloud's credentials.

/** For `http`, to tell who is calling. `chat` and `notify` need them too. */
const HTTP = [
  'PAWL_TOKEN',
  'PAWL_TOKENS',
  'PAWL_OIDC_ISSUER',
  'PAWL_OIDC_CLIENT_ID',
  'PAWL_OIDC_GROUPS',
  'PAWL_OIDC_GROUPS_CLAIM',
  'PAWL_OIDC_SCOPE',
  'PAWL_CHAT_OPERATORS',
  'PAWL_CHAT_READERS',
  'PAWL_CHAT_REPLY_HOSTS',
  'PAWL_SLACK_SIGNING_SECRET',
  'PAWL_MATTERMOST_TOKEN',
  'PAWL_MATTERMOST_URL',
];

/** For `notify` alone. */
const NOTIFY = [
  'PAWL_SINKS',
  'PAWL_SLACK_API_URL',
  'PAWL_SLACK_BOT_TOKEN',
  'PAWL_MATTERMOST_BOT_TOKEN',
  'PAWL_CHECK_ON_READY',
];

/** For every function that calls out. One may hold a password. */
const PROXIES = ['HTTPS_PROXY', 'HTTP_PROXY', 'ALL_PROXY', 'NO_PROXY'].flatMap((name) => [name, name.toLowerCase()]);

export type SettingGroup = 'http' | 'notify' | 'settings';

/** All that each of these two functions reads. */
export const SETTINGS_OF = {
  http: [...HTTP, 'PAWL_LOG'],
  notify: [...HTTP, 'PAWL_LOG', ...NOTIFY, ...PROXIES],
};

export function groupOf(name: string): SettingGroup {
  if (HTTP.includes(name)) return 'http';
  return NOTIFY.includes(name) ? 'notify' : 'settings';
}

export function belongsIn(group: SettingGroup, name: string): boolean {
  return groupOf(name) === group || (group === 'notify' && PROXIES.includes(name));
}
