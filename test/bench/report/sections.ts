import { PEERS } from '../peers/index.ts';
import { type Results, type Run, total } from '../results.ts';
import { WORKLOADS } from '../workloads.ts';
import { barChart, figure } from './chart.ts';
import { callsOf, secondsOf, table, typical } from './figures.ts';
import { targetsTable } from './targets.ts';

export interface Section {
  text: string;
  chart?: { title: string; svg: string };
}

const charted = (title: string, ...rest: [string[], Parameters<typeof barChart>[2], ((row: string) => boolean)?]) => ({
  title,
  svg: barChart(title, ...rest),
});

const loadOf = (runs: Run[]) => Math.max(...runs.map(({ load }) => load)).toFixed(1);

const rangeOf = (all: number[]) => (all.length > 1 ? `${figure(Math.min(...all))} to ${figure(Math.max(...all))}` : '');

function workload(name: string, measured: Results[string]): Section | undefined {
  if (!measured) return undefined;
  const { title, servers } = WORKLOADS[name];
  // Nova's own version look-ups cannot be told from a peer's.
  const calls = servers ? ({ stages }: Run) => total(stages.map(({ signed }) => total(signed))) : callsOf;
  const peers = Object.keys(PEERS).filter((peer) => measured[peer]);
  const rows = peers.map((peer) => {
    const runs = measured[peer];
    const named = [PEERS[peer].title, runs[0].version].filter(Boolean).join(' ');
    return [
      named,
      figure(typical(runs, secondsOf)),
      rangeOf(runs.map(secondsOf)),
      figure(typical(runs, calls)),
      `${runs.length}`,
      loadOf(runs),
    ];
  });
  const panels = [
    { title: 'Seconds', values: peers.map((peer) => typical(measured[peer], secondsOf)) },
    { title: 'API calls', values: peers.map((peer) => typical(measured[peer], calls)) },
  ];
  return {
    text: table(['', 'Seconds', 'Range', 'API calls', 'Runs', 'Load before'], rows),
    chart: charted(
      title,
      peers.map((peer) => PEERS[peer].title),
      panels,
      (row) => row === PEERS.pawl.title,
    ),
  };
}

/** What the run with the median time asked of the cloud. */
function profile({ fifty }: Results): Section | undefined {
  const peers = ['pawl', 'script'];
  if (!peers.every((peer) => fifty?.[peer])) return undefined;
  const runs = peers.map(
    (peer) => fifty[peer].toSorted((a, b) => secondsOf(a) - secondsOf(b))[fifty[peer].length >> 1],
  );
  const names = [...new Set(runs.flatMap(({ stages }) => stages.flatMap(({ signed }) => Object.keys(signed))))].sort();
  const row = (name: string, count) => [name, ...runs.map(({ stages }) => `${total(stages.map(count))}`)];
  const rows = [
    ...names.map((name) => row(`\`${name}\``, ({ signed }) => signed[name] ?? 0)),
    row('Logins and version look-ups', ({ unsigned }) => unsigned),
    ['Processes', ...runs.map(({ stages }) => `${stages.length}`)],
  ];
  return { text: table(['Call and answer', ...peers.map((peer) => PEERS[peer].title)], rows) };
}

function platforms(measured: Results[string]): Section | undefined {
  if (!measured) return undefined;
  const entries = Object.entries({ aws: 'AWS', gcp: 'Google Cloud' }).filter(([name]) => measured[name]);
  const measures = { Messages: (run) => run.messages, Invocations: (run) => run.invocations, 'API calls': callsOf };
  const panels = Object.entries(measures).map(([title, measure]) => ({
    title,
    values: entries.map(([name]) => typical(measured[name], (run) => measure(run) / run.volumes)),
  }));
  const rows = entries.map(([name, title], index) => {
    const [run] = measured[name];
    return [
      title,
      ...panels.map(({ values }) => figure(values[index])),
      `${run.volumes}`,
      figure(secondsOf(run)),
      loadOf([run]),
    ];
  });
  return {
    text: table(['For each volume', ...Object.keys(measures), 'Volumes', 'Seconds in all', 'Load before'], rows),
    chart: charted(
      'For each volume, on each platform',
      entries.map(([, title]) => title),
      panels,
    ),
  };
}

