// Reads PAWL_DATABASE_URL as `psql` would. No error quotes it, as it may hold a password.

import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';
import type { ClientConfig } from 'pg';
import { didYouMean, type Host, refuse } from '../../shared/base/index.ts';

const EXAMPLE = 'postgres://USER:PASSWORD@HOST:5432/DATABASE';
const PARAMETERS = [
  ...['host', 'port', 'user', 'password', 'dbname', 'application_name', 'options'],
  ...['sslmode', 'sslrootcert', 'sslcert', 'sslkey', 'sslpassword'],
];
const SSL_MODES = ['disable', 'prefer', 'require', 'verify-ca', 'verify-full'];
/** Stands in for an empty host, which a URL with a user may not have. */
const NO_HOST = 'no-host.invalid';

export interface Address {
  config: ClientConfig;
  /** For messages. */
  name: string;
  /** Whether a server that has no TLS will do. */
  mayBePlain: boolean;
}

type Settings = Record<string, string | undefined>;

export function addressOf(env: Host['env']): Address {
  const text = env.PAWL_DATABASE_URL?.trim();
  if (!text) refuse('invalid', `PAWL_PLATFORM is postgres, so set PAWL_DATABASE_URL, as in ${EXAMPLE}`);
  const given = settingsIn(text);
  const { host = 'localhost', user, dbname: database, options, application_name = 'pawl' } = given;
  const port = Number(given.port ?? 5432);
  if (!Number.isInteger(port) || port < 1 || port > 65_535) wrong('has a port that is not a number from 1 to 65535');
  if (!database) wrong(`names no database. Write it as ${EXAMPLE}`);
  const mode = given.sslmode ?? (env.PGSSLMODE || (given.sslrootcert ? 'verify-full' : 'prefer'));
  if (!SSL_MODES.includes(mode)) wrong(`needs an sslmode that is one of: ${SSL_MODES.join(', ')}`);
  const ssl = mode !== 'disable' && !host.startsWith('/') && tlsOf(mode, host, given);
  const password = given.password ?? env.PGPASSWORD;
  return {
    config: { host, port, user, password, database, options, application_name, ssl },
    name: `database ${JSON.stringify(database)} at ${host.includes(':') ? `[${host}]` : host}:${port}`,
    mayBePlain: mode === 'prefer',
  };
}

function settingsIn(text: string): Settings {
  if (!/^postgres(ql)?:\/\//.test(text)) wrong(`must look like ${EXAMPLE}`);
  // Where the password's own characters end it early, its pieces would be taken for a host or a database, and shown.
  const isCutShort = /#|\/\/.*[/?].*@/s.test(text);
  const url = isCutShort ? null : URL.parse(text.replace(/@(?=[/?])/, `@${NO_HOST}`));
  if (!url) unreadable();
  const parts = {
    host: url.hostname.replace(NO_HOST, '').replace(/^\[(.*)\]$/, '$1'),
    port: url.port,
    user: url.username,
    password: url.password,
    dbname: url.pathname.slice(1),
  };
  // A plus sign is no space here.
  const parameters = [...url.search.matchAll(/[?&]([^&=]+)=?([^&]*)/g)].map(([, name = '', value = '']) => {
    if (PARAMETERS.includes(name)) return [name, value];
    return wrong(
      `has a parameter that Pawl does not know${didYouMean(name, PARAMETERS) || `. It takes: ${PARAMETERS.join(', ')}`}`,
    );
  });
  const written = [...Object.entries(parts), ...parameters].filter(([, value]) => value);
  return Object.fromEntries(written.map(([name, value = '']) => [name, decoded(value)]));
}

function tlsOf(mode: string, host: string, { sslrootcert, sslcert, sslkey, sslpassword }: Settings): ConnectionOptions {
  const ca = sslrootcert === 'system' ? undefined : fileOf('sslrootcert', sslrootcert);
  // Anybody can get a certificate from a public authority, so without the name it would prove nothing.
  if (!ca && mode !== 'verify-full' && (mode === 'verify-ca' || sslrootcert))
    wrong(`has sslmode=${mode}, which needs a file as sslrootcert. Name one, or use sslmode=verify-full`);
  return {
    host,
    ca,
    cert: fileOf('sslcert', sslcert),
    key: fileOf('sslkey', sslkey),
    passphrase: sslpassword,
    rejectUnauthorized: mode === 'verify-full' || ca !== undefined,
    ...(mode === 'verify-full' ? {} : { checkServerIdentity: () => undefined }),
  };
}

function fileOf(parameter: string, path: string | undefined): Buffer | undefined {
  try {
    return path === undefined ? undefined : readFileSync(path);
  } catch (error) {
    return wrong(`has ${parameter}=${path}, which cannot be read (${(error as NodeJS.ErrnoException).code})`);
  }
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return unreadable();
  }
}

function unreadable(): never {
  wrong(`is not a URL like ${EXAMPLE}. Within a part, write @ as %40, / as %2F, ? as %3F, # as %23 and % as %25`);
}

function wrong(what: string): never {
  refuse('invalid', `PAWL_DATABASE_URL ${what}`);
}
