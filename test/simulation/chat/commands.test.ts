import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Witness } from '../../scenarios/openstack/witness.ts';
import { ChattyPawl, confirmationIn } from '../../support/chat.ts';

const [MINUTE, HOUR] = [60_000, 3_600_000];

function stage(env?: Record<string, string | undefined>) {
  const pawl = new ChattyPawl(env);
  const witness = new Witness(pawl.runtime);
  const names = async () => (await witness.volumesNamed('')).map(({ name }) => name).sort();
  const stranger = async (name: string, more = {}) => {
    const { id } = await witness.send('volume', 'POST', '/volumes', { volume: { name, size: 2, ...more } });
    await pawl.pass(MINUTE);
    return id as string;
  };
  return { pawl, witness, names, stranger };
}

function folderWith(files: Record<string, string>) {
  const folder = mkdtempSync(join(tmpdir(), 'pawl-templates-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return folder;
}

describe.each(['slack', 'mattermost'] as const)('a stack made on %s', (system) => {
  it('is heard to be ready, extended, expiring and gone, long after its reply address has expired', async () => {
    const { pawl, witness, names } = stage();
    const typing = { system, fields: { root_id: 'thread1' } };
    const ready = await pawl.say('  UP  Dev Name=alice size=20GB ttl=“4 Hours”', typing);
    expect(ready).toMatch(/^Stack `dev-alice` is ready\. It expires in 4h.*UALICE \(alice\).*address += +\d/s);
    expect(await witness.volumesNamed('dev-alice')).toMatchObject([{ size: 20, status: 'in-use' }]);
    expect(await pawl.say('extend DEV-ALICE by 1 hour', typing)).toMatch(/is extended\. It expires in 5h/);

    await pawl.pass(6 * HOUR);
    expect(pawl.chat.heard.slice(2)).toMatchObject([
      { channel: 'COPS', via: 'bot', text: expect.stringMatching(/is expiring.*`\/pawl extend dev-alice 2h`/s) },
      { channel: 'COPS', via: 'bot', text: 'Stack `dev-alice` is gone.' },
    ]);
    expect(pawl.chat.heard[3]?.body.root_id).toBe(system === 'mattermost' ? 'thread1' : undefined);
    expect(await names()).toEqual([]);
    expect(await pawl.say('history dev-alice', typing)).toMatch(new RegExp(`pawl.stack.apply +${system}:UALICE`));

    await pawl.apply({ stack: 'dev-alice', resources: { other: { kind: 'openstack.volume', spec: { size: 1 } } } });
    await pawl.pass(MINUTE);
    expect(pawl.chat.heard).toHaveLength(4);
  });
});

describe('reading', () => {
  it('is answered in the response, for anybody, and queues nothing', async () => {
    const { pawl } = stage();
    await pawl.say('up scratch name=a');
    await pawl.pass(MINUTE);
    const guest = (text: string) => pawl.http(pawl.chat.command(text, { user: 'UGUEST' }));
    const answers = await Promise.all(['', 'LIST', 'status Scratch-A'].map(guest));
    expect(answers.map(({ json }) => json.text)).toEqual([
      expect.stringMatching(/volume create NAME SIZE.*You \(`UGUEST`\) may only read/s),
      expect.stringMatching(/scratch-a +ready +1 resource +by slack:UALICE \(alice\) +expires in 1h 59m/),
      expect.stringMatching(/data +openstack.volume +ready/),
    ]);
    expect(pawl.queue.messages).toEqual([]);
    expect(await pawl.say('templates')).toMatch(/scratch +\[size=1\] \[ttl=2h\].* name=…/);
  });

  describe.each(['slack', 'mattermost'] as const)('on %s, when the store is slow', (system) => {
    async function askSlowly(fields = {}) {
      const { pawl } = stage();
      const slow = (['list', 'get'] as const).map((it) =>
        vi.spyOn(pawl.store, it).mockReturnValue(new Promise(() => {})),
      );
      const answered = vi.fn();
      vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
      void pawl.http(pawl.chat.command('list', { system, user: 'UGUEST', fields })).then(({ json }) => answered(json));
      await vi.advanceTimersByTimeAsync(2000).finally(vi.useRealTimers);
      expect(answered.mock.calls).toMatchObject([[{ text: 'Working on `list`.', response_type: 'ephemeral' }]]);
      for (const spy of slow) spy.mockRestore();
      await pawl.pass(MINUTE);
      return pawl;
    }

    it('is acknowledged in time, and answered later to the asker alone', async () => {
      expect((await askSlowly()).chat.heard).toMatchObject([
        { text: 'There are no stacks.', body: { response_type: 'ephemeral' } },
      ]);
    });

    it('is not posted by the bot in place of a reply address', async () => {
      const pawl = await askSlowly({ response_url: '' });
      expect(pawl.chat.heard).toEqual([]);
      expect(JSON.stringify(pawl.logs)).toContain('The answer to a read is dropped');
    });
  });

  it.each([
    ['destory x', 'did you mean "destroy"'],
    ['volume craete x 1', 'did you mean "volume create"'],
    ['status scrach-a', 'did you mean "scratch-a"'],
    ['destroy scrach-a', 'did you mean "scratch-a"'],
    ['up scrach name=b', 'did you mean "scratch"'],
    ['up scratch name=b szie=2', 'did you mean "size"'],
    ['up scratch', 'scratch needs name=VALUE'],
    ['up ../templates/dev name=b', 'There is no template'],
    ['up scratch name=b size=big', 'size must be a number'],
    ['delete scratch-a-dta', 'did you mean "scratch-a-data"'],
    ['volume create x 1.5GB', 'whole number of GB'],
    ['volume create x 1000TB', 'quota'],
    ['extend scratch-a soon', 'Must be a duration'],
    ['attach x', 'Usage: /pawl attach VOLUME to SERVER'],
    ['destroy constructor', 'There is no stack'],
  ])('explains %j, and does nothing', async (text, advice) => {
    const { pawl, names } = stage();
    await pawl.say('up scratch name=a');
    expect(await pawl.say(text)).toContain(advice);
    await pawl.pass(MINUTE);
    expect(await names()).toEqual(['scratch-a-data']);
  });
});

describe('volumes', () => {
  it('are made, attached, detached and deleted by name', async () => {
    const { pawl, witness, names } = stage();
    await pawl.say('up dev name=a');
    expect(await pawl.say('Volume Create ‘my logs’ 10 GB')).toMatch(/is ready/);
    const [{ id, size }] = (await witness.volumesNamed('my logs')) as [{ id: string; size: number }];
    expect(size).toBe(10);
    expect(await pawl.say('volume create "my logs" 20')).toContain('exists already');

    await pawl.say('attach "MY LOGS" to dev-a/box');
    expect(await witness.serversOf(id)).toHaveLength(1);
    await pawl.say(`detach ${id}`);
    expect(await witness.serversOf(id)).toEqual([]);
    await pawl.say('attach "my logs" dev-a-box');
    expect(await pawl.sayAndConfirm('delete "my logs"')).toMatch(/is gone/);
    expect(await names()).toEqual(['dev-a-data']);
    expect(await pawl.say('list')).toMatch(/^1 stack:/);
  });

  it('that no stack manages are too, unless the name is ambiguous', async () => {
    const { pawl, witness, names, stranger } = stage();
    const id = await stranger('old');
    await Promise.all([stranger('twin'), stranger('twin')]);
    await pawl.say('up dev name=a');
    await pawl.say('attach old to dev-a/box');
    expect(await witness.serversOf(id)).toHaveLength(1);
    await pawl.say('detach old');
    expect(await witness.serversOf(id)).toEqual([]);
    expect(await pawl.say('delete twin')).toContain('2 are called "twin"');
    expect(await pawl.sayAndConfirm('delete volume old')).toContain(`\`${id}\` is deleted`);
    expect(await names()).toEqual(['dev-a-data', 'twin', 'twin']);
  });

  it.each(['<!channel>', '@channel', '` @here `', '```\n@all', '${secret.KEY}'])('may be called %j', async (name) => {
    const { pawl, names, stranger } = stage({ PAWL_SECRET_KEY: 'hidden' });
    const id = await stranger(name);
    const texts = [
      await pawl.say(`delete ${id}`),
      await pawl.say(`delete ${id}`, { system: 'mattermost' }),
      await pawl.say(`status "${name}"`),
      await pawl.say(`volume create "${name.replace('\n', '')}2" 1`),
    ];
    for (const text of texts) {
      expect(text.replace(/^```$.*?^```$/gms, '').replace(/`[^`\n]+`/g, '')).not.toMatch(/[@<`]/);
    }
    expect(texts[0]).not.toMatch(/[<>]/);
    expect(pawl.chat.heard[1]?.body.skip_slack_parsing).toBe(true);
    expect(await names()).toContain(`${name.replace('\n', '')}2`);
  });
});

describe('a confirmation', () => {
  it('comes after the plan, works once, and only for whoever asked', async () => {
    const { pawl, names } = stage();
    await pawl.say('up scratch name=a');
    const plan = await pawl.say('destroy scratch-a');
    expect(plan).toMatch(/delete +data +openstack.volume .* its data is lost/);
    const confirm = confirmationIn(plan);
    expect(await pawl.say(confirm, { user: 'UBOB' })).toContain('no such code');
    expect(await pawl.say(confirm, { channel: 'COTHER' })).toContain('no such code');
    expect(await names()).toEqual(['scratch-a-data']);

    expect(await pawl.say(`\`/pawl ${confirm.toUpperCase()}\``)).toMatch(/is gone\. Asked by `slack:UALICE/);
    await pawl.say('up scratch name=a');
    expect(await pawl.say(confirm)).toContain('has been used');
    expect(await names()).toEqual(['scratch-a-data']);
  });

  it('that is sent twice at once publishes one event', async () => {
    const { pawl } = stage();
    await pawl.say('up scratch name=a');
    const confirm = confirmationIn(await pawl.say('destroy scratch-a'));
    await Promise.all([pawl.http(pawl.chat.command(confirm)), pawl.http(pawl.chat.command(confirm))]);
    await pawl.pass(MINUTE);
    expect(pawl.chat.heard.slice(2).map(({ text }) => /has been used|is gone/.exec(text)?.[0])).toEqual([
      'has been used',
      'is gone',
    ]);
  });

  it('expires', async () => {
    const { pawl, names } = stage();
    await pawl.say('up scratch name=a');
    const confirm = confirmationIn(await pawl.say('delete scratch-a/data'));
    await pawl.pass(6 * MINUTE);
    expect(await pawl.say(confirm)).toContain('has expired');
    expect(await names()).toEqual(['scratch-a-data']);
  });

  it('shows the plan again if the cloud has changed', async () => {
    const { pawl, witness, names, stranger } = stage();
    const volumeId = await stranger('old');
    await pawl.say('up dev name=a');
    const confirm = confirmationIn(await pawl.say('delete old'));
    const server = (await pawl.status('dev-a')).resources.box?.id;
    await witness.send('compute', 'POST', `/servers/${server}/os-volume_attachments`, {
      volumeAttachment: { volumeId },
    });
    await pawl.pass(MINUTE);

    const again = await pawl.say(confirm);
    expect(again).toMatch(/^The plan has changed.*detached from server/s);
    expect(await names()).toContain('old');
    await pawl.say(confirmationIn(again));
    expect(await names()).not.toContain('old');
  });

  it.each(['destroy scratch-a', 'delete scratch-a/data'])('of %j loses to an apply that overtakes it', async (text) => {
    const { pawl, names } = stage();
    await pawl.say('up scratch name=a');
    await pawl.http(pawl.chat.command(confirmationIn(await pawl.say(text))));
    for (const message of pawl.queue.take('chat')) await pawl.deliver(message);
    const held = pawl.queue.take('intake');
    const earlier = { time: new Date(pawl.clock.now()).toISOString() };
    const extra = { stack: 'scratch-a', name: 'more', kind: 'openstack.volume', spec: { size: 1 } };
    await pawl.request('pawl.resource.apply', extra, earlier);
    pawl.queue.messages.push(...held);
    await pawl.pass(MINUTE);
    expect(pawl.chat.heard.at(-1)?.text).toMatch(/was rejected.*is at revision 2, not 1/s);
    expect(await names()).toEqual(['scratch-a-data', 'scratch-a-more']);
  });

  it.each([undefined, '30d'])('is needed for an "up" that cuts short a stack with the ttl %s', async (ttl) => {
    const { pawl, names } = stage();
    await pawl.apply({ stack: 'scratch-a', ttl, resources: { data: { kind: 'openstack.volume', spec: { size: 1 } } } });
    const plan = await pawl.say('up scratch name=a ttl=1s');
    expect(plan).toContain('would be destroyed in 1s');
    await pawl.pass(MINUTE);
    expect(await names()).toEqual(['scratch-a-data']);
    await pawl.say(confirmationIn(plan));
    await pawl.pass(MINUTE);
    expect(await names()).toEqual([]);
  });

  it('is needed for an "up" that would delete, and is not offered for what is protected', async () => {
    const { pawl, names } = stage();
    const volume = { kind: 'openstack.volume', spec: { size: 1 } };
    await pawl.apply({ stack: 'scratch-a', resources: { earlier: volume } });
    await pawl.apply({ stack: 'kept', resources: { data: { ...volume, protect: true } } });
    const plan = await pawl.say('up scratch name=a');
    expect(await names()).toContain('scratch-a-earlier');
    await pawl.say(confirmationIn(plan));
    expect(await names()).toEqual(['kept-data', 'scratch-a-data']);
    for (const text of ['destroy kept', 'delete kept-data'])
      expect(await pawl.say(text)).toMatch(/^Nothing.*protected/s);
  });
});

describe('a variable', () => {
  const volume = (spec: string) =>
    `stack: s\nresources: { data: { kind: openstack.volume, spec: { size: 1, ${spec} } } }`;

  it.each([
    ['description: "${var.x}"', 'x=${secret.KEY}', 'one plain value'],
    ['metadata: "${var.x}"', 'x="{a: b}"', 'one plain value'],
    ['description: "${secret[var.x]}"', 'x=KEY', 'picks a secret by a variable'],
    ['description: "${ secret[ var.x ] }"', 'x=KEY', 'picks a secret by a variable'],
  ])('in %s cannot be %s', async (spec, pair, reason) => {
    const { pawl, names } = stage({
      PAWL_SECRET_KEY: 'hidden',
      PAWL_CHAT_TEMPLATES: folderWith({ 't.yml': volume(spec) }),
    });
    expect(await pawl.say(`up t ${pair}`)).toContain(reason);
    expect(await names()).toEqual([]);
  });

  it('stays text, even where two meet', async () => {
    const files = { 't.yml': volume('description: "${var.a}${var.b}"') };
    const { pawl, witness } = stage({ PAWL_SECRET_KEY: 'hidden', PAWL_CHAT_TEMPLATES: folderWith(files) });
    await pawl.say('up t a=$ b="x, size: 9 } {secret.KEY}"');
    expect(await witness.volumesNamed('s-')).toMatchObject([{ size: 1, description: '$x, size: 9 } {secret.KEY}' }]);
  });
});

describe('a template', () => {
  const compiled = (spec = {}, more = {}) => {
    const resources = [
      { name: 'openstack_blockstorage_volume_v3.data', kind: 'openstack.volume', spec: { size: 1, ...spec } },
    ];
    return JSON.stringify({ type: 'pawl.stack.apply', data: { stack: 'web', compiled: { resources }, ...more } });
  };

  it('may have expressions, and reads no file', async () => {
    const volume = (size: string) =>
      `stack: s\nresources: { data: { kind: openstack.volume, spec: { size: '${size}' } } }`;
    const files = { 't.yml': volume('${max(1, 2 * var.n)}'), 'f.yml': volume('${length(file("t.yml"))}') };
    const { pawl, witness } = stage({ PAWL_CHAT_TEMPLATES: folderWith(files) });
    expect(await pawl.say('up t')).toContain('needs n=VALUE');
    expect(await pawl.say('up f')).toContain('Only the pawl command reads files');
    await pawl.say('up t n=3');
    expect(await witness.volumesNamed('s-')).toMatchObject([{ size: 6 }]);
  });

  it('may be compiled, and chat then adds to its name', async () => {
    const sealed = { description: { $expr: [{ sealed: `v1.0.${'0'.repeat(22)}` }] } };
    const files = { 'web.json': compiled(), 'db.json': compiled(sealed), 'day.json': compiled({}, { ttl: '1d' }) };
    const { pawl } = stage({ PAWL_CHAT_TEMPLATES: folderWith(files) });
    expect(await pawl.say('up web')).toContain('needs name=VALUE');
    expect(await pawl.say('up web name=a size=2')).toContain('Chat can set only name and ttl');
    expect(await pawl.say('up day name=a ttl=9d')).toContain('Chat can set only name');
    expect(await pawl.say('up db name=a')).toContain('sealed for that name');
    expect(await pawl.say('up web name=alice ttl=4h')).toMatch(/^Stack `web-alice` is ready\. It expires in 4h/);
  });
});

it("a sweep's findings are spared, or approved and then deleted", async () => {
  const policy = 'policies: [{ name: stale, kind: openstack.volume, match: { status: available }, action: delete }]';
  const { pawl, names, stranger } = stage({ PAWL_POLICIES: policy });
  for (const name of ['one', 'two', 'three']) await stranger(name);
  await pawl.pass(2 * HOUR);
  expect(await pawl.say('sweep')).toMatch(/3 would delete\. That frees 6 GB.*\/pawl approve \w{12}/s);
  expect(await pawl.say('spare Two')).toContain('leave 1 of the findings alone');
  const plan = await pawl.say('approve one two');
  expect(await names()).toHaveLength(3);
  await pawl.say(confirmationIn(plan));
  await pawl.pass(10 * MINUTE);
  expect(await names()).toEqual(['three', 'two']);
  expect(await pawl.say('report')).toMatch(/1 deleted/);
  expect(await pawl.say('sweep')).toContain('1 would delete');
  expect(await pawl.say('unspare TWO')).toContain('may take 1 of the spared');
  expect(await pawl.say('sweep')).toContain('2 would delete');
});

describe('a confirmed delete', () => {
  async function serverWithVolume() {
    const { pawl, witness, stranger } = stage();
    const disk = { source_type: 'blank', volume_size: 1, delete_on_termination: true };
    const spec = { image_name: 'tiny', flavor_name: 'tiny', block_device: [disk] };
    const { resources } = await pawl.apply({ stack: 'dev', resources: { box: { kind: 'openstack.server', spec } } });
    const box = resources.box?.id ?? '';
    return { pawl, witness, stranger, box, volume: (await witness.volumesOf(box))[0] ?? '' };
  }

  it.each(['destroy dev', 'delete server dev/box'])('by %s shows what goes along, and takes it', async (text) => {
    const { pawl, witness, volume } = await serverWithVolume();
    const plan = await pawl.say(text);
    expect(plan).toMatch(new RegExp(`delete +openstack.volume +${volume} +goes with box`));
    await pawl.say(confirmationIn(plan));
    await pawl.pass(MINUTE);
    expect(await witness.volume(volume)).toBeUndefined();
  });

  it('of a server that no stack manages shows its volume too', async () => {
    const { pawl, witness, box, volume } = await serverWithVolume();
    await pawl.request('pawl.resource.forget', { stack: 'dev', name: 'box' });
    const plan = await pawl.say(`delete server ${box}`);
    expect(plan).toContain(volume);
    await pawl.say(confirmationIn(plan));
    await pawl.pass(MINUTE);
    expect(await witness.server(box)).toBeUndefined();
  });

  it('takes no volume that was attached after its plan', async () => {
    const { pawl, witness, stranger, box } = await serverWithVolume();
    const late = await stranger('late');
    await pawl.http(pawl.chat.command(confirmationIn(await pawl.say('destroy dev'))));
    for (const job of pawl.queue.take('chat')) await pawl.deliver(job);
    const held = pawl.queue.take('intake');
    const volumeAttachment = { volumeId: late, delete_on_termination: true };
    await witness.send('compute', 'POST', `/servers/${box}/os-volume_attachments`, { volumeAttachment });
    await pawl.pass(MINUTE);
    for (const event of held) await pawl.deliver(event);
    await pawl.pass(HOUR);
    expect(await pawl.status('dev')).toMatchObject({ revision: 2 });
    expect(await witness.volume(late)).toBeDefined();
  });
});
