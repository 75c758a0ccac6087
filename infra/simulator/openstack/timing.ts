import type { Failure } from '../core/world.ts';
import type { OpenStack } from './state.ts';

/** Milliseconds. Those that the lab's `delays.ini` also names take a tenth of its time. */
const DEFAULT_DELAYS = {
  volume_schedule: 10,
  volume_create: 300,
  volume_download: 300,
  volume_delete: 200,
  volume_extend: 200,
  volume_retype: 200,
  snapshot_create: 200,
  snapshot_delete: 100,
  backup_create: 200,
  backup_restore: 200,
  backup_delete: 100,
  volume_reserve: 20,
  volume_attach: 100,
  volume_detach: 200,
  volume_unlist: 10,
  server_schedule: 20,
  server_boot: 300,
  server_delete: 100,
  server_power: 100,
  server_resize: 300,
  server_confirm: 20,
  server_rebuild: 300,
  image_upload: 100,
  image_import: 300,
  image_unlock: 20,
  port_attach: 50,
  port_detach: 100,
  loadbalancer_create: 300,
  loadbalancer_update: 100,
  loadbalancer_unlock: 10,
  loadbalancer_delete: 100,
  dns_publish: 200,
  dns_zone_delete: 100,
  cluster_queue: 50,
  cluster_groups: 10,
  cluster_stack: 100,
  cluster_create: 500,
  cluster_update: 500,
  cluster_delete: 500,
};

export type Operation = keyof typeof DEFAULT_DELAYS;

export function after({ world }: OpenStack, operation: Operation, ids: string[], action: () => void): void {
  world.after(operation, DEFAULT_DELAYS[operation], ids, action);
}

/** Like `after`, for an operation that a test can make fail. */
export function attempt(cloud: OpenStack, operation: Operation, ids: string[], end: (failure?: Failure) => void): void {
  after(cloud, operation, ids, () => end(cloud.world.failure(operation, ids)));
}

// Times fall on few whole seconds, and formatting a date is the slowest part of a long list.
let last = { second: Number.NaN, text: '' };

function toSeconds(time: number): string {
  const second = Math.floor(time / 1000);
  if (second !== last.second) last = { second, text: new Date(time).toISOString().slice(0, 19) };
  return last.text;
}

/** As Nova, Neutron and Glance write a time. The databases keep whole seconds. */
export function zonedTime(time: number): string {
  return `${toSeconds(time)}Z`;
}

/** As Cinder writes a time: in UTC, without saying so. */
export function bareTime(time: number | null): string | null {
  return time === null ? null : `${toSeconds(time)}.000000`;
}

export function parseTime(text: string): number {
  return Date.parse(/T.*(Z|[+-]\d\d:?\d\d)$/.test(text) || !text.includes('T') ? text : `${text}Z`);
}

export function wholeSeconds(time: number): number {
  return Math.floor(time / 1000) * 1000;
}
