// Refuses includes that go up the layers. Its arguments are paths from the repository's root.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** Each folder of the scheduler may use those whose libraries are declared before its own. */
const schedulerLayers = [
  ...readFileSync('scheduler/CMakeLists.txt', 'utf8').matchAll(/^rota_library\(\s*\w+\s+(\w+)/gm),
].map(([, folder]) => `scheduler/${folder}`);

const mayUse = new Map([
  ['common', ['common']],
  ['executor', ['common', 'executor']],
  ...schedulerLayers.map((layer, i) => [layer, ['common', ...schedulerLayers.slice(0, i + 1)]]),
]);

const layerOf = (path) => path.match(/^(common|executor|tests|scheduler\/\w+)\//)?.[1];

const commonWithIo = /^common\/(http\/|(flags|log|text_file|yaml)\.hpp)/;
const standardWithIo = /^(cstdio|csignal|filesystem|fstream|future|iostream|syncstream|thread)$/;
const librariesWithoutIo =
  /^(boost\/(container|container_hash|intrusive)\/|cctz\/|fmt\/(chrono|core|format|ranges)\.h|openssl\/evp\.h|xxhash\.h)/;

function mayDoIo(header) {
  if (layerOf(header)) return commonWithIo.test(header);
  return /^\w+$/.test(header) ? standardWithIo.test(header) : !librariesWithoutIo.test(header);
}

function faultOf(layer, header) {
  if (!mayUse.has(layer)) return `${layer} has no library in scheduler/CMakeLists.txt`;
  const target = header.startsWith('rota/') ? 'executor' : layerOf(header);
  if (target && !mayUse.get(layer).includes(target)) return `${layer} may not include ${header}`;
  if (layer === 'scheduler/core' && mayDoIo(header)) {
    return `the core does no I/O, so it may not include ${header}`;
  }
}

for (const file of process.argv.slice(2)) {
  const layer = layerOf(file);
  if (!layer || layer === 'tests') continue;
  for (const [index, line] of readFileSync(file, 'utf8').split('\n').entries()) {
    const name = line.match(/^\s*#\s*include\s*["<](.+?)[">]/)?.[1];
    const fault = name && faultOf(layer, join(name.startsWith('.') ? dirname(file) : '', name));
    if (!fault) continue;
    console.error(`${file}:${index + 1}: ${fault}`);
    process.exitCode = 1;
  }
}
