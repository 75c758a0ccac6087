import { gauge, Histogram, type Metric } from '../../shared/api/prometheus.ts';
import { type Log, SECOND } from '../../shared/base/index.ts';
import { QUEUES, type QueueName } from '../../shared/engine/index.ts';
import type { Backlog } from './queue.ts';

/** What this process has done since it started. */
export class Meter {
  readonly #steps = new Histogram('pawl_step_seconds', 'Runs of each function, and how long they took.');
  readonly #calls = new Histogram('pawl_cloud_call_seconds', 'Calls to clouds, and how long they took.');

  async time(step: QueueName, run: () => Promise<void>): Promise<void> {
    const start = performance.now();
    let result = 'error';
    try {
      await run();
      result = 'ok';
    } finally {
      this.#steps.observe({ step, result }, (performance.now() - start) / SECOND);
    }
  }

  /** Counts cloud calls by their log lines, whatever the log's level is. */
  listening(log: Log): Log {
    return (level, message, fields) => {
      log(level, message, fields);
      if (message !== 'Cloud call' || !fields) return;
      const { host, method, status, duration_ms: ms } = fields;
      const answer = status === undefined ? 'none' : status === 429 ? '429' : `${String(status).charAt(0)}xx`;
      this.#calls.observe({ host: String(host), method: String(method), status: answer }, Number(ms) / SECOND);
    };
  }

  metrics(backlog: Backlog[], now: number): Metric[] {
    const each = (measure: (waiting: Backlog) => number): Record<string, number> =>
      Object.fromEntries([...QUEUES.map((queue) => [queue, 0]), ...backlog.map((it) => [it.queue, measure(it)])]);
    return [
      this.#steps.metric(),
      this.#calls.metric(),
      gauge(
        'pawl_queue_due_messages',
        'Messages that are due and not yet taken.',
        'queue',
        each(({ count }) => count),
      ),
      gauge(
        'pawl_queue_lag_seconds',
        'How long the oldest of those has been due.',
        'queue',
        each(({ oldest }) => (now - oldest) / SECOND),
      ),
    ];
  }
}
