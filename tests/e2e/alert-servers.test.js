// Servers that are slow or particular. The slow ones share one wait.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { startCluster } from '../support/cluster.js';
import { alertFor, failFor, startReceiver, startSmtp } from '../support/receivers.js';

const email = (name, smtp, to = 'ops@example.com') => ({ name, kind: 'email', to: [to], smtp });

describe('the servers that alerts go to', { concurrency: true }, () => {
  test('slow ones get one copy each, and delay no other', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const { api } = cluster;
    const servers = {
      greets: await startSmtp(cluster, 'starttls', { greets_after: 12 }),
      confirms: await startSmtp(cluster, 'starttls', { confirms_after: 22 }),
      quits: await startSmtp(cluster, 'starttls', { quits_after: 600 }),
      prompt: await startSmtp(cluster, 'starttls'),
    };
    for (const [name, smtp] of Object.entries(servers)) {
      await api.post('/channels', email(name, smtp.settings));
    }
    const chat = await startReceiver(t, () => delay(22_000, {}));
    await api.post('/channels', { name: 'chat', kind: 'slack', url: chat.url });
    const channels = [...Object.keys(servers), 'chat'];
    await failFor(cluster, channels);

    await alertFor(api, 'prompt', 'delivered');
    await servers.confirms.message(0);
    assert.equal((await api.list('/alerts?channel=confirms&state=pending')).length, 1);
    // An edit must not break off a message that the server has already.
    await api.put('/channels/confirms', email('confirms', servers.confirms.settings));

    for (const channel of channels) {
      const ended = await alertFor(api, channel, (alert) => alert.attempts > 0, 60_000);
      assert.deepEqual([channel, ended.state, ended.error], [channel, 'delivered', null]);
    }
    for (const smtp of Object.values(servers)) assert.equal(smtp.messages().length, 1);
    assert.equal(chat.calls.length, 1);
  });

  test('one that never greets holds up neither a test nor an edit', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const { api } = cluster;
    const mute = await startSmtp(cluster, 'none', { greets_after: 600 });
    await api.post('/channels', email('smtp', mute.settings));
    await api.post('/channels', email('team'));
    await failFor(cluster, ['team']);
    await mute.connected();
    assert.deepEqual(await api.post('/channels/team/test'), {
      delivered: false,
      error: 'the server did not answer in time',
    });

    const smtp = await startSmtp(cluster, 'none');
    await api.put('/channels/smtp', email('smtp', smtp.settings));
    assert.equal((await alertFor(api, 'team', 'delivered')).attempts, 1);
  });

  test('one that hangs up without confirming is not sent a copy soon', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const smtp = await startSmtp(cluster, 'none');
    await cluster.api.post('/channels', email('mail', smtp.settings, 'hangs-up@example.com'));
    await failFor(cluster, ['mail']);
    const waiting = await alertFor(cluster.api, 'mail', (alert) => alert.attempts > 0);
    assert.match(waiting.error, /may have arrived/);
    assert.ok(Date.parse(waiting.next_attempt_at) - Date.parse(waiting.at) >= 299_000);
  });

  test('one that offers GSSAPI takes the password of user@domain', async (t) => {
    const cluster = await startCluster(t);
    const tried = async (...logins) => {
      const { settings } = await startSmtp(cluster, 'starttls', { logins });
      const name = logins.join('-');
      await cluster.api.post(
        '/channels',
        email(name, { ...settings, username: 'rota@example.com' }),
      );
      return (await cluster.api.post(`/channels/${name}/test`)).error;
    };
    assert.equal(await tried('GSSAPI', 'LOGIN'), null);
    assert.equal(await tried('GSSAPI', 'PLAIN'), null);
    assert.equal(await tried('GSSAPI'), 'the server offers no login by password');
  });

  test("DingTalk's rate limit is waited out", async (t) => {
    const cluster = await startCluster(t, ['a']);
    const body = { errcode: 660026, errmsg: 'sending too many messages per minute' };
    const { url } = await startReceiver(t, () => ({ body }));
    await cluster.api.post('/channels', { name: 'ding', kind: 'dingtalk', url });
    await failFor(cluster, ['ding']);
    const waiting = await alertFor(cluster.api, 'ding', (alert) => alert.attempts > 0);
    assert.equal(waiting.state, 'pending');
    assert.ok(Date.parse(waiting.next_attempt_at) - Date.parse(waiting.at) >= 599_000);
  });
});
