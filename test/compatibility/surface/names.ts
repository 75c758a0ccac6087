import { COMMANDS, COMMON_FLAGS } from '../../../cli/table.ts';
import * as client from '../../../client/index.ts';
import { withMetrics } from '../../../infra/aws/metrics.ts';
import { Meter } from '../../../infra/worker/meter.ts';
import { openApi } from '../../../shared/api/openapi.ts';
import { CODES } from '../../../shared/base/errors.ts';
import { LIMITS } from '../../../shared/base/limits.ts';
import { COMMANDS as CHAT_COMMANDS } from '../../../shared/chat/commands/index.ts';
import { QUEUES } from '../../../shared/engine/model/message.ts';
import { TRANSITIONS } from '../../../shared/engine/model/phases.ts';
import { OUTBOUND_TYPES } from '../../../shared/notify/sinks.ts';
import { CheckingPawl } from '../../simulation/check/rig.ts';
import { scrape } from '../../support/api.ts';
import { SimulatedPawl } from '../../support/pawl.ts';
import { productSource, textOf } from '../../support/source.ts';
import { named, type Surface } from './facts.ts';

/** A limit's value is promised, and its name in the code is not. */
const RECORDED_AS = { dependencies: 'needs' };

const matches = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, name]) => name);

function arity(operands: string[]) {
  return { minOperands: operands.filter((it) => !it.startsWith('[')).length, maxOperands: operands.length };
}

function commandLine() {
  const surface: Surface = {};
  for (const [name, { operands = [], flags = {} }] of Object.entries({ '*': { flags: COMMON_FLAGS }, ...COMMANDS })) {
    surface[`command ${name}`] = arity(operands);
    for (const [long, { short, value, repeats, required, operands: own }] of Object.entries(flags))
      surface[`command ${name} --${long}`] = {
        short,
        takesValue: Boolean(value),
        repeats,
        required,
        ...(own && arity(own)),
      };
  }
  return surface;
}

/** The members of each exported interface, and whether a caller must give them. */
function types() {
  const surface: Surface = {};
  const inputs = ['Resource', 'Manifest', 'EventAttributes', 'WaitOptions'];
  const source = textOf('client/types.ts').replace(/\/\*\*.*?\*\//gs, '');
  for (const [, name, body] of source.matchAll(/^export interface (\w+).*?\{$(.*?)^\}/gms)) {
    for (const [, member, mark] of body.matchAll(/^ {2}([\w'.]+)(\??)/gm))
      surface[`type ${name}.${member}`] = { required: (inputs.includes(name) && !mark) || undefined };
  }
  const index = textOf('client/index.ts');
  return {
    ...surface,
    ...named('type', matches(source, /^(?:export )?(?:type|interface) (\w+)/gm)),
    ...named('function', matches(index, /^export (?:async )?function (\w+)/gm)),
    ...named('export type', matches(matches(index, /export type \{(.*?)\}/gs).join(), /(\w+)/g)),
    ...named('PawlError', Object.keys(new client.PawlError([]))),
  };
}

async function metrics() {
  const meter = new Meter();
  await meter.time('poll', async () => {});
  meter.listening(() => {})('debug', 'Cloud call', { host: 'cloud', method: 'GET', status: 200, duration_ms: 1 });
  const body = await scrape({
    runtime: new SimulatedPawl().runtime,
    metrics: async () => meter.metrics([], 0),
  });
  const surface: Surface = {};
  for (const [, name, kind] of body.matchAll(/^# TYPE (\w+) (\w+)/gm)) {
    const labels = matches(new RegExp(`^${name}\\w*\\{(.*)`, 'm').exec(body)?.[1] ?? '', /(\w+)="/g);
    surface[`metric ${name}`] = { kind, labels };
  }
  const log = withMetrics(
    () => {},
    'pawl',
    (line) => {
      const [{ Namespace, Metrics }] = JSON.parse(line)._aws.CloudWatchMetrics;
      surface[`metric ${Namespace}/${Metrics[0].Name}`] = {};
    },
  );
  log('error', '', { step: 'dead-letter', letter: 'id' });
  log('warn', '', { phase: 'stuck' });
  log('warn', '', { step: 'sweep', hold: ['paused'] });
  return surface;
}

export async function names(): Promise<Surface> {
  const { bin, exports, engines } = JSON.parse(textOf('package.json'));
  const source = productSource()
    .map(({ text }) => text)
    .join('\n');
  const routes = Object.entries(openApi().paths).flatMap(([path, operations]) =>
    Object.entries(operations).map(([method, { security, requestBody }]) => [
      `route ${method.toUpperCase()} ${path.replace(/\{\w+\}/g, '*')}`,
      { access: security.length > 0 ? 'token' : 'open', maxBytes: requestBody?.['x-max-bytes'] },
    ]),
  );
  const chat = Object.entries(CHAT_COMMANDS).map(([name, { aliases, touches }]) => [
    `chat ${name}`,
    { aliases, forOperators: touches === 'change' },
  ]);
  return {
    package: { node: engines.node, bin: Object.keys(bin), exports: Object.keys(exports) },
    ...named('export', Object.keys(client)),
    ...types(),
    ...commandLine(),
    ...named(
      'setting',
      matches(source, /\b((?:PAWL|OS|GOOGLE)_[A-Z_]+)/g).filter((name) => !/^GOOGLE_KINDS$/.test(name)),
    ),
    ...named('terraform variable', matches(textOf('infra/gcp/terraform/variables.tf'), /^variable "(\w+)"/gm)),
    ...Object.fromEntries([...routes, ...chat]),
    ...Object.fromEntries(Object.entries(LIMITS).map(([name, max]) => [`limit ${RECORDED_AS[name] ?? name}`, { max }])),
    ...named(
      'check',
      (await new CheckingPawl().check({ kubeconfig: 'PROD' })).checks.map(({ id }) => id),
    ),
    ...named('queue', QUEUES),
    ...named(
      'phase',
      Object.values(TRANSITIONS).map(({ to }) => to),
    ),
    ...named('error', Object.keys(CODES)),
    ...named('outbound', OUTBOUND_TYPES),
    ...(await metrics()),
  };
}
