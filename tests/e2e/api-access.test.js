// Calls every operation of the description as every kind of caller.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { groupToken, until } from '../support/cluster.js';
import { startCheckedCluster } from '../support/openapi.js';
import { alertFor } from '../support/receivers.js';

/** What is acted on belongs to the group "main". */
const grants = {
  noRoles: {},
  otherAdministrator: { other: 'administrator' },
  viewer: { main: 'viewer', other: 'administrator' },
  operator: { main: 'operator' },
  administrator: { main: 'administrator' },
  viewerOfAll: { '*': 'viewer' },
  operatorOfAll: { '*': 'operator' },
  root: { '*': 'administrator' },
};

// Who is let in.
const root = ['root'];
const administrators = [...root, 'administrator'];
const operators = [...administrators, 'operator', 'operatorOfAll'];
const viewers = [...operators, 'viewer', 'viewerOfAll'];
const signedIn = Object.keys(grants);
const anyone = [...signedIn, 'nobody', 'groupToken'];
// These also answer callers whose rights lie elsewhere, but show them nothing of "main".
const list = (insiders) => ({ insiders, outsiders: ['otherAdministrator', 'viewer'] });

/** For each operation: who may call it, and the path's variables, the body and the query. */
async function accessTable(cluster) {
  const { api } = cluster;
  let count = 0;
  const fresh = () => `n${++count}`;
  const password = 'long enough';
  const definition = () => ({ name: fresh(), group: 'main', task: { handler: 'noop' } });
  const job = async (fields) => (await cluster.createJob(fresh(), fields)).id;
  const created = async (path, fields) => (await api.post(path, { name: fresh(), ...fields })).name;
  const run = async (fields) => (await api.post(`/jobs/${await job(fields)}/trigger`)).id;
  const stuck = { executor_labels: { id: 'absent' } };
  const flow = async () => {
    const first = await job();
    await job({ after: [first], ...stuck });
    return (await api.runIn((await api.post(`/jobs/${first}/trigger`)).id)).flow;
  };
  const cancelledFlow = async () => (await api.post(`/flows/${await flow()}/cancel`)).id;
  const asExecutor = api.as(groupToken('main'));
  const beat = (id, fields) =>
    asExecutor.post('/executor/heartbeat', { group: 'main', id, incarnation: id, ...fields });
  const offline = async () => {
    const id = fresh();
    await beat(id, { beat: 1 });
    await beat(id, { beat: 2, presence: 'leaving' });
    return id;
  };
  // It outlives SIGTERM, so once it is cancelled it is held until its executor kills it.
  const held = async () => {
    const id = await run({ task: { command: 'trap "" TERM; echo ready; sleep 20' } });
    await until('it ignores SIGTERM', () => api.get(`/runs/${id}/log`));
    return (await api.post(`/runs/${id}/cancel`)).id;
  };

  const id = await job({ schedule: { cron: '@yearly' } });
  const finished = (await api.runIn(await run())).id;
  const main = { name: 'main' };
  const executor = { group: 'main', id: 'a' };
  const mail = { kind: 'email', to: ['ops@example.com'] };
  const channel = await created('/channels', mail);
  const user = await created('/users', { password, roles: {} });
  await api.runIn(await run({ task: { command: 'false' }, alerts: { channels: [channel] } }));
  const someFlow = await flow();
  const pool = { groups: ['main'], slots: 1 };
  const somePool = await created('/pools', pool);
  const past = { from: '2020-01-01T00:00:00Z', to: '2020-01-02T00:00:00Z' };
  const stuckBackfill = async () => {
    const daily = await job({ schedule: { cron: '@daily' }, ...stuck });
    return (await api.post(`/jobs/${daily}/backfill`, past)).id;
  };
  const cancelledBackfill = async () =>
    (await api.post(`/backfills/${await stuckBackfill()}/cancel`)).id;
  const backfill = await stuckBackfill();
  const calendar = await created('/calendars');
  const calendarReaders = [...viewers, 'otherAdministrator'];
  const channelReaders = [...operators, 'viewer', 'otherAdministrator'];

  return {
    getOpenApi: [anyone],
    signIn: [anyone, () => ({ body: { token: api.token } })],
    getSession: [signedIn],
    signOut: [signedIn],
    // These callers are tokens, which have no password.
    changePassword: [[], () => ({ body: { current_password: password, password } })],
    getCluster: [signedIn],
    previewSchedule: [signedIn, () => ({ body: { schedule: { every: '1s' } } })],
    previewRing: [signedIn, () => ({ body: { members: ['a'], keys: ['k'] } })],
    heartbeat: [
      ['groupToken'],
      () => ({ body: { ...executor, id: 'z', incarnation: 'z', presence: 'leaving' } }),
    ],
    report: [['groupToken'], () => ({ body: executor })],

    listGroups: [list(viewers)],
    createGroup: [root, () => ({ body: { name: fresh() } })],
    getGroup: [viewers, () => main],
    replaceGroup: [administrators, () => ({ ...main, body: main })],
    deleteGroup: [root, async () => ({ name: await created('/groups') })],
    rotateGroupToken: [administrators, () => ({ ...main, body: { token: groupToken('main') } })],
    listAssignments: [viewers, () => main],
    getRing: [viewers, () => main],
    listMembershipChanges: [viewers, () => main],
    getDistribution: [viewers, () => main],

    listExecutors: [list(viewers)],
    drainExecutor: [operators, () => ({ body: executor })],
    undrainExecutor: [operators, () => ({ body: executor })],
    forgetExecutor: [operators, async () => ({ body: { group: 'main', id: await offline() } })],

    listJobs: [list(viewers)],
    countJobs: [list(viewers)],
    createJob: [operators, () => ({ body: definition() })],
    applyJobs: [operators, () => ({ body: { jobs: [definition()] } })],
    bulkJobs: [operators, () => ({ body: { action: 'trigger', ids: [id] } })],
    getJob: [viewers, () => ({ id })],
    replaceJob: [operators, async () => ({ id: await job(), body: definition() })],
    deleteJob: [operators, async () => ({ id: await job() })],
    triggerJob: [operators, () => ({ id })],
    backfillJob: [operators, () => ({ id, body: past })],
    pauseJob: [operators, () => ({ id })],
    resumeJob: [operators, () => ({ id })],
    listRevisions: [viewers, () => ({ id })],
    getRevision: [viewers, () => ({ id, revision: 1 })],
    restoreRevision: [operators, () => ({ id, revision: 1 })],

    listRuns: [list(viewers)],
    getRun: [viewers, () => ({ id: finished })],
    getRunLog: [viewers, () => ({ id: finished })],
    bulkRuns: [operators, () => ({ body: { action: 'retry', ids: [finished] } })],
    cancelRun: [operators, async () => ({ id: await run(stuck) })],
    retryRun: [operators, () => ({ id: finished })],
    releaseRun: [operators, async () => ({ id: await held() })],

    triggerJobs: [operators, () => ({ body: { triggers: [{ job: id }] } })],
    cancelTriggers: [operators, () => ({ body: { triggers: [{ job: id, key: 'k' }] } })],
    listBacklogs: [list(viewers)],
    getBacklog: [viewers, () => ({ id })],
    cancelBacklog: [operators, () => ({ id })],
    rerunFires: [operators, () => ({ body: { job: id } })],

    listPools: [list(viewers)],
    // To those with rights elsewhere it does not exist.
    getPool: [viewers, () => ({ name: somePool, unknownTo: ['otherAdministrator'] })],
    createPool: [root, () => ({ body: { name: fresh(), ...pool } })],
    replacePool: [root, () => ({ name: somePool, body: { name: somePool, ...pool } })],
    deletePool: [root, async () => ({ name: await created('/pools', pool) })],

    listFlows: [list(viewers)],
    getFlow: [viewers, () => ({ id: someFlow })],
    cancelFlow: [operators, async () => ({ id: await flow() })],
    rerunFlow: [operators, async () => ({ id: await cancelledFlow() })],

    listStepFailures: [viewers, () => ({ id: someFlow, position: 0 })],
    getStepOutput: [viewers, () => ({ id: someFlow, position: 0 })],

    listBackfills: [list(viewers)],
    getBackfill: [viewers, () => ({ id: backfill })],
    listBackfillDates: [viewers, () => ({ id: backfill })],
    cancelBackfill: [operators, async () => ({ id: await stuckBackfill() })],
    rerunBackfill: [operators, async () => ({ id: await cancelledBackfill() })],

    listCalendars: [calendarReaders],
    getCalendar: [calendarReaders, () => ({ name: calendar })],
    importCalendar: [signedIn, () => ({ body: { text: '2027-01-01' } })],
    createCalendar: [root, () => ({ body: { name: fresh() } })],
    replaceCalendar: [root, () => ({ name: calendar, body: { name: calendar } })],
    deleteCalendar: [root, async () => ({ name: await created('/calendars') })],

    startMaintenance: [operators, () => ({ ...main, body: {} })],
    endMaintenance: [operators, () => main],

    getOverview: [list(viewers)],
    getSeries: [list(viewers)],
    raiseRunIds: [root, () => ({ body: { floor: 1 } })],
    listAudit: [list(administrators)],

    listUsers: [root],
    createUser: [root, () => ({ body: { name: fresh(), password, roles: {} } })],
    getUser: [root, () => ({ name: user })],
    updateUser: [root, () => ({ name: user, body: { roles: {} } })],
    deleteUser: [root, () => ({ name: user })],
    listTokens: [root],
    createToken: [root, () => ({ body: { name: fresh(), roles: {} } })],
    revokeToken: [root, async () => ({ name: await created('/tokens', { roles: {} }) })],

    listXxlJobRefusals: [root],
    numberXxlJobGroups: [root, () => ({ body: { items: [{ id: 1, ...main, timezone: 'UTC' }] } })],
    listXxlJobGroups: [list(viewers)],

    listAlerts: [list(viewers)],
    resendAlert: [operators, async () => ({ id: (await alertFor(api, channel, 'failed')).id })],
    listChannels: [channelReaders],
    getChannel: [channelReaders, () => ({ name: channel })],
    createChannel: [root, () => ({ body: { name: fresh(), ...mail } })],
    replaceChannel: [root, () => ({ name: channel, body: { name: channel, ...mail } })],
    testChannel: [root, () => ({ name: channel })],
    deleteChannel: [root, async () => ({ name: await created('/channels', mail) })],
  };
}

