// Writes the TypeScript types of the scheduler's OpenAPI description, so that the type checker
// holds every call that the dashboard makes against it.
import { load } from 'js-yaml';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import generate, { astToString } from 'openapi-typescript';

const folder = new URL('../scheduler/api/openapi/', import.meta.url);
const read = (name) => load(readFileSync(new URL(name, folder), 'utf8'));

const description = { paths: {}, ...read('base.yaml') };
for (const { paths, components } of readdirSync(folder).map(read)) {
  Object.assign(description.paths, paths);
  Object.assign(description.components.schemas, components?.schemas);
}

mkdirSync(new URL('dist', import.meta.url), { recursive: true });
writeFileSync(
  new URL('dist/api.d.ts', import.meta.url),
  astToString(await generate(description, { defaultNonNullable: false })),
);
