import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startSimulator } from '../../infra/simulator/server.ts';
import { refuse } from '../../shared/base/index.ts';
import type { Invocation } from '../command.ts';
import { untilInterrupted } from '../failure.ts';
import { portOf } from '../operands.ts';
import { dim } from '../terminal/text.ts';

/** These lead to something real. They are always emptied, as the other shell may have them though this one does not. */
const REAL = ['OS_CLOUD', 'PAWL_DATABASE_URL', 'PAWL_PLATFORM', 'PAWL_SINKS', 'PAWL_URL'];

export async function run({ flags, env, terminal, signal }: Invocation): Promise<number> {
  const port = portOf(flags, 0);
  const simulator = await startSimulator({ port, log: false }).catch(({ code, message }: NodeJS.ErrnoException) => {
    const reason = code === 'EADDRINUSE' ? 'the port is in use. Choose another' : message;
    return refuse('invalid', `The simulator cannot listen on 127.0.0.1:${port}: ${reason}`);
  });
  // In a real state folder, every resource would look deleted to the simulator.
  const state = await mkdtemp(join(tmpdir(), 'pawl-simulated-'));
  // An empty variable counts as unset.
  const blanked = [...REAL, ...Object.keys(env).filter((name) => /^(OS|GOOGLE)_\w+$/.test(name) && env[name])];
  const settings = {
    ...Object.fromEntries(blanked.map((name) => [name, ''])),
    // The name lets a manifest that says `cloud: lab`, as the example does, run here unchanged.
    OS_CLOUD_NAME: 'lab',
    ...simulator.env,
    PAWL_SIMULATOR: simulator.url,
    PAWL_STATE: state,
  };
  terminal.result({ url: simulator.url, env: settings }, () =>
    Object.entries(settings).map(([name, value]) => `export ${name}=${shellWord(value)}`),
  );
  terminal.say(dim(`# The clouds at ${simulator.url} last until Ctrl-C. Paste the lines above into another shell.`));
  terminal.say(dim('# It then refuses real clouds, and "export PAWL_STATE" keeps its stacks apart from real ones.'));
  await untilInterrupted(signal);
  await simulator.close();
  await rm(state, { recursive: true, force: true });
  return 0;
}

function shellWord(text: string): string {
  return /^[\w@%+=:,./-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