/** A bulk call succeeds as a whole, and reports a refusal for each item. */
function statusOf({ status, body }) {
  return body.items?.some((item) => /needs the role/.test(item.error)) ? 403 : status;
}

/** The name of the group, or a count of something in it. */
const showsMain = (body) =>
  /"main"|"(total|succeeded|online|pending)":[1-9]/.test(JSON.stringify(body));

test('access', async (t) => {
  const cluster = await startCheckedCluster(t, ['a']);
  const { api } = cluster;
  await cluster.createGroup('other');
  const callers = { nobody: api.as(null), groupToken: api.as(groupToken('main')) };
  for (const [name, roles] of Object.entries(grants)) {
    callers[name] = await api.withRoles(name, roles);
  }
  const table = await accessTable(cluster);

  await t.test('the table has every operation', () => {
    const operations = api.description.operations.map((each) => each.operationId);
    assert.deepEqual(Object.keys(table).sort(), operations.sort());
  });

  for (const [operationId, [who, prepare = () => ({})]] of Object.entries(table)) {
    await t.test(operationId, async () => {
      const operation = api.description.operations.find((each) => each.operationId === operationId);
      const { insiders = who, outsiders = [] } = who;
      let input;
      for (const [name, caller] of Object.entries(callers)) {
        // What a refused call was aimed at is still there for the next caller.
        input ??= await prepare();
        const path = operation.path.replace(/{(\w+)}/g, (_, variable) => input[variable]);
        const response = await caller.call(operation.method, path, input.body);
        const said = `${name}: ${response.status} ${JSON.stringify(response.body).slice(0, 300)}`;
        if (insiders.includes(name)) {
          assert.ok(statusOf(response) < 300, said);
          assert.ok(!who.outsiders || showsMain(response.body), said);
          input = undefined;
        } else if (outsiders.includes(name)) {
          assert.ok(response.status === 200 && !showsMain(response.body), said);
          if (!operationId.endsWith('Groups'))
            await caller.refused(403, 'GET', `${path}?group=main`);
        } else if (input.unknownTo?.includes(name)) {
          assert.equal(response.status, 404, said);
        } else {
          const isKnown = name in grants && operation['x-role'] !== 'executor';
          assert.equal(statusOf(response), isKnown ? 403 : 401, said);
        }
      }
    });
  }

  await t.test('a link between two groups needs rights in both', async () => {
    const { operator, otherAdministrator: other, viewer } = callers;
    const both = await api.withRoles('both', { main: 'operator', other: 'operator' });
    const upstream = await cluster.createJob('upstream');
    const job = { name: 'downstream', group: 'other', task: { handler: 'noop' } };
    const own = await other.post('/jobs', { ...job, name: 'own' });
    for (const entry of [
      upstream.id,
      { job: 'upstream', group: 'main' },
      { job: upstream.id, group: 'other' },
    ]) {
      const linked = { ...job, after: [entry] };
      await viewer.refused(403, 'POST', '/jobs', linked);
      await viewer.refused(403, 'PUT', `/jobs/${own.id}`, linked);
      await viewer.refused(403, 'POST', '/jobs/apply', { jobs: [linked] });
    }
    await other.refused(403, 'PUT', `/jobs/${own.id}`, { ...own, group: 'main' });
    await other.refused(403, 'PUT', `/jobs/${upstream.id}`, { ...upstream, group: 'other' });

    const downstream = await both.post('/jobs', { ...job, after: [upstream.id] });
    await other.put(`/jobs/${downstream.id}`, { ...downstream, timeout: '1m' });
    const { id } = await operator.post(`/jobs/${upstream.id}/trigger`);
    const path = `/flows/${(await api.runIn(id)).flow}`;
    const shown = async (caller) => (await caller.get(path)).steps.map((step) => step.job_name);
    assert.deepEqual(
      [await shown(operator), await shown(other)],
      [
        ['upstream', ''],
        ['', 'downstream'],
      ],
    );
    assert.ok(!showsMain(await other.get(path)));
    await operator.refused(403, 'POST', `${path}/cancel`);
  });

  await t.test('apply needs the rights for each thing that it would change', async () => {
    const { operator, administrator } = callers;
    const refused = (caller, body) => caller.refused(403, 'POST', '/jobs/apply', body);
    await operator.post('/jobs/apply', { groups: [{ name: 'main' }] });
    await refused(operator, { groups: [{ name: 'main', description: 'changed' }] });
    await refused(operator, { groups: [{ name: 'main', token: groupToken('main') }] });
    await refused(operator, { jobs: [], prune: ['other'], dry_run: true });
    await refused(administrator, { groups: [{ name: 'other' }] });
    await refused(administrator, { groups: [{ name: 'new' }] });
  });
});
