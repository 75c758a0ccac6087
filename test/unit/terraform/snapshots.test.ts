import { expect, it } from 'vitest';
import { compileFiles } from '../../support/compiling.ts';

const volume = (metadata: string, more = '') =>
  `${more}resource "openstack_blockstorage_volume_v3" "a" {; size = 1; metadata = ${metadata}; }`;
const keys = (every: string, keep: string) => `{ pawl-snapshots-every = ${every}, pawl-snapshots-keep = ${keep} }`;
const only = (text: string) => Object.values(compileFiles(text).resources)[0];

it("reads a schedule from a volume's metadata, which keeps the keys", () => {
  expect(only(volume(keys('"12h"', '7')))).toMatchObject({
    snapshots: { everyMs: 12 * 3_600_000, keep: 7 },
    spec: { metadata: { 'pawl-snapshots-every': '12h', 'pawl-snapshots-keep': '7' } },
  });
  expect(only(volume('{ note = "pawl-snapshots" }'))).not.toHaveProperty('snapshots');
});

it("reads one from a disk's labels", () => {
  const disk = `resource "google_compute_disk" "a" {; name = "a"; size = 10; labels = ${keys('"1d"', '"3"')}; }`;
  expect(only(disk).snapshots).toEqual({ everyMs: 86_400_000, keep: 3 });
});

it.each([
  [volume('{ pawl-snapshots-every = "1d" }'), /takes exactly the keys/],
  [volume('{ pawl-snapshots-every = "1d", pawl-snapshots-kept = 2 }'), /takes exactly the keys/],
  [volume(keys('"daily"', '2')), /Must be a duration/],
  [volume(keys('"10s"', '2')), /at least 1m/],
  [volume(keys('"1d"', '"all"')), /from 1 to 400/],
  [volume(keys('"1d"', 'sensitive(2)')), /cannot be sensitive/],
  [volume(keys('NET.n.id', '2'), 'resource "NET" "n" {}; '), /must be known before the apply/],
  [volume(`merge(tomap(${keys('"1d"', '2')}), { (NET.n.id) = "a" })`, 'resource "NET" "n" {}; '), /must be known/],
])('refuses a schedule that it cannot follow, at its place: %#', (text, message) => {
  expect(compileFiles(text).errors).toEqual([expect.stringMatching(new RegExp(`^main.tf:\\d.*${message.source}`))]);
});
