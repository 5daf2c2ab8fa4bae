// A private MariaDB, and XXL-JOB's tables in it as each version lays them out.
import { execFile } from 'node:child_process';
import { userInfo } from 'node:os';
import { promisify } from 'node:util';
import { Process, freePort, until } from './cluster.js';

const run = promisify(execFile);
const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin` };
export const readerPassword = 'p@ss/word#1';

export async function startMariaDb(cluster) {
  const port = await freePort();
  const socket = `--socket=${cluster.path('mariadb.sock')}`;
  const settings = [
    '--no-defaults',
    `--datadir=${cluster.path('mariadb')}`,
    `--user=${userInfo().username}`,
    '--innodb-log-file-size=4M',
    '--innodb-buffer-pool-size=16M',
  ];
  const noPassword = ['--auth-root-authentication-method=normal', '--skip-test-db'];
  await run('mariadb-install-db', [...settings, ...noPassword], { env });
  const listen = [socket, '--bind-address=127.0.0.1', `--port=${port}`, '--skip-name-resolve'];
  cluster.own(new Process('mariadbd', [...settings, ...listen], { PATH: env.PATH }));
  const client = ['--no-defaults', socket, '--user=root', '--default-character-set=utf8mb4'];
  const sql = (statements) => run('mariadb', [...client, '--execute', statements]);
  await until('MariaDB is ready', () => sql('SELECT 1').catch(() => false), 60_000);
  await sql(`CREATE USER reader@'%' IDENTIFIED BY '${readerPassword}';
             GRANT SELECT ON *.* TO reader@'%'`);
  return { sql, url: (database) => `mysql://reader@127.0.0.1:${port}/${database}` };
}

const literal = (value) =>
  value === null
    ? 'NULL'
    : `CONVERT(X'${Buffer.from(String(value)).toString('hex')}' USING utf8mb4)`;

export const insert = (table, row) =>
  `INSERT INTO ${table} (${Object.keys(row)}) VALUES (${Object.values(row).map(literal)});`;

/** Statements that create a database of version 2.2, 2.5 or 3.5. Rows use the columns of 2.5. */
export function xxlJobDatabase(database, version, groups, jobs) {
  const [title, description] = version === 3.5 ? ['name', 'name'] : ['title', 'job_desc'];
  const schedule =
    version === 2.2
      ? 'job_cron TEXT'
      : "schedule_type CHAR(9) DEFAULT 'CRON', schedule_conf TEXT, misfire_strategy TEXT";
  const renamed = { title, job_desc: description };
  if (version === 2.2) renamed.schedule_conf = 'job_cron';
  const rows = (table, list) =>
    list.map((row) => {
      const cells = Object.entries(row).map(([column, value]) => [
        renamed[column] ?? column,
        value,
      ]);
      return insert(table, Object.fromEntries(cells));
    });
  return [
    `CREATE DATABASE ${database} CHARACTER SET utf8mb4; USE ${database};
     CREATE TABLE xxl_job_group (id INT PRIMARY KEY, app_name TEXT, ${title} TEXT,
       address_type TINYINT DEFAULT 0, address_list TEXT
       ${version === 3.5 ? ', access_token TEXT' : ''});
     CREATE TABLE xxl_job_info (id INT PRIMARY KEY, job_group INT DEFAULT 1, ${description} TEXT,
       add_time DATETIME DEFAULT '2023-05-06 07:08:09', author TEXT, alarm_email TEXT, ${schedule},
       executor_route_strategy CHAR(50) DEFAULT 'FIRST', executor_block_strategy TEXT,
       executor_handler CHAR(50) DEFAULT 'ok', executor_param TEXT, executor_timeout INT DEFAULT 0,
       executor_fail_retry_count INT DEFAULT 0, glue_type CHAR(50) DEFAULT 'BEAN',
       glue_source MEDIUMTEXT, glue_updatetime DATETIME, child_jobid TEXT,
       trigger_status TINYINT DEFAULT 0);
     CREATE TABLE xxl_job_log (id BIGINT PRIMARY KEY AUTO_INCREMENT);`,
    ...rows('xxl_job_group', groups),
    ...rows('xxl_job_info', jobs),
  ].join('\n');
}
