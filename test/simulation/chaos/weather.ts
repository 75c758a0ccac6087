import type { Scheduler } from './scheduler.ts';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;

/** Shorter than the defaults, so that a run crosses many leases and settle windows. */
export const TIMING = { callMs: 10 * SECOND, settleMs: 12 * SECOND, skewMs: SECOND, staleMs: 2 * SECOND };
/** The settle window must cover a late call, a list that lags, and two clocks that differ. */
export const LATEST_MS = TIMING.settleMs - TIMING.staleMs - 2 * TIMING.skewMs - 100;
export const WEBHOOK = 'http://127.0.0.1:2/events';
export const KEY = 'the key of the simulation';

export const SETTINGS = {
  PAWL_KEY: KEY,
  PAWL_SINKS: JSON.stringify([{ name: 'subscriber', webhook: WEBHOOK, secret: 'a-secret-for-the-tests' }]),
  PAWL_CALL_SECONDS: String(TIMING.callMs / SECOND),
  PAWL_SETTLE_SECONDS: String(TIMING.settleMs / SECOND),
  PAWL_POLL_SECONDS: '2',
  PAWL_GRACE_SECONDS: '10',
  PAWL_IMAGE_HOSTS: 'http://127.0.0.1:1',
};

/** The highest chance of each fault, for each effect, message or call that it can hit. */
const WORST = {
  death: 0.01,
  stall: 0.004,
  writeFails: 0.03,
  writeLies: 0.03,
  readFails: 0.01,
  sendFails: 0.03,
  doubled: 0.3,
  late: 0.1,
  lost: 0.08,
  throttled: 0.1,
  serverError: 0.08,
  slowCall: 0.3,
  stallsBeforeSending: 0.2,
  answerLost: 0.3,
  landsLate: 0.25,
  /** A create that lands after its settle window. Without this and `partialList`, no duplicate may ever exist. */
  landsVeryLate: 0.25,
  tokenExpires: 0.01,
  staleList: 0.4,
  partialList: 0.3,
  unfilteredList: 0.8,
  /** It refuses an event, or takes it and its answer is lost. */
  webhookFails: 0.3,
  skew: 1,
  stranger: 1,
};

export type Weather = Record<keyof typeof WORST, number>;

export const CALM = Object.fromEntries(Object.keys(WORST).map((fault) => [fault, 0])) as Weather;

/** Each run has its own subset of the faults: a rare one is easier to reach when the others do not drown it. */
export function drawWeather({ chance, random }: Scheduler): Weather {
  const share = 0.15 + 0.6 * random();
  return Object.fromEntries(
    Object.entries(WORST).map(([fault, worst]) => [fault, chance(share) ? worst * random() : 0]),
  ) as Weather;
}
