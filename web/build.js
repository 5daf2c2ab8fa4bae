// Bundles the dashboard: `node build.js [FOLDER]` writes index.html, assets named by their
// content, and a NAME.gz twin of each.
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
  entryPoints: ['src/main.tsx', 'src/styles/style.css', 'src/icon.svg'],
  entryNames: '[name]-[hash]',
  chunkNames: '[name]-[hash]',
  loader: { '.svg': 'copy' },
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

/** The address of an entry point's output, relative so that it works under a proxy's sub-path. */
function address(source) {
  const [output] = Object.entries(metafile.outputs).find(
    ([, { entryPoint, inputs }]) => entryPoint === source || source in inputs,
  );
  return `assets/${path.basename(output)}`;
}

async function write(file, contents) {
  await writeFile(`${file}.gz`, gzipSync(contents, { level: 9 }));
  await writeFile(file, contents);
}

await rm(assets, { recursive: true, force: true });
await mkdir(assets, { recursive: true });
await Promise.all(outputFiles.map((file) => write(file.path, file.contents)));
const page = await readFile(path.join(root, 'src/index.html'), 'utf8');
await write(
  path.join(folder, 'index.html'),
  page.replace(/\{\{(.+?)\}\}/g, (_, source) => address(`src/${source}`)),
);
