// Bundles the dashboard: `node build.js [FOLDER]` writes index.html, assets named by their
// content, and a NAME.gz twin of each that compresses.
import { build } from 'esbuild';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';

const root = path.dirname(fileURLToPath(import.meta.url));
const folder = path.resolve(process.argv[2] ?? path.join(root, 'dist'));
const assets = path.join(folder, 'assets');

const { outputFiles, metafile } = await build({
  absWorkingDir: root,
  entryPoints: ['src/main.tsx', 'src/styles/style.css'],
  entryNames: '[name]-[hash]',
  chunkNames: '[name]-[hash]',
  loader: { '.svg': 'file', '.woff2': 'file' },
  outdir: assets,
  bundle: true,
  splitting: true,
  minify: true,
  charset: 'utf8',
  format: 'esm',
  target: 'es2022',
  metafile: true,
  write: false,
});

/** The address of a source's output, relative so that it works under a proxy's sub-path. */
function address(source) {
  const [output] = Object.entries(metafile.outputs).find(
    ([name, { entryPoint, inputs }]) =>
      entryPoint === source || (name.endsWith('.svg') && source in inputs),
  );
  return `assets/${path.basename(output)}`;
}

async function write(file, contents) {
  if (!file.endsWith('.woff2')) await writeFile(`${file}.gz`, gzipSync(contents, { level: 9 }));
  await writeFile(file, contents);
}

/** The licences of the packages that went into the bundle, which ask to travel with it. */
async function licences() {
  const inputs = Object.keys(metafile.inputs);
  const names = inputs.flatMap(
    (input) => /^node_modules\/((@[^/]+\/)?[^/]+)/.exec(input)?.[1] ?? [],
  );
  const read = (name) => readFile(path.join(root, 'node_modules', name, 'LICENSE'), 'utf8');
  const texts = [...new Set(names)].sort().map(async (name) => `${name}\n\n${await read(name)}`);
  return (await Promise.all(texts)).join('\n\n');
}

await rm(assets, { recursive: true, force: true });
await mkdir(assets, { recursive: true });
await Promise.all(outputFiles.map((file) => write(file.path, file.contents)));
await write(path.join(folder, 'licences.txt'), await licences());
const page = await readFile(path.join(root, 'src/index.html'), 'utf8');
await write(
  path.join(folder, 'index.html'),
  page.replace(/\{\{(.+?)\}\}/g, (_, source) => address(`src/${source}`)),
);
