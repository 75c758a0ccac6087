import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { withMetrics } from '../../../infra/aws/metrics.ts';
import { SETTINGS_OF } from '../../../infra/setting-groups.ts';
import { timingOf } from '../../../shared/base/timing.ts';
import { QUEUES } from '../../../shared/engine/model/message.ts';
import { tool } from '../../support/tools.ts';
import { allows, statementsOf } from './rig/iam.ts';
import { type Package, packageAws, run } from './rig/package.ts';
import { parameterArn, queueArn, Stack, tableArn } from './rig/stack.ts';

let built: Package;
let stack: Stack;
beforeAll(async () => {
  built = await packageAws();
  stack = new Stack(built.template, 'http://127.0.0.1');
});
afterAll(() => built?.remove());

const may = (holder: string, action: string, resource: string, leadingKey?: string) =>
  allows(statementsOf(stack).get(holder) ?? [], { action, resource, leadingKey });
const rolesThatMay = (action: string, resource: string, leadingKey?: string) =>
  stack.all('IAM::Role').flatMap(({ id }) => (may(id, action, resource, leadingKey) ? [id.replace('Role', '')] : []));

it('passes cfn-lint', async () => {
  const lint = ['-W', 'ignore', '-c', 'import sys; from cfnlint.runner import main; sys.exit(main())'];
  const result = await run(tool('aws', 'python'), [...lint, '--template', built.templateFile]).catch((error) => error);
  expect({ code: result.code, said: result.stdout + result.stderr }).toEqual({ said: '' });
});

it.each(QUEUES)('gives %s a queue, a function and limits that fit each other', (name) => {
  const queue = stack.all('SQS::Queue').find(({ QueueName }) => QueueName === `pawl-prod-${name}`);
  const lambda = stack.all('Lambda::Function').find(({ FunctionName }) => FunctionName === queue.QueueName);
  expect(stack.all('Lambda::EventSourceMapping').filter(({ FunctionName }) => FunctionName === lambda.id)).toEqual([
    expect.objectContaining({
      EventSourceArn: queueArn(queue.QueueName),
      FunctionResponseTypes: ['ReportBatchItemFailures'],
      // What one call can acknowledge.
      BatchSize: 10,
      ScalingConfig: { MaximumConcurrency: expect.any(Number) },
    }),
  ]);
  expect(lambda).toMatchObject({ RecursiveLoop: 'Allow', Runtime: 'nodejs24.x' });
  expect(lambda.Timeout * 1000).toBeGreaterThanOrEqual(4 * timingOf({ env: lambda.Environment.Variables }).callMs);
  expect(queue.VisibilityTimeout).toBeGreaterThanOrEqual(6 * lambda.Timeout);
  const giveUpTo = name === 'dead-letter' ? undefined : queueArn('pawl-prod-dead-letter');
  expect(queue.RedrivePolicy?.deadLetterTargetArn).toBe(giveUpTo);
  for (const action of ['ReceiveMessage', 'DeleteMessage', 'GetQueueAttributes', 'ChangeMessageVisibility']) {
    expect(rolesThatMay(`sqs:${action}`, queueArn(queue.QueueName))).toEqual([lambda.Role.replace('Role', '')]);
  }
  expect(may(lambda.Role, 'sqs:SendMessage', queueArn(queue.QueueName))).toBe(true);
});

it('gives each function its own role, with its own log and no wildcard', () => {
  const lambdas = stack.all('Lambda::Function');
  expect(lambdas.map(({ Role }) => Role).sort()).toEqual(
    stack
      .all('IAM::Role')
      .map(({ id }) => id)
      .sort(),
  );
  for (const { Role, FunctionName } of lambdas) {
    const group = stack
      .all('Logs::LogGroup')
      .find(({ LogGroupName }) => LogGroupName === `/aws/lambda/${FunctionName}`);
    expect(rolesThatMay('logs:PutLogEvents', group.id)).toEqual([Role.replace('Role', '')]);
  }
  for (const { Action, Resource } of [...statementsOf(stack).values()].flat()) {
    expect([Action].flat().join()).not.toContain('*');
    for (const resource of [Resource].flat()) expect(resource).toMatch(/LogGroup$|[:/]pawl-prod\b/);
  }
});