const SIZES = {
  'spread-1000': '1,000 in 10 stacks',
  'spread-3000': '3,000 in 30 stacks',
  'spread-10000': '10,000 in 100 stacks',
  'fan-100': '100 dependents of one',
  'fan-1000': '1,000 dependents of one',
  beside: '5,000 in one stack',
};

function scale(measured: Results[string]): Section | undefined {
  const sizes = Object.entries(SIZES).flatMap(([name, title]) =>
    measured?.[name] ? [{ title, runs: measured[name] }] : [],
  );
  if (!measured || sizes.length === 0) return undefined;
  const columns: Record<string, (run: Run) => number> = {
    Seconds: (run) => run.seconds,
    'Peak MB': (run) => run.peakMb,
    'Store traffic, MB': (run) => run.storeBytes / 1e6,
    'CPU seconds': (run) => run.cpuSeconds,
    Steps: (run) => run.steps,
    'API calls': (run) => run.calls,
  };
  const rows = sizes.map(({ title, runs }) => [
    title,
    ...Object.values(columns).map((of) => figure(typical(runs, of))),
    rangeOf(runs.map(({ seconds }) => seconds)),
    loadOf(runs),
  ]);
  const panels = Object.entries(columns).map(([title, of]) => ({
    title,
    values: sizes.map(({ runs }) => typical(runs, of)),
  }));
  const { small, beside, throttled } = measured;
  const shown = (runs: Run[], of: (run: Run) => number) => figure(typical(runs, of));
  const notes = [
    small &&
      beside &&
      `A stack of 5 volumes is ready in ${shown(small, (run) => run.applySeconds)} s alone, and in ${shown(beside, (run) => run.latecomerSeconds)} s when it is applied while the stack of 5,000 is being created.`,
    throttled &&
      `A cloud that answers 429 beyond ${throttled[0].perSecond} calls a second, with no \`Retry-After\`, gets ${shown(throttled, (run) => run.calls / run.seconds)} a second for ${throttled[0].resources} volumes, and refuses ${shown(throttled, (run) => (100 * run.refused) / run.calls)}% of them.`,
  ];
  return {
    text: [
      table(['Volumes', ...Object.keys(columns), 'Range of seconds', 'Load before'], rows),
      ...notes.filter(Boolean),
    ].join('\n\n'),
    chart: charted(
      'Growth with size',
      sizes.map(({ title }) => title),
      panels.slice(0, 3),
    ),
  };
}

function crashes(run: Run | undefined): Section | undefined {
  if (!run) return undefined;
  const counts = {
    'Kills in apply': run.inApply,
    'Kills in destroy': run.kills - run.inApply,
    'Kills during a changing call': run.inCall,
    'Changing calls cut': run.cutChanges,
    'Other calls cut': run.cutAnswers - run.cutChanges,
    Faults: run.faults,
  };
  return {
    text: `The recorded run made ${run.kills} kills in ${run.stacks} stacks${run.portless ? ' without the port (`--portless`)' : ''}, cut ${run.cutAnswers} of ${figure(run.calls)} answers, and found ${run.faults} faults.`,
    chart: charted('Real crashes', Object.keys(counts), [{ title: 'Count', values: Object.values(counts) }]),
  };
}

/** By the name of the place in the docs. Undefined where nothing has been measured. */
export function sectionsOf(results: Results): Record<string, Section | undefined> {
  const runs = Object.values(results).flatMap((section) => Object.values(section ?? {}).flat());
  const machines = [...new Set(runs.map(({ machine }) => machine))];
  return {
    targets: { text: targetsTable(results) },
    machine: runs.length > 0 ? { text: `Measured on ${machines.join('; and on ')}.` } : undefined,
    ...Object.fromEntries(Object.keys(WORKLOADS).map((name) => [name, workload(name, results[name])])),
    profile: profile(results),
    platforms: platforms(results.platforms),
    scale: scale(results.scale),
    crashes: crashes(results.crashes?.all?.[0]),
  };
}
