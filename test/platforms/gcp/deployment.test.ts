import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { cloudLog } from '../../../infra/gcp/log.ts';
import { bundleGcp } from '../../../scripts/bundle-gcp.ts';
import { timingOf } from '../../../shared/base/timing.ts';
import { QUEUES } from '../../../shared/engine/model/message.ts';
import { TICK } from '../../../shared/jobs/cleanup/messages.ts';
import { accountName, allows } from './fake/iam.ts';
import { PUBLISHER, PUBSUB_AGENT, readDeployment } from './rig/deployment.ts';
import { PROJECT_NUMBER, withTofu } from './rig/tofu.ts';

describe('the deployment files', () => {
  let deployment: Awaited<ReturnType<typeof readDeployment>>;
  const topic = (queue) => `projects/pawl-test/topics/pawl-${queue}`;
  const subscription = (queue) => deployment.subscriptions.find((it) => it.topic === topic(queue));
  const whoMay = (permission, resource) =>
    Object.entries(deployment.functions)
      .filter(([, { account }]) => allows(deployment.bindings, `serviceAccount:${account}`, permission, resource))
      .map(([name]) => name);

  beforeAll(async () => {
    deployment = await readDeployment();
  });

  it("are tidy, and valid for Google's provider", async () => {
    await withTofu(async (tofu) => {
      expect(await tofu('fmt', '-check', '-diff')).toBe('');
      expect(JSON.parse(await tofu('validate', '-json'))).toMatchObject({ valid: true, warning_count: 0 });
    });
  });

  it.each([
    ['a name that Pub/Sub would not take for a topic', ['alert_emails=[]', 'name=googly'], 'Google takes no topic'],
    ['to deploy with nothing said about alerts', [], 'alert_emails'],
    ['an alert address that is none', ['alert_emails=["none"]'], 'or [] for nobody'],
    ["a credential in every function's environment", ['alert_emails=[]', 'environment={OS_PASSWORD="x"}'], 'secret'],
  ])('refuse %s', async (_, variables, reason) => {
    const files = { 'plan.tftest.hcl': 'mock_provider "google" {}\nrun "plan" { command = plan }\n' };
    const given = ['project=pawl-test', ...variables].map((it) => `-var=${it}`);
    await expect(withTofu((tofu) => tofu('test', '-no-color', ...given), files)).rejects.toThrow(reason);
  });

  it('give each queue a function with an account of its own', () => {
    expect(Object.keys(deployment.functions).sort()).toEqual([...QUEUES, 'http'].sort());
    expect(new Set(Object.values(deployment.functions).map(({ account }) => account)).size).toBe(QUEUES.length + 1);
  });

  it.each(QUEUES)('push %s to its own private function, with time for a slow step', (queue) => {
    const { url, timeoutSeconds, environment, ingress } = deployment.functions[queue];
    const { name, pushConfig, ackDeadlineSeconds, deadLetterPolicy } = subscription(queue);
    const { callMs, leaseMs } = timingOf({ env: environment });
    expect(pushConfig).toMatchObject({ pushEndpoint: url, oidcToken: { audience: url } });
    expect(ingress).toBe('ALLOW_INTERNAL_ONLY');
    expect(timeoutSeconds * 1000).toBeGreaterThan(leaseMs + 4 * callMs);
    expect(ackDeadlineSeconds).toBeGreaterThan(timeoutSeconds);
    expect(ackDeadlineSeconds).toBeLessThanOrEqual(600);
    if (queue === 'dead-letter') return expect(deadLetterPolicy).toBeUndefined();
    expect(deadLetterPolicy.deadLetterTopic).toBe(topic('dead-letter'));
    expect(allows(deployment.bindings, PUBSUB_AGENT, 'pubsub.subscriptions.consume', name)).toBe(true);
  });

  it("ask for Pub/Sub's service agent, which a new project may lack", () => {
    const [{ parent }] = deployment.all('google_workload_identity_service_agent');
    expect(parent).toMatch(/^projects\/\d+\/locations\/global\/serviceProducers\/pubsub\.googleapis\.com$/);
    expect(PUBSUB_AGENT).toContain(`service-${parent.split('/')[1]}@`);
  });

  it('let no subscription expire, and sweep each minute', () => {
    for (const it of deployment.all('google_pubsub_subscription')) expect(it.expiration_policy).toEqual([{ ttl: '' }]);
    const job = {
      schedule: '* * * * *',
      pubsub_target: [{ topic_name: topic('sweep'), data: btoa(JSON.stringify(TICK)) }],
    };
    expect(deployment.all('google_cloud_scheduler_job')).toMatchObject([job]);
  });

  it('open the HTTP function with no grant to the public, which a new organisation refuses', () => {
    expect(deployment.bindings.filter(({ member }) => !member.startsWith('serviceAccount:'))).toEqual([]);
    expect(deployment.outputs.after_apply.join(' ')).toBe(
      'gcloud run services update pawl-http --project=pawl-test --region=us-central1 --no-invoker-iam-check --quiet',
    );
    expect([...deployment.types]).not.toContain('google_service_account_key');
    expect(deployment.all('google_storage_bucket')).toMatchObject([{ uniform_bucket_level_access: true }]);
  });

  it('let the build read only its source, and write only its own images', () => {
    const [{ repository }] = Object.values(deployment.functions);
    const held = deployment.bindings.filter(({ member }) => member.startsWith('serviceAccount:pawl-build@'));
    expect(held.map(({ role, resource }) => `${role} ${resource}`).sort()).toEqual([
      `roles/artifactregistry.writer ${repository}`,
      'roles/logging.logWriter projects/pawl-test',
      `roles/storage.objectViewer projects/_/buckets/gcf-v2-sources-${PROJECT_NUMBER}-us-central1`,
      'roles/storage.objectViewer projects/_/buckets/pawl-test-pawl-source',
    ]);
  });

  it("let only the functions that call clouds read the clouds' credentials", () => {
    const readers = (group) => whoMay('secretmanager.versions.access', deployment.secrets[group]);
    expect(readers('settings')).toEqual([
      'chat',
      'check',
      'create',
      'delete',
      'detach',
      'intake',
      'poll',
      'sweep',
      'update',
    ]);
    expect(readers('http')).toEqual(['chat', 'http', 'notify']);
    expect(readers('notify')).toEqual(['notify']);
  });

  it('back up the store each day', () => {
    expect(deployment.all('google_firestore_backup_schedule')).toMatchObject([
      { database: 'pawl', retention: `${14 * 86_400}s`, daily_recurrence: [{}] },
    ]);
  });

  it('take no alert address if told so, close HTTP, and give roles and a private network only where needed', async () => {
    const other = await readDeployment({
      alert_emails: [],
      public_http: false,
      vpc_connector: 'private',
      cloud_roles: ['roles/compute.admin'],
    });
    const callers = ['chat', 'check', 'create', 'delete', 'detach', 'intake', 'poll', 'sweep', 'update'];
    const holders = other.bindings.filter(({ role }) => role === 'roles/compute.admin');
    expect(holders.map(({ member }) => /pawl-(\w+)@/.exec(member)[1])).toEqual(callers);
    const connected = Object.keys(other.functions).filter((name) => other.functions[name].connector === 'private');
    expect(connected).toEqual([...callers, 'notify'].sort());
    expect(other.outputs.after_apply).toContain('--invoker-iam-check');
    expect(other.all('google_monitoring_notification_channel')).toEqual([]);
  });

  it('grant nothing on the whole project but to write the log of the build', () => {
    const broad = deployment.bindings.filter(({ resource }) => resource === 'projects/pawl-test');
    expect(broad.map(({ role }) => role)).toEqual(['roles/logging.logWriter']);
    // Any other kind of grant would escape these tests.
    expect([...deployment.types].filter((type) => /_iam_/.test(type)).flatMap(deployment.all)).toHaveLength(
      deployment.bindings.length,
    );
  });

  it('keep each account to its own job', () => {
    expect(whoMay('pubsub.topics.publish', topic('intake'))).toEqual(['chat', 'http', 'intake', 'sweep']);
    expect(whoMay('pubsub.topics.publish', topic('sweep'))).toEqual(['intake', 'sweep']);
    expect(whoMay('pubsub.topics.publish', topic('check'))).toEqual(['check', 'intake', 'notify', 'sweep']);
    expect(whoMay('pubsub.topics.publish', topic('chat'))).toEqual(['chat', 'http', 'intake']);
    expect(whoMay('pubsub.topics.publish', topic('dead-letter'))).toEqual([]);
    expect(whoMay('datastore.entities.update', deployment.layout.database)).not.toContain('http');
    for (const queue of QUEUES) {
      const { account, service } = deployment.functions[queue];
      expect(whoMay('iam.serviceAccounts.actAs', accountName(account))).toEqual([queue]);
      expect(whoMay('run.routes.invoke', service)).toEqual([]);
    }
    const publisher = deployment.bindings.filter(({ member }) => member.endsWith(PUBLISHER));
    expect(publisher).toMatchObject([{ role: 'roles/pubsub.publisher', resource: topic('intake') }]);
  });

  it('send every alert to the addresses given', () => {
    const policies = deployment.all('google_monitoring_alert_policy');
    expect(policies.map((policy) => policy.notification_channels.length)).toEqual([1, 1, 1, 1, 1, 1, 1, 1]);
  });

  it.each([
    ['overdue expiry', { overdue_expiry: 'web' }],
    ['late snapshot', { overdue_snapshot: 'web/data' }],
    ['cleanup on hold', { hold: 'paused' }],
    ['stuck resource', { phase: 'stuck' }],
    ['dead letter', { letter: '3f9a' }],
    ['wrong settings', { wrong_settings: true }],
  ])('alert for "%s", even with the log turned off', (title, fields) => {
    const lines = [];
    const log = cloudLog({ PAWL_LOG: 'off' }, (line) => lines.push(JSON.parse(line)));
    log('warn', 'Something else', { stack: 'web', phase: 'failed' });
    log('warn', 'Trouble', fields);
    const policy = deployment.all('google_monitoring_alert_policy').find((it) => it.display_name === `pawl: ${title}`);
    const { filter } = policy.conditions[0].condition_matched_log[0];
    const [, field, value] = /jsonPayload\.(\w+)(?::\*|="(.*)")$/.exec(filter);
    expect(filter).toContain('"pawl-sweep"');
    expect(lines).toMatchObject([{ [field]: value ?? expect.anything() }]);
  });

  it('alert when the sweep does not run, as nothing then expires', () => {
    const policy = deployment.all('google_monitoring_alert_policy').find((it) => it.display_name.endsWith('failing'));
    expect(policy.conditions[0].condition_threshold).toMatchObject([
      {
        filter: expect.stringMatching(/"pawl-sweep".*"2xx"/),
        comparison: 'COMPARISON_LT',
        evaluation_missing_data: 'EVALUATION_MISSING_DATA_ACTIVE',
      },
    ]);
  });
});

it("builds an archive with Google's SDK and no other, and the same bytes each time", async ({ onTestFinished }) => {
  const folder = await mkdtemp(join(tmpdir(), 'pawl-gcp-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const { metafile, zip } = await bundleGcp(folder);
  const inputs = Object.keys(metafile.inputs);
  expect(inputs.some((path) => path.includes('@google-cloud/pubsub/'))).toBe(true);
  const foreign = /@aws|@smithy|@photostructure|cloud\/(firestore|tasks|compute)|^infra\/(aws|local|simulator)|^cli\//;
  expect(inputs.filter((path) => foreign.test(path))).toEqual([]);

  const first = await readFile(zip);
  await bundleGcp(folder);
  expect(first.equals(await readFile(zip))).toBe(true);
});
