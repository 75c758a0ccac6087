import { existsSync, readFileSync, statfsSync } from 'node:fs';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

// No SDK may probe a metadata service or report usage from a test, and no check may download release dates.
const env = {
  PAWL_CHECK_UPSTREAM: 'none',
  AWS_EC2_METADATA_DISABLED: 'true',
  METADATA_SERVER_DETECTION: 'none',
  CHECKPOINT_DISABLE: '1',
  SLS_TELEMETRY_DISABLED: '1',
};

/** Temporary folders go to memory where it can take them, as SQLite's syncs to a disk slow every test of a command. */
function temporaryFolder(): { TMPDIR?: string } {
  const mounts = existsSync('/proc/mounts') ? readFileSync('/proc/mounts', 'utf8') : '';
  // A container's is often small, or runs no programs.
  if (!/ \/dev\/shm tmpfs rw/.test(mounts) || / \/dev\/shm \S+ \S*noexec/.test(mounts)) return {};
  const { bavail, bsize } = statfsSync('/dev/shm');
  return bavail * bsize > 2 ** 30 ? { TMPDIR: '/dev/shm' } : {};
}

const LONG = /\/(chaos|mutants|openstack-scenarios|cli-process)\.test\.ts$/;

/** With no times from an earlier run, Vitest starts large files first. These are small, and would run alone at the end. */
class LongFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const sorted = await super.sort(files);
    return sorted.toSorted((a, b) => Number(LONG.test(b.moduleId)) - Number(LONG.test(a.moduleId)));
  }
}

/** These build inputs at the stated limits, search through many seeds or start many processes, which takes too long. */
const AT_SCALE = [
  'test/unit/manifest/cost.test.ts',
  'test/simulation/engine/{blocks,scale}.test.ts',
  'test/simulation/chaos/mutants.test.ts',
  'test/simulation/cli-process.test.ts',
];

export default defineConfig({
  test: {
    sequence: { sequencer: LongFirst },
    projects: [
      {
        test: {
          name: 'quick',
          include: ['test/unit/**/*.test.ts', 'test/simulation/**/*.test.ts', 'test/compatibility/*.test.ts'],
          exclude: AT_SCALE,
          // Loading the source anew for each file would take a third of the time.
          isolate: false,
          restoreMocks: true,
          env: { ...env, ...temporaryFolder() },
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        test: {
          name: 'scale',
          include: AT_SCALE,
          restoreMocks: true,
          env,
          testTimeout: 120_000,
        },
      },
      {
        test: {
          name: 'terraform',
          include: ['test/terraform/**/*.test.ts'],
          env,
          testTimeout: 300_000,
          hookTimeout: 300_000,
        },
      },
      {
        test: {
          name: 'team',
          include: ['test/team/**/*.test.ts'],
          isolate: false,
          restoreMocks: true,
          env: { ...env, ...temporaryFolder() },
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
      {
        test: {
          name: 'docs',
          include: ['test/docs/*.test.ts'],
          env,
          testTimeout: 120_000,
        },
      },
      {
        test: {
          name: 'openstack',
          include: ['test/openstack/**/*.test.ts'],
          maxConcurrency: 8,
          env,
          testTimeout: 600_000,
          hookTimeout: 600_000,
        },
      },
      {
        test: {
          name: 'package',
          include: ['test/package/**/*.test.ts'],
          env,
          testTimeout: 1_200_000,
          hookTimeout: 600_000,
        },
      },
      {
        test: {
          name: 'google',
          include: ['test/google/**/*.test.ts'],
          env,
          testTimeout: 3_600_000,
          hookTimeout: 600_000,
        },
      },
      {
        test: {
          name: 'kubernetes',
          include: ['test/kubernetes/**/*.test.ts'],
          env,
          testTimeout: 300_000,
          hookTimeout: 300_000,
        },
      },
      {
        test: {
          name: 'platforms',
          include: ['test/platforms/**/*.test.ts'],
          env,
          testTimeout: 300_000,
          hookTimeout: 300_000,
        },
      },
    ],
  },
});
