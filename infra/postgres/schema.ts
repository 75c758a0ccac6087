import type { PoolClient } from 'pg';
import PgBoss from 'pg-boss';
import { ProviderError } from '../../shared/base/index.ts';
import { POOLS } from '../worker/routing.ts';

/** pg-boss's own tables. */
export const QUEUE_SCHEMA = 'pawl_queue';
export const JOBS = `${QUEUE_SCHEMA}.job`;
/** "Pawl" in ASCII. */
const MIGRATION_LOCK = 0x5061776c;

const TABLES = `
  CREATE SCHEMA pawl;
  CREATE TABLE pawl.installation (version integer NOT NULL, ticked_at timestamptz NOT NULL);
  INSERT INTO pawl.installation VALUES (0, '-infinity');

  -- Bytes sort alike under every collation, and hold any text in every encoding.
  CREATE TABLE pawl.items (
    partition bytea NOT NULL,
    id bytea NOT NULL,
    version text NOT NULL,
    due double precision,
    body bytea NOT NULL,
    PRIMARY KEY (partition, id)
  );
  CREATE INDEX items_due ON pawl.items (due) WHERE due IS NOT NULL;

  -- One compare-and-set. With no body it removes the item, and with no expected version it creates it.
  CREATE FUNCTION pawl.write(a_partition bytea, a_id bytea, expected text, a_version text, a_due float8, a_body bytea)
  RETURNS boolean LANGUAGE plpgsql AS $$
  BEGIN
    IF a_body IS NULL THEN
      DELETE FROM pawl.items WHERE partition = a_partition AND id = a_id AND version = expected;
      RETURN FOUND;
    ELSIF expected IS NULL THEN
      INSERT INTO pawl.items VALUES (a_partition, a_id, a_version, a_due, a_body) ON CONFLICT DO NOTHING;
    ELSE
      UPDATE pawl.items SET version = a_version, due = a_due, body = a_body
      WHERE partition = a_partition AND id = a_id AND version = expected;
    END IF;
    IF FOUND THEN RETURN true; END IF;
    -- A write that is sent again, because its answer was lost, finds its own version.
    RETURN EXISTS (SELECT FROM pawl.items WHERE partition = a_partition AND id = a_id AND version = a_version);
  END $$;

  CREATE TABLE pawl.workers (name text PRIMARY KEY, seen_at timestamptz NOT NULL, role text);
`;

function queueTables(): string {
  return `
    ${PgBoss.getConstructionPlans(QUEUE_SCHEMA).replace(/^\s*(BEGIN|COMMIT);$/gm, '')}
    CREATE INDEX job_lanes ON ${JOBS} (singleton_key, start_after) WHERE state = 'created';
    CREATE INDEX job_held ON ${JOBS} (started_on) WHERE state = 'active';
    ${POOLS.map((pool) => `SELECT ${QUEUE_SCHEMA}.create_queue('${pool}', '{"policy": "standard"}');`).join('\n')}`;
}

/** Each gives the statements that lead to the next version. One that has been released never changes. */
const MIGRATIONS: (() => string)[] = [() => TABLES + queueTables()];

/** Zero for a database without Pawl's tables. Throws for one that this Pawl must not touch. */
export async function versionOf(client: PoolClient, name: string): Promise<number> {
  const found = await client.query("SELECT FROM pg_tables WHERE schemaname = 'pawl' AND tablename = 'installation'");
  if (found.rowCount === 0) return 0;
  const { rows } = await client.query<{ version: number }>('SELECT version FROM pawl.installation');
  const version = rows[0]?.version ?? 0;
  const refusal = ifNewer(version, name);
  if (refusal) throw refusal;
  return version;
}

export function ifNewer(version: number, name: string): ProviderError | undefined {
  if (version <= MIGRATIONS.length) return undefined;
  const message = `PostgreSQL's ${name} has schema ${version}, and this Pawl reads ${MIGRATIONS.length}. Upgrade Pawl`;
  return new ProviderError('newer_format', message);
}

/** All or nothing. Of several processes that start together, one migrates, and the others wait and find it done. */
export async function migrate(client: PoolClient, name: string): Promise<void> {
  if ((await versionOf(client, name)) === MIGRATIONS.length) return;
  await client.query(`BEGIN; SELECT pg_advisory_xact_lock(${MIGRATION_LOCK})`);
  for (const statements of MIGRATIONS.slice(await versionOf(client, name))) await client.query(statements());
  await client.query(`UPDATE pawl.installation SET version = ${MIGRATIONS.length}; COMMIT`);
}
