import { spend } from '../budget.ts';
import { ArgumentError } from '../errors.ts';
import { number, string } from '../values/make.ts';
import { NUMBER, STRING } from '../values/types.ts';
import type { Value } from '../values/value.ts';
import type { Builtin, Parameter } from './builtin.ts';
import { textAt } from './operands.ts';
import { clockOf, padded, parseDuration, parseTime, showOffset, showTime, type Time, timeAt } from './time.ts';

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const DAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');

/** Two quotes, a quoted text, or a run of one letter. */
const FORMAT_PART = /''|'[^']*(?:''[^']*)*'?|([A-Za-z])\1*/g;

const strings = (...names: string[]): Parameter[] => names.map((name) => ({ name, type: STRING }));

function timeIn(args: Value[], index: number, lenient = false): Time {
  const text = textAt(args, index);
  spend(text.length >> 6);
  const time = parseTime(text, lenient);
  if (!time) throw new ArgumentError(index, 'a valid RFC 3339 time such as 2024-05-31T23:59:00Z is required');
  return time;
}

/** What each run of letters in a format stands for. */
function fieldsOf(time: Time): Map<string, string> {
  const clock = clockOf(time);
  const [month = '', day = ''] = [MONTHS[clock.getUTCMonth()], DAYS[clock.getUTCDay()]];
  const hour = clock.getUTCHours();
  const fields = new Map([
    ['YYYY', padded(clock.getUTCFullYear(), 4)],
    ['YY', padded(clock.getUTCFullYear() % 100)],
    ['MMMM', month],
    ['MMM', month.slice(0, 3)],
    ['EEEE', day],
    ['EEE', day.slice(0, 3)],
    ['AA', hour < 12 ? 'AM' : 'PM'],
    ['aa', hour < 12 ? 'am' : 'pm'],
    ['ZZZZZ', showOffset(time.offset, ':')],
    ['ZZZZ', showOffset(time.offset, '')],
    ['ZZZ', time.offset === 0 ? 'UTC' : showOffset(time.offset, '')],
    ['Z', time.offset === 0 ? 'Z' : showOffset(time.offset, ':')],
  ]);
  const numbers = {
    M: clock.getUTCMonth() + 1,
    D: clock.getUTCDate(),
    h: hour,
    H: hour % 12 || 12,
    m: clock.getUTCMinutes(),
    s: clock.getUTCSeconds(),
  };
  for (const [letter, value] of Object.entries(numbers)) {
    fields.set(letter + letter, padded(value)).set(letter, String(value));
  }
  return fields;
}

function formatted(format: string, time: Time): string {
  const fields = fieldsOf(time);
  return format.replace(FORMAT_PART, (part, letter: string | undefined) => {
    if (letter) {
      const field = fields.get(part);
      if (field !== undefined) return field;
      throw new ArgumentError(0, `letters must be in single quotes, or be one of ${[...fields.keys()].join(', ')}`);
    }
    if (part.length === 1 || !part.endsWith("'")) throw new ArgumentError(0, 'a single quote is not closed');
    return part === "''" ? "'" : part.slice(1, -1).replaceAll("''", "'");
  });
}

/** Fixed for the request, so that a step that runs twice sees one time. */
const NOW: Builtin = { parameters: [], returns: STRING, call: (_, { now }) => string(showTime(timeAt(now))) };

export const DATE_FUNCTIONS: Record<string, Builtin> = {
  formatdate: {
    parameters: strings('format', 'time'),
    returns: STRING,
    call(args, { budget }) {
      const format = textAt(args, 0);
      budget.step(format.length);
      // The most that a letter becomes is an offset.
      budget.allocate(format.length * '+00:00'.length);
      return string(formatted(format, timeIn(args, 1)));
    },
  },
  plantimestamp: NOW,
  timeadd: {
    parameters: strings('timestamp', 'duration'),
    returns: STRING,
    call(args, { budget }) {
      const { nanoseconds, offset } = timeIn(args, 0);
      budget.step(textAt(args, 1).length);
      const duration = parseDuration(textAt(args, 1));
      if (duration !== undefined) return string(showTime({ nanoseconds: nanoseconds + duration, offset }));
      throw new ArgumentError(1, 'a duration such as 1h30m is required, in h, m, s, ms, us or ns, of up to 292 years');
    },
  },
  timecmp: {
    parameters: strings('timestamp_a', 'timestamp_b'),
    returns: NUMBER,
    call: (args) => number(Math.sign(Number(timeIn(args, 0, true).nanoseconds - timeIn(args, 1, true).nanoseconds))),
  },
  timestamp: NOW,
};
