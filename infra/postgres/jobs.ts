// How a message is kept as a job of pg-boss, and the statements that pg-boss lacks: its `fetch` can neither choose
// among stacks nor note who holds a job.

import type PgBoss from 'pg-boss';
import type { QueueName } from '../../shared/engine/index.ts';
import { laneOfWorker, type Taken } from '../worker/queue.ts';
import { type Pool, poolOf, stackOfText } from '../worker/routing.ts';
import { IS_ALIVE, WORKER_PREFIX } from './presence.ts';
import { JOBS } from './schema.ts';

export interface Message {
  queue: QueueName;
  lane: string;
  /** Whether the lane is a worker's own. */
  isPinned?: boolean;
  body: string;
  queuedAt: number;
  due: number;
}

export interface JobRow {
  id: string;
  name: Pool;
  lane: string;
  data: { queue: QueueName; queuedAt: number; body: string };
  /** Who holds it, and how its earlier deliveries went. */
  output: { holder: string; failures?: number; deaths?: number };
}

// PostgreSQL's text and JSON hold no NUL, and in some encodings little more than ASCII.
const encode = (text: string): string => Buffer.from(text).toString('base64');
const decode = (text: string): string => Buffer.from(text, 'base64').toString();

/** A lane is the job's singleton key, which under the standard policy is only a label. */
export const keyOfLane = (lane: string): string => Buffer.from(lane).toString('hex');

/** Only a bad request names a stack as if it were a worker's lane, where nobody would take it in to reject it. */
const keyOfStack = (stack: string): string => keyOfLane(stack.startsWith(laneOfWorker(WORKER_PREFIX)) ? '' : stack);

export function toJob({ queue, lane, isPinned, body, queuedAt, due }: Message): PgBoss.JobInsert {
  const shared = isPinned ? keyOfStack(stackOfText(body)) : undefined;
  return {
    // With an id of its own, a job that is sent again is not added twice.
    id: crypto.randomUUID(),
    name: poolOf(queue),
    singletonKey: isPinned ? keyOfLane(lane) : keyOfStack(lane),
    startAfter: new Date(due),
    data: { queue, queuedAt, shared, body: encode(body) },
  };
}

export function toTaken({ id, name, lane, data: { queue, queuedAt, body }, output }: JobRow): Taken {
  const { holder, failures = 0, deaths = 0 } = output;
  const stack = Buffer.from(lane, 'hex').toString();
  return { row: id, pool: name, stack, queue, queuedAt, holder, failures, deaths, body: decode(body) };
}

const ROW = 'id, name, singleton_key AS lane, data, output';
const WAITING = `FROM ${JOBS} WHERE name = $1 AND state = 'created'`;
const PINNED = keyOfLane(laneOfWorker(WORKER_PREFIX));
const msOf = (time: string): string => `(extract(epoch FROM ${time}) * 1000)::float8`;

/**
 * The lanes of pool $1 that a worker may take from, each with the time of its first job. $2 is the worker's own lane,
 * and $3 the lanes of its stacks, or null for all. It costs one look into the index for each lane, however long.
 */
const LANES = `RECURSIVE every (lane, first) AS (
    (SELECT singleton_key, start_after ${WAITING} AND $3::text[] IS NULL ORDER BY 1, 2 LIMIT 1)
    UNION ALL
    SELECT next.* FROM every,
    LATERAL (SELECT singleton_key, start_after ${WAITING} AND singleton_key > lane ORDER BY 1, 2 LIMIT 1) AS next
  ), lanes AS (
    SELECT * FROM every WHERE lane = $2 OR lane NOT LIKE '${PINNED}%'
    UNION ALL
    SELECT lane, first FROM unnest($3 || $2::text) AS lane,
    LATERAL (SELECT start_after ${WAITING} AND singleton_key = lane ORDER BY singleton_key, 1 LIMIT 1) AS job (first)
    WHERE $3 IS NOT NULL
  )`;

export const NEXT_DUE = `WITH ${LANES} SELECT ${msOf('min(first)')} AS due FROM lanes`;

/** At time $4, gives holder $5 up to $6 jobs, $7 or more of a lane. The lanes come in random order, so none starves. */
export const TAKE = `WITH ${LANES}, turns AS (SELECT lane FROM lanes WHERE first <= $4 ORDER BY random())
  UPDATE ${JOBS} SET state = 'active', started_on = now(),
    output = coalesce(output, '{}') || jsonb_build_object('holder', $5::text)
  WHERE name = $1 AND id = ANY (ARRAY(
    SELECT id FROM turns, LATERAL (
      SELECT id ${WAITING} AND singleton_key = lane AND start_after <= $4 ORDER BY singleton_key, start_after
      LIMIT greatest($7::integer, $6::integer / (SELECT count(*) FROM turns)) FOR UPDATE SKIP LOCKED
    ) AS due LIMIT $6
  )) RETURNING ${ROW}`;

/** It checks the holder, since a job may have been reclaimed from a worker that then goes on. */
export const PUT_BACK = `UPDATE ${JOBS} AS job SET state = 'created', start_after = due,
    output = jsonb_build_object('failures', failures, 'deaths', deaths)
  FROM json_to_recordset($1) AS back (pool text, "row" uuid, holder text, failures int, deaths int, due timestamptz)
  WHERE name = pool AND id = back."row" AND state = 'active' AND output->>'holder' = holder`;

/** The jobs that worker $1 holds beside those in $2 and, if $3, those of workers that have ended. */
export const ABANDONED = `SELECT ${ROW} FROM ${JOBS} WHERE state = 'active' AND CASE output->>'holder'
    WHEN $1 THEN id <> ALL ($2::uuid[])
    ELSE $3 AND output->>'holder' NOT IN (SELECT name FROM pawl.workers WHERE ${IS_ALIVE}) END`;

/** Moves what a worker published, and did not live to take in, to the lanes of its stacks. */
export const SHARE = `UPDATE ${JOBS} SET singleton_key = data->>'shared'
  WHERE state = 'created' AND singleton_key BETWEEN '${PINNED}' AND '${PINNED}g'
    AND singleton_key NOT IN (
      SELECT '${keyOfLane(laneOfWorker(''))}' || encode(convert_to(name, 'UTF8'), 'hex') FROM pawl.workers WHERE ${IS_ALIVE})`;

export const BACKLOG = `SELECT data->>'queue' AS queue, count(*)::integer AS count, ${msOf('min(start_after)')} AS oldest
  FROM ${JOBS} WHERE state = 'created' AND start_after <= $1 GROUP BY 1`;

/** The jobs of the queues in $1, held or not. */
export const EVERY_JOB = `SELECT ${ROW}, ${msOf('start_after')} AS due FROM ${JOBS} WHERE data->>'queue' = ANY ($1)`;
