// An installation as the release left it: its database, its executor's folder, and what its API
// said of them. write-fixture.js made the files in fixture/.
import { cpSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { succeed } from '../support/cli.js';

export const fixturePath = (name) => fileURLToPath(new URL(`fixture/${name}`, import.meta.url));

/** Stands for the server of every URL in the fixture. */
export const placeholderUrl = 'http://outside.invalid';

export const secrets = {
  password: 'password-of-kim',
  variable: 'secret-variable-密',
  header: 'Bearer secret-header',
  channel: 'secret-of-the-channel',
  formerGroupToken: 'former-token-of-main',
};

const hourMs = 3_600_000;

/**
 * Moves every time in a text by whole hours, so that the fixture is always one to two hours old.
 * Keys, sessions and history then never expire, and hourly schedules and counters stay aligned.
 */
function rejuvenate(text, writtenAt, now) {
  const shift = (Math.floor((now - writtenAt) / hourMs) - 1) * hourMs;
  const shiftHour = (hour) => new Date(Date.parse(`${hour}:00Z`) + shift).toISOString();
  return text
    .replace(/\b\d{13}\b/g, (millis) => Number(millis) + shift)
    .replace(/\b\d{4}-\d\d-\d\dT\d\d/g, (hour) => shiftHour(hour).slice(0, hour.length));
}

export class Fixture {
  #now = Date.now();
  #writtenAt = JSON.parse(readFileSync(fixturePath('facts.json'), 'utf8')).writtenAt;

  /** Channels, HTTP tasks and XXL-JOB executors will be called at `outsideUrl`. */
  constructor(outsideUrl) {
    this.outsideUrl = outsideUrl;
    /** The ids and the generated credentials that a test needs. */
    this.facts = JSON.parse(this.#read('facts.json'));
    /** The body of the release's answer for each path. */
    this.answers = JSON.parse(this.#read('answers.json'));
  }

  #read(name) {
    const text = readFileSync(fixturePath(name), 'utf8');
    return rejuvenate(text, this.#writtenAt, this.#now).replaceAll(placeholderUrl, this.outsideUrl);
  }

  async loadSqlite(data) {
    mkdirSync(data, { mode: 0o700 });
    await succeed('sqlite3', ['-bail', join(data, 'rota.db')], { input: this.#read('sqlite.sql') });
  }

  async loadPostgres(url) {
    const flags = ['-Xq', '--single-transaction', '--set=ON_ERROR_STOP=1', '--file=-'];
    await succeed('psql', [...flags, url], { input: this.#read('postgres.sql') });
  }

  loadExecutorData(data) {
    cpSync(fixturePath('executor'), data, { recursive: true });
    const results = 'outbox/results.jsonl';
    writeFileSync(join(data, results), this.#read(`executor/${results}`));
    // The lock names its own inode, by which an executor tells its folder from a copy.
    const lock = join(data, 'executor.lock');
    writeFileSync(lock, readFileSync(lock, 'utf8').replace(/ \d+ /, ` ${statSync(lock).ino} `));
  }
}
