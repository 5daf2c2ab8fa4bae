import assert from 'node:assert/strict';
import { test } from 'node:test';
import { adminToken, groupToken, startCluster, until } from '../support/cluster.js';
import { callAdmin, startXxlJobExecutor } from '../support/xxl-job.js';

const password = 'a long enough password';

/** Creates a user, signs in as a script would, and returns a function that posts forms. */
async function signIn(cluster, userName, roles, loginPath = '/xxl-job-admin/login') {
  await cluster.api.post('/users', { name: userName, password, roles });
  const post = (path, body, headers) =>
    fetch(cluster.scheduler.url + path, {
      method: 'POST',
      body: body instanceof FormData ? body : new URLSearchParams(body),
      headers,
    });
  assert.equal((await (await post(loginPath, { userName, password: 'no' })).json()).code, 500);
  const login = await post(loginPath, { userName, password });
  const cookie = login.headers.get('set-cookie').split(';')[0];
  const call = async (path, form, headers) =>
    (await post(path, form, { cookie, ...headers })).json();
  const ok = async (path, form) => {
    const reply = await call(path, form);
    assert.equal(reply.code ?? 200, 200, reply.msg);
    return reply;
  };
  return { cookie, call, ok };
}

const fields = {
  jobDesc: '日报',
  author: 'Li',
  scheduleType: 'CRON',
  scheduleConf: '0 0 2 * * ?',
  misfireStrategy: 'DO_NOTHING',
  executorRouteStrategy: 'ROUND',
  executorBlockStrategy: 'DISCARD_LATER',
  executorHandler: 'hold',
  executorParam: 'a&b=c',
  executorTimeout: 60,
  executorFailRetryCount: 0,
  glueType: 'BEAN',
  alarmEmail: 'li@example.com',
  childJobId: '',
};

test('a script manages groups, jobs and logs through the console', async (t) => {
  const cluster = await startCluster(t);
  const { cookie, call, ok } = await signIn(cluster, 'admin', { '*': 'administrator' });
  assert.match(cookie, /^XXL_JOB_LOGIN_IDENTITY=./);

  const accessToken = groupToken('shop');
  await ok('/jobgroup/save', { appname: 'shop', title: '商店', addressType: 0, accessToken });
  const executor = await startXxlJobExecutor(cluster, { app: 'shop' });
  const [group] = (await ok('/jobgroup/pageList', { appname: 'sho', start: 0, length: 10 })).data;
  assert.deepEqual([group.title, group.registryList], ['商店', [executor.id]]);
  await ok('/jobgroup/update', { ...group, title: 'Shop' });
  assert.equal((await ok('/jobgroup/loadById', { id: group.id })).content.title, 'Shop');

  const jobGroup = group.id;
  const script = { ...fields, jobGroup, glueType: 'GLUE_PYTHON', executorHandler: '' };
  const child = (await ok('/jobinfo/insert', script)).data;
  await ok('/jobcode/save', { id: child, glueSource: 'print(1)', glueRemark: 'first' });
  const id = (await ok('/jobinfo/add', { ...fields, jobGroup, childJobId: child })).content;
  const list = async () =>
    (await ok('/jobinfo/pageList', { jobGroup, jobDesc: '日报', offset: 0, pagesize: 1 })).data;
  const page = await list();
  assert.equal(page.total, 2);
  assert.deepEqual(page.data, [
    { ...page.data[0], ...fields, childJobId: child, triggerStatus: 0 },
  ]);

  // A job that is read and sent back keeps what XXL-JOB has no field for.
  const path = `/jobs/${id}`;
  const schedule = { cron: '0 0 2 * * ?', timezone: 'Europe/Paris', jitter: '5s' };
  await cluster.api.put(path, { ...(await cluster.api.get(path)), schedule });
  await ok('/jobinfo/update', { ...(await list()).data[0], author: 'Wu' });
  await ok('/jobinfo/start', { 'ids[]': id });
  const stored = await cluster.api.get(path);
  assert.deepEqual([stored.owner, stored.schedule, stored.paused], ['Wu', schedule, false]);
  await ok('/jobinfo/stop', { id });
  assert.equal((await list()).data[0].triggerStatus, 0);
  const times = await ok('/jobinfo/nextTriggerTime', { cron: '0 0 2 * * ?' });
  assert.match(times.content.join(), /^(\d{4}-\d\d-\d\d 02:00:00,?){5}$/);

  const multipart = new FormData();
  multipart.set('id', id);
  multipart.set('executorParam', 'once');
  await ok('/jobinfo/trigger', multipart);
  const start = await until('it starts', () => executor.starts[0]);
  assert.equal(start.executorParams, 'once');
  const log = await ok('/joblog/logDetailCat', { logId: start.logId, fromLineNum: 3 });
  assert.deepEqual(log.data, {
    fromLineNum: 3,
    toLineNum: 4,
    logContent: '三\nfour\n',
    end: false,
  });
  await executor.finish(start.jobId);
  await until('the stopped child follows', () => executor.starts[1]?.glueSource === 'print(1)');

  await ok('/jobinfo/trigger', { id });
  await ok('/joblog/logKill', { id: (await until('it starts', () => executor.starts[2])).logId });
  const filterTime = '2020-01-01 00:00:00 - 2100-01-01 00:00:00';
  const logs = await ok('/joblog/pageList', { jobGroup, jobId: id, logStatus: -1, filterTime });
  assert.deepEqual(
    logs.data.map((each) => each.handleCode),
    [500, 200],
  );

  for (const [form, cause] of [
    [{ scheduleConf: '0 0 25 * * ?' }, /cron/],
    [{ executorRouteStrategy: 'NEAREST' }, /executorRouteStrategy/],
    [{ executorTimeout: 'soon' }, /executorTimeout/],
    [{ childJobId: '999' }, /childJobId/],
    [{ jobGroup: 77 }, /no group 77/],
  ]) {
    assert.match((await call('/jobinfo/add', { ...fields, jobGroup, ...form })).msg, cause);
  }
  const elsewhere = await call('/jobinfo/trigger', { id, addressList: 'http://127.0.0.1:1/' });
  assert.equal(elsewhere.code, 500);

  await ok('/jobinfo/remove', { id });
  assert.equal((await cluster.api.get(`/jobs/${child}`)).paused, true);
  await ok('/jobinfo/delete', { 'ids[]': child });
  await ok('/jobgroup/delete', { 'ids[]': jobGroup });
  await ok('/logout');
  assert.equal((await call('/jobgroup/pageList')).code, 500);
});