it('keeps each right from those that have no use for it', () => {
  const table = tableArn('pawl-prod');
  const writers = ['Intake', 'Create', 'Poll', 'Update', 'Detach', 'Delete', 'Sweep', 'DeadLetter'];
  expect(rolesThatMay('dynamodb:Scan', table)).toEqual([]);
  expect(rolesThatMay('dynamodb:PutItem', table, 'stacks')).toEqual(writers);
  expect(rolesThatMay('dynamodb:DeleteItem', table, 'parked/1')).toEqual(writers);
  expect(rolesThatMay('dynamodb:Query', `${table}/index/overdue`)).toEqual(['Sweep']);
  expect(rolesThatMay('sqs:SendMessage', queueArn('pawl-prod-intake'))).toEqual(['Intake', 'Sweep', 'Chat', 'Http']);
  expect(rolesThatMay('sqs:SendMessage', queueArn('pawl-prod-sweep'))).toEqual(['Intake', 'Sweep']);
  expect(rolesThatMay('sqs:SendMessage', queueArn('pawl-prod-check'))).toEqual(['Intake', 'Sweep', 'Check', 'Notify']);
  expect(rolesThatMay('sqs:SendMessage', queueArn('pawl-prod-chat'))).toEqual(['Intake', 'Chat', 'Http']);
  // For a redrive.
  for (const queue of QUEUES.filter((name) => name !== 'dead-letter'))
    expect(may('OperatorPolicy', 'sqs:SendMessage', queueArn(`pawl-prod-${queue}`)), queue).toBe(true);
  expect(rolesThatMay('sqs:SendMessage', queueArn('pawl-prod-delete'))).toEqual(writers);
  expect(rolesThatMay('ssm:GetParametersByPath', parameterArn('/pawl-prod2'))).toEqual([]);
  expect(may('PublisherPolicy', 'dynamodb:PutItem', table, 'stacks')).toBe(false);
});

it("lets only the functions that call clouds read the clouds' credentials", () => {
  const workers = ['Intake', 'Create', 'Poll', 'Update', 'Detach', 'Delete', 'Sweep', 'Check', 'Chat'];
  expect(rolesThatMay('ssm:GetParametersByPath', parameterArn('/pawl-prod'))).toEqual(workers);
  for (const [role, names] of [
    ['HttpRole', SETTINGS_OF.http],
    ['NotifyRole', SETTINGS_OF.notify],
    ['DeadLetterRole', []],
  ]) {
    const granted = statementsOf(stack)
      .get(role)
      .filter(({ Action }) => `${Action}`.includes('ssm:'))
      .flatMap(({ Action, Resource }) => Resource.map((arn) => `${Action} ${arn}`));
    expect(granted.sort()).toEqual(
      names.map((name) => `ssm:GetParameters ${parameterArn(`/pawl-prod/${name}`)}`).sort(),
    );
  }
  for (const name of ['PAWL_CLOUDS_YAML', 'OS_PASSWORD', 'GOOGLE_CREDENTIALS', 'PAWL_SECRET_A', 'PAWL_KUBECONFIG_A']) {
    expect(rolesThatMay('ssm:GetParameters', parameterArn(`/pawl-prod/${name}`))).toEqual([]);
  }
  expect(rolesThatMay('ssm:GetParameters', parameterArn('/pawl-prod/PAWL_CHAT_READERS'))).toEqual(['Notify', 'Http']);
});

it('sends every alarm to an address, for which there is no default', () => {
  const { Parameters, Conditions, Resources } = built.template;
  expect(Parameters.AlertEmail).not.toHaveProperty('Default');
  const isAllowed = (text) => new RegExp(`^(${Parameters.AlertEmail.AllowedPattern})$`).test(text);
  expect(['', 'ops', 'none', 'ops@example.com'].filter(isAllowed)).toEqual(['none', 'ops@example.com']);
  expect(stack.all('SNS::Subscription')).toEqual([
    { id: 'AlarmSubscription', TopicArn: 'AlarmTopic', Protocol: 'email', Endpoint: 'AlertEmail' },
  ]);
  expect(Conditions[Resources.AlarmSubscription.Condition]).toEqual({
    'Fn::Not': [{ 'Fn::Equals': [{ Ref: 'AlertEmail' }, 'none'] }],
  });
  for (const { AlarmActions } of stack.all('CloudWatch::Alarm')) expect(AlarmActions).toEqual(['AlarmTopic']);
});

