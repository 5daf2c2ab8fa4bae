import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { describe, test } from 'node:test';
import { Api, startCluster } from '../support/cluster.js';
import {
  alertFor,
  failFor,
  receiverCertificate,
  smtpLogin,
  startReceiver,
  startSmtp,
} from '../support/receivers.js';

const hmac = (key, text) => createHmac('sha256', key).update(text).digest('base64');
const email = (name, fields) => ({ name, kind: 'email', to: ['ops@example.com'], ...fields });

describe('alert channels', { concurrency: true }, () => {
  for (const security of ['starttls', 'tls']) {
    test(`email goes over ${security} with a login and a private authority`, async (t) => {
      const cluster = await startCluster(t, ['a'], {
        args: ['--public-url', 'https://r.example/'],
      });
      const smtp = await startSmtp(cluster, security);
      await cluster.api.post('/channels', email('mail', { smtp: smtp.settings }));
      const name = '夜间报表 =?UTF-8?Q?=0ABcc:_x@example.com?= and more words than fit on a line';
      const run = await failFor(cluster, ['mail'], name, 'first\n.\nBcc: x@example.com\n磁盘已满');

      const { headers, text, ...envelope } = await smtp.message(0);
      assert.deepEqual(envelope, {
        recipients: ['ops@example.com'],
        encrypted: true,
        authenticated: true,
      });
      assert.equal(headers.subject, `[Rota] main/${name} failed`);
      assert.equal(headers.bcc, undefined);
      assert.match(text, /Cause: .*3/);
      assert.ok(text.includes(`https://r.example/#/runs/${run.id}\r\n`), text);
      assert.ok(text.endsWith('| first\r\n| .\r\n| Bcc: x@example.com\r\n| 磁盘已满\r\n'), text);
      await alertFor(cluster.api, 'mail', 'delivered');
    });
  }

  test('a test of an email channel says what is wrong', async (t) => {
    const cluster = await startCluster(t);
    const smtp = await startSmtp(cluster, 'starttls');
    const plain = await startSmtp(cluster, 'none');
    const tried = async (name, settings, to = ['ops@example.com']) => {
      await cluster.api.post('/channels', email(name, { to, smtp: settings }));
      const { delivered, error } = await cluster.api.post(`/channels/${name}/test`);
      return `${delivered}: ${error}`;
    };

    assert.match(await tried('a', { ...smtp.settings, password: 'wrong' }), /^false: .*535/);
    assert.match(await tried('b', { ...smtp.settings, ca: '' }), /^false: .*not trusted/);
    assert.match(
      await tried('c', { ...plain.settings, security: 'starttls' }),
      /^false: .*STARTTLS/,
    );
    assert.match(await tried('d', smtp.settings, ['gone@example.com']), /^false: .*No such user/);
    assert.deepEqual([...smtp.messages(), ...plain.messages()], []);

    const mixed = await tried('e', smtp.settings, ['gone@example.com', 'ops@example.com']);
    assert.match(mixed, /^true: a recipient was refused: 550/);
    assert.deepEqual((await smtp.message(0)).recipients, ['ops@example.com']);
    assert.equal(await tried('f', plain.settings), 'true: null');
    assert.equal((await plain.message(0)).headers.subject, '[Rota] Test message');
  });

  test('a channel of addresses alone borrows a server, and outlasts greylisting', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const { api } = cluster;
    await api.post('/channels', email('team', { to: ['greylisted@example.com'] }));
    await failFor(cluster, ['team'], 'early');
    assert.match(
      (await alertFor(api, 'team', 'failed')).error,
      /create an email channel named smtp/,
    );

    const smtp = await startSmtp(cluster, 'starttls');
    await api.post('/channels', email('smtp', { smtp: smtp.settings }));
    await failFor(cluster, ['team'], 'late');
    assert.deepEqual((await smtp.message(0)).recipients, ['greylisted@example.com']);
    assert.equal((await alertFor(api, 'team', 'delivered')).attempts, 2);

    const refusal = await api.call('DELETE', '/channels/smtp');
    assert.equal(refusal.status, 409);
    assert.match(refusal.body.detail, /team/);
  });

  test('each service gets its own payload and signature', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const tls = receiverCertificate(cluster);
    const receiver = await startReceiver(t, () => ({ body: { errcode: 0, code: 0 } }), tls);
    const kinds = ['webhook', 'slack', 'dingtalk', 'feishu', 'wecom'];
    const secret = 'signing-secret';
    for (const kind of kinds) {
      const signed = kind === 'slack' || kind === 'wecom' ? {} : { secret };
      const url = `${receiver.url}/${kind}?key=k`;
      await cluster.api.post('/channels', { name: kind, kind, url, ca: tls.cert, ...signed });
    }
    const run = await failFor(cluster, kinds, 'report', '<!channel> disk full');
    for (const kind of kinds) await alertFor(cluster.api, kind, 'delivered');
    const [webhook, slack, dingtalk, feishu, wecom] = kinds.map((kind) =>
      receiver.calls.find((call) => call.url.pathname === `/${kind}`),
    );
    const link = `${cluster.scheduler.url}/#/runs/${run.id}`;

    const signed = `${webhook.headers['webhook-id']}.${webhook.headers['webhook-timestamp']}`;
    assert.equal(
      webhook.headers['webhook-signature'],
      `v1,${hmac(secret, `${signed}.${webhook.body}`)}`,
    );
    const [{ event, job_name, log, url }] = webhook.json.alerts;
    assert.deepEqual(
      [event, job_name, log, url],
      ['failed', 'report', '<!channel> disk full', link],
    );

    const query = dingtalk.url.searchParams;
    assert.equal(query.get('sign'), hmac(secret, `${query.get('timestamp')}\n${secret}`));
    assert.equal(feishu.json.sign, hmac(`${feishu.json.timestamp}\n${secret}`, ''));
    for (const text of [
      slack.json.text,
      dingtalk.json.text.content,
      feishu.json.content.post.en_us.content[0][0].text,
      wecom.json.text.content,
    ]) {
      assert.match(text, /^\[Rota\] main\/report failed\n.*disk full$/s);
      assert.ok(text.includes(link) && !text.includes('<!channel>'), text);
    }
  });

  test('secrets never come back, and an edit keeps them', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const { api } = cluster;
    const echo = await startReceiver(t, ({ url }) => ({
      body: { errcode: 300005, errmsg: `no robot at ${url.pathname}${url.search.split('&')[0]}` },
    }));
    const smtp = await startSmtp(cluster, 'tls');
    const url = `${echo.url}/hush-path?access_token=hush-token`;
    const seen = [
      await api.post('/channels', { name: 'ding', kind: 'dingtalk', url, secret: 'hush-secret' }),
      await api.post('/channels', email('mail', { smtp: smtp.settings })),
    ];
    for (const name of ['ding', 'mail']) {
      const channel = await api.get(`/channels/${name}`);
      seen.push(await api.put(`/channels/${name}`, { ...channel, description: 'edited' }));
    }
    await failFor(cluster, ['ding', 'mail']);
    assert.match((await alertFor(api, 'ding', 'failed')).error, /^error 300005: no robot at/);
    assert.equal((await smtp.message(0)).authenticated, true);
    assert.ok(echo.calls[0].url.searchParams.has('sign'));

    seen.push(await api.call('POST', '/channels', { name: 'x', kind: 'slack', url: 'hush url' }));
    for (const path of ['/channels', '/alerts', '/audit']) seen.push(await api.get(path));
    const everything = JSON.stringify(seen) + cluster.scheduler.output;
    assert.doesNotMatch(everything, new RegExp(`hush|${smtpLogin.password}`));
  });

  test('an operator sees the names of channels, and the alerts of their own group', async (t) => {
    const cluster = await startCluster(t, ['a']);
    await cluster.api.post('/channels', email('mail'));
    await cluster.createGroup('other');
    await failFor(cluster, ['mail']);
    await alertFor(cluster.api, 'mail', 'failed');
    const { token } = await cluster.api.post('/tokens', {
      name: 'o',
      roles: { other: 'operator' },
    });
    const operator = new Api(cluster.scheduler.url, token);

    assert.deepEqual(await operator.list('/channels'), [
      { name: 'mail', kind: 'email', description: '' },
    ]);
    assert.deepEqual(await operator.list('/alerts'), []);
    assert.equal((await operator.call('PUT', '/channels/mail', email('mail'))).status, 403);
  });
});