test('the job API of 3.5 takes an API token, and not an executor token', async (t) => {
  const cluster = await startCluster(t);
  const executor = await startXxlJobExecutor(cluster);
  const call = (path, body, token = adminToken) =>
    callAdmin(cluster.scheduler.url + path, body, { 'xxl-job-access-token': token });
  const jobGroup = (await call('/jobgroup/pageList', {})).data[0].id;
  const { jobDesc: name, ...settings } = fields;
  const job = { ...settings, name, jobGroup, scheduleType: 'FIX_RATE', scheduleConf: '3600' };
  for (const token of ['', groupToken('main')]) {
    assert.match((await call('/api/addJob', job, token)).msg, /API tokens/);
  }

  const id = Number((await call('/api/addJob', job)).data);
  await call('/api/updateJob', { ...job, id, name: 'renamed', executorHandler: 'ok' });
  await call('/api/startJob', { id });
  const stored = await cluster.api.get(`/jobs/${id}`);
  assert.deepEqual(
    [stored.name, stored.schedule, stored.paused],
    ['renamed', { every: '1h' }, false],
  );
  await call('/api/stopJob', { id });
  await call('/api/triggerJob', { id, executorParam: 'p', addressList: executor.id });
  await until('it runs', () => executor.starts[0]?.executorParams === 'p');
  await call('/api/removeJob', { id });
  assert.deepEqual(await cluster.api.list('/jobs'), []);
});

test("management calls have only the caller's rights", async (t) => {
  const cluster = await startCluster(t);
  await cluster.createGroup('other');
  const own = await cluster.createJob('own');
  const foreign = await cluster.createJob('foreign', { group: 'other' });
  const operator = await signIn(cluster, 'operator', { main: 'operator' }, '/auth/doLogin');
  const viewer = await signIn(cluster, 'viewer', { '*': 'viewer' });
  assert.match(operator.cookie, /^xxl_job_login_token=./);

  for (const action of ['update', 'stop', 'trigger', 'remove']) {
    assert.equal((await operator.call(`/jobinfo/${action}`, { id: foreign.id })).code, 500);
    assert.equal((await viewer.call(`/jobinfo/${action}`, { id: own.id })).code, 500);
  }
  assert.equal((await operator.call('/jobgroup/save', { appname: 'mine' })).code, 500);
  assert.equal((await operator.ok('/jobinfo/pageList')).recordsTotal, 1);
  const beside = { cookie: `old_xxl_job_login_token=stale; ${operator.cookie}` };
  assert.equal((await operator.call('/jobinfo/pageList', {}, beside)).recordsTotal, 1);
  const fromPage = { 'sec-fetch-site': 'same-site' };
  assert.equal((await operator.call('/jobinfo/remove', { id: own.id }, fromPage)).code, 500);
  assert.deepEqual(await cluster.api.list('/jobs'), [own, foreign]);
  await operator.ok('/jobinfo/stop', { id: own.id });
});
