// A private PostgreSQL on loopback, and several schedulers that share it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Cluster, freePort, root, startCluster, until } from './cluster.js';

export const databaseUrl = (port, name = 'postgres') =>
  `postgresql://rota:database-password@127.0.0.1:${port}/${name}`;

export class Postgres {
  folder = mkdtempSync(join(tmpdir(), 'rota-postgres-'));

  /** `options` are the server's, such as `['-c', 'shared_buffers=1GB']`. */
  static async start(options = [], env = {}) {
    const server = new Postgres();
    server.port = await freePort();
    server.url = databaseUrl(server.port);
    const args = [server.folder, server.port, ...options];
    server.script = spawn(join(root, 'tests/support/postgres.sh'), args, {
      stdio: ['pipe', 'pipe', 'inherit'],
      env: { ...process.env, ...env },
    });
    server.exited = once(server.script, 'exit');
    await server.#started();
    return server;
  }

  startStandby() {
    return Postgres.start([], { PRIMARY_PORT: this.port });
  }

  /** Changes a setting of the running server. */
  async set(name, value) {
    await this.sql(`ALTER SYSTEM SET ${name} = '${value}'`);
    await this.sql('SELECT pg_reload_conf()');
    await until(`${name} is set`, async () => (await this.sql(`SHOW ${name}`)) === value);
  }

  async #started() {
    const ended = this.exited.then(() => Promise.reject(new Error('PostgreSQL did not start')));
    await Promise.race([once(this.script.stdout, 'data'), ended]);
  }

  /** Ends it without warning, and waits until it has recovered. */
  restart() {
    this.script.stdin.write('\n');
    return this.#started();
  }

  async sql(statement) {
    const psql = spawn('psql', ['-XqAt', '-c', statement, this.url], { stdio: 'pipe' });
    let output = '';
    for (const stream of [psql.stdout, psql.stderr]) stream.on('data', (text) => (output += text));
    const [code] = await once(psql, 'close');
    if (code !== 0) throw new Error(`${statement}: ${output}`);
    return output.trim();
  }

  async stop() {
    this.script.stdin.end();
    await this.exited;
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** For each database, a startCluster with one scheduler on it. */
export const clusterStarters = {
  SQLite: startCluster,
  async PostgreSQL(test, executorIds, { args = [] } = {}) {
    const postgres = await Postgres.start();
    const starting = startCluster(test, executorIds, {
      args: ['--database', postgres.url, ...args],
    });
    test.after(() => postgres.stop());
    return starting;
  },
};

/** Stands between one scheduler and the database, so that a test can break the way. */
export class Link {
  sockets = new Set();
  silent = false;
  refusing = false;

  static async to(port) {
    const link = new Link();
    // Where new connections go.
    link.target = port;
    link.server = createServer({ noDelay: true }, (near) => link.#join(near, link.target));
    await once(link.server.listen(await freePort(), '127.0.0.1'), 'listening');
    link.port = link.server.address().port;
    return link;
  }

  #join(near, port) {
    if (this.refusing) return near.destroy();
    const far = connect({ port, host: '127.0.0.1', noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      this.sockets.add(from);
      from.on('data', (data) => this.#carry(data, to, from === near));
      from.on('error', () => {});
      from.on('close', () => {
        this.sockets.delete(from);
        if (!this.silent) to.end();
      });
    }
  }

  #carry(data, to, towardsServer) {
    if (this.silent) return;
    // Reads end in a COMMIT too, but only the connection that writes has seen an UPDATE.
    if (!towardsServer && data.includes('UPDATE 1\0')) to.writing = true;
    if (!towardsServer && to.writing && data.includes('COMMIT\0') && this.answerLost) {
      this.answerLost();
      this.answerLost = undefined;
      return to.destroy();
    }
    to.write(data);
  }

  /** Lets a commit reach the database, and closes its connection in place of the answer. */
  loseCommitAnswer() {
    return new Promise((lost) => (this.answerLost = lost));
  }

  /** Closes every connection, and lets new ones through. */
  cut() {
    this.silent = this.refusing = false;
    for (const socket of this.sockets) socket.destroy();
  }

  /** Until cut(), refuses every connection. */
  refuse() {
    this.cut();
    this.refusing = true;
  }

  close() {
    this.cut();
    this.server.close();
  }
}

/** Schedulers that each reach one database through their own `link`. */
export class PostgresCluster extends Cluster {
  schedulers = [];
  links = [];

  /** It has the group "main", and executors that know every scheduler. */
  static async start(test, schedulerCount, executorIds = []) {
    const cluster = new PostgresCluster(test);
    cluster.postgres = await Postgres.start();
    cluster.schedulers = await Promise.all(
      Array.from({ length: schedulerCount }, (_, i) => cluster.#addScheduler(i)),
    );
    await cluster.createGroup();
    const url = cluster.schedulers.map((each) => each.url).join(',');
    await Promise.all(executorIds.map((id) => cluster.startExecutor(id, { url })));
    return cluster;
  }

  async #addScheduler(index) {
    const link = await Link.to(this.postgres.port);
    this.links.push(link);
    const args = ['--database', databaseUrl(link.port)];
    const scheduler = await this.startScheduler({ args, data: this.path(`scheduler-${index}`) });
    return Object.assign(scheduler, { link });
  }

  /** Waits until a scheduler, other than `former`, says that it leads. */
  leader(former) {
    return until('a scheduler leads', async () => {
      for (const each of this.schedulers.filter((one) => one !== former && one.running)) {
        const metrics = await fetch(`${each.url}/metrics`, {
          headers: { authorization: `Bearer ${each.api.token}` },
        }).then(
          (response) => response.text(),
          () => '',
        );
        if (/^rota_leader 1$/m.test(metrics)) return each;
      }
    });
  }

  async follower() {
    const leader = await this.leader();
    return this.schedulers.find((each) => each !== leader);
  }

  async close() {
    try {
      await super.close();
    } finally {
      for (const link of this.links) link.close();
      await this.postgres?.stop();
    }
  }
}