it.each(['expiry', 'snapshot'])('raises an alarm for an overdue %s, which outlasts the pause in the log', (what) => {
  const lines = [];
  const log = withMetrics(
    () => {},
    'pawl-prod',
    (line) => lines.push(JSON.parse(line)),
  );
  log('warn', 'It is overdue', { [`overdue_${what}`]: 'web' });
  const alarm = stack.all('CloudWatch::Alarm').find(({ AlarmName }) => AlarmName === `pawl-prod-overdue-${what}`);
  const { Namespace, MetricName, Dimensions, Period, Threshold } = alarm;
  const _aws = { CloudWatchMetrics: [{ Namespace, Metrics: [{ Name: MetricName }] }] };
  expect(lines).toMatchObject([{ _aws, [Dimensions[0].Name]: Dimensions[0].Value, [MetricName]: Threshold + 1 }]);
  expect(Period).toBeGreaterThan(300);
});

it('keeps the table, sweeps each minute, throttles HTTP and holds no setting', () => {
  expect(built.template.Resources.Table).toMatchObject({
    DeletionPolicy: 'RetainExceptOnCreate',
    UpdateReplacePolicy: 'Retain',
    Properties: { PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true } },
  });
  expect(stack.all('Events::Rule')).toMatchObject([
    { ScheduleExpression: 'rate(1 minute)', Targets: [{ Arn: 'SweepLambdaFunction' }] },
  ]);
  expect(stack.all('ApiGatewayV2::Stage')).toMatchObject([{ DefaultRouteSettings: { ThrottlingRateLimit: 50 } }]);
  const variables = new Set(
    stack.all('Lambda::Function').flatMap(({ Environment }) => Object.keys(Environment.Variables)),
  );
  expect([...variables].filter((name) => !name.startsWith('PAWL_AWS_'))).toEqual(['PAWL_POLL_SECONDS']);
});

// SQS leaves a message that was received three times out of ApproximateAgeOfOldestMessage.
it('counts dead letters that keep failing, as well as those that nothing takes', () => {
  const { Metrics, ...alarm } = stack.all('CloudWatch::Alarm').find(({ id }) => id === 'UnreadDeadLettersAlarm');
  const count = (Id: string, MetricName: string) => ({
    Id,
    MetricStat: { Metric: { MetricName, Dimensions: [{ Value: 'pawl-prod-dead-letter' }] }, Period: 300 },
  });
  expect(Metrics).toMatchObject([
    { Expression: 'waiting + tried' },
    count('waiting', 'ApproximateNumberOfMessagesVisible'),
    count('tried', 'ApproximateNumberOfMessagesNotVisible'),
  ]);
  expect(alarm).toMatchObject({ Threshold: 0, EvaluationPeriods: 3, AlarmActions: ['AlarmTopic'] });
});

it("ships only the bundle, with AWS's SDK and no other platform's", async () => {
  const files = (await readdir(built.code, { recursive: true })).filter((name) => name.includes('.'));
  for (const file of files) expect(file).toMatch(/^build\/aws\/[\w-]+\.mjs$/);
  const code = (await Promise.all(files.map((file) => readFile(join(built.code, file), 'utf8')))).join();
  expect(code.includes('DynamoDB_20120810')).toBe(true);
  // Marks of their code. Their names are in every bundle, as package.json is.
  const foreign = /better_sqlite3\.node|google\.pubsub\.v1|grpc-node-js|FIRESTORE_EMULATOR_HOST|FUNCTION_SIGNATURE/g;
  expect(code.match(foreign)).toBeNull();
});

it('gives http every right of an operator and every setting only if it is to take commands', async () => {
  const httpOf = ({ template: { Resources } }: Package) => [
    Resources.HttpRole.Properties.ManagedPolicyArns,
    Resources.HttpLambdaFunction.Properties.Environment.Variables.PAWL_AWS_SETTINGS,
  ];
  expect(httpOf(built)).toEqual([[], 'http']);
  const withCommands = await packageAws({}, ['--param', 'commands=yes']);
  onTestFinished(withCommands.remove);
  expect(httpOf(withCommands)).toEqual([[{ Ref: 'OperatorPolicy' }, { Ref: 'SettingsPolicy' }], 'all']);
  expect(may('SettingsPolicy', 'ssm:GetParametersByPath', parameterArn('/pawl-prod'))).toBe(true);
});
