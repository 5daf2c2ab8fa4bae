// The check of the layers that `./dev lint` makes.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { execute } from '../support/cli.js';
import { Cluster, root } from '../support/cluster.js';

function check(t, file, header) {
  const tree = new Cluster(t);
  cpSync(join(root, 'scheduler/CMakeLists.txt'), tree.path('scheduler/CMakeLists.txt'));
  mkdirSync(dirname(tree.path(file)), { recursive: true });
  writeFileSync(tree.path(file), `#pragma once\n#include ${header}\n`);
  const script = join(root, 'tests/checks/layers.js');
  return execute(process.execPath, [script, file], { cwd: tree.folder });
}

for (const [file, header, message] of [
  ['scheduler/store/a.hpp', '"scheduler/runtime/engine.hpp"', /store may not include/],
  ['scheduler/api/routes/a.hpp', '"../../xxl_job/link.hpp"', /api may not include/],
  ['scheduler/cli/a.hpp', '<rota/executor.hpp>', /cli may not include/],
  ['executor/a.hpp', '"scheduler/core/run.hpp"', /executor may not include/],
  ['common/a.hpp', '"executor/run.hpp"', /common may not include/],
  ['scheduler/core/live/a.hpp', '"common/http/client.hpp"', /no I\/O/],
  ['scheduler/core/a.hpp', '<boost/asio/io_context.hpp>', /no I\/O/],
  ['scheduler/core/a.hpp', '<fstream>', /no I\/O/],
  ['scheduler/new/a.hpp', '<string>', /has no library/],
]) {
  test(`${file} may not include ${header}`, async (t) => {
    const { code, stderr } = await check(t, file, header);
    assert.ok(stderr.startsWith(`${file}:2: `), stderr);
    assert.match(stderr, message);
    assert.equal(code, 1);
  });
}

test('a layer may include those below it', async (t) => {
  assert.equal((await check(t, 'scheduler/api/a.hpp', '"scheduler/core/run.hpp"')).code, 0);
});
