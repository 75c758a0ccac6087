import { fstatSync } from 'node:fs';
import { type Host, type Log, refuse } from '../shared/base/index.ts';

type Level = Parameters<Log>[0];

const LEVELS: readonly string[] = ['debug', 'info', 'warn', 'error', 'off'];
/** Those of syslog. The journal takes one from the start of a line. */
const PRIORITIES: Record<Level, string> = { debug: '<7>', info: '<6>', warn: '<4>', error: '<3>' };

interface LogOptions {
  /** The lowest level shown when `PAWL_LOG` is not set. */
  level?: Level | 'off';
  write?(line: string): void;
}

/** One JSON object a line, on standard error by default. */
export function jsonLog(env: Host['env'], options: LogOptions = {}): Log {
  const { level: fallback = 'info', write = (line: string) => process.stderr.write(line) } = options;
  const lowest = LEVELS.indexOf(env.PAWL_LOG?.trim().toLowerCase() || fallback);
  if (lowest < 0) {
    refuse('invalid', `PAWL_LOG is ${JSON.stringify(env.PAWL_LOG)}. Set it to one of: ${LEVELS.join(', ')}`);
  }
  const hasPriority = isJournal(env);
  return (level, message, fields) => {
    if (LEVELS.indexOf(level) < lowest) return;
    const head = { time: new Date().toISOString(), level, message };
    // The head comes first, and no field can replace it.
    write(
      `${hasPriority ? PRIORITIES[level] : ''}${escapeControls(JSON.stringify({ ...head, ...fields, ...head }))}\n`,
    );
  };
}

/** systemd names the stream that it reads. A program inherits that even where its own output goes elsewhere. */
function isJournal({ JOURNAL_STREAM }: Host['env']): boolean {
  if (!JOURNAL_STREAM) return false;
  const { dev, ino } = fstatSync(2, { bigint: true });
  return JOURNAL_STREAM === `${dev}:${ino}`;
}

/** JSON leaves these as they are, yet terminals and log viewers act on them. */
function escapeControls(json: string): string {
  return json.replace(
    /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
