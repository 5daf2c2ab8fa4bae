// Translations are looked up by code, so each code has one definition, and with it one English.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root } from '../support/cluster.js';

const sourcesIn = (folder) =>
  readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? sourcesIn(path) : /\.[ch]pp$/.test(path) ? [path] : [];
  });

/** Each `Phrase("code", …)`, and each `{"code", "English words", …}`. */
const phrases = ['common', 'scheduler']
  .flatMap((folder) => sourcesIn(join(root, folder)))
  .flatMap((file) => {
    const source = readFileSync(file, 'utf8').replaceAll(/^\s*\/\/.*/gm, '');
    const definition = /(?:\bPhrase(?: \w+)?\(|\{(?=[^,]*,\s*"(?:[A-Z]|[^"]* )))\s*"([a-z]\w*)",/g;
    return [...source.matchAll(definition)].map(([, code]) => ({ code, file }));
  });

test('no code is defined twice', () => {
  assert.ok(phrases.some(({ code }) => code === 'job_not_found'));
  assert.ok(phrases.some(({ code }) => code === 'skipped_overlap'));
  const repeated = phrases.filter((one) =>
    phrases.some((other) => other !== one && other.code === one.code),
  );
  assert.deepEqual(repeated, []);
});
