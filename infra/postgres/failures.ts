import { ProviderError } from '../../shared/base/index.ts';

/** The database cannot be used just now, and may be again. */
export class Outage extends ProviderError {
  constructor(message: string) {
    super('store', message, { handling: 'retry' });
  }
}

const ADVICE: [RegExp, string][] = [
  [/^28|password must be/, 'Check the user and the password in PAWL_DATABASE_URL'],
  [/^3D000/, 'Create it, with the user in PAWL_DATABASE_URL as its owner'],
  [/^42501/, 'Make the user in PAWL_DATABASE_URL its owner'],
  [/^25006/, 'PAWL_DATABASE_URL must lead to the primary, and not to a standby'],
  [/^(42P01|3F000|42883)/, "Pawl's tables are gone or changed. Restore the database from a backup"],
  [/certificate|SSL/i, 'Check sslmode and sslrootcert in PAWL_DATABASE_URL'],
];

/** What the operator should hear of an error of the driver. That is not kept as the cause, as it may hold the settings. */
export function failureOf(name: string, error: unknown): Error {
  const { code = '', message, severity } = error as { code?: string; message?: string; severity?: string };
  const reason = message || code;
  const advice = ADVICE.find(([pattern]) => pattern.test(`${code} ${reason}`))?.[1];
  const text = [`PostgreSQL's ${name} cannot be used: ${reason}`, advice].filter(Boolean).join('. ');
  // Only the server gives a severity. The first two characters of its code are the class of the error.
  const group = severity ? code.slice(0, 2) : '';
  if (['22', '23', '54'].includes(group)) return new Error(`PostgreSQL refused a value: ${reason}`);
  return ['3F', '42'].includes(group) ? new ProviderError('store', text) : new Outage(text);
}
