import type { components, paths } from '../../dist/api';
import type { Param } from '../lib/router';

export type Schemas = components['schemas'];
export type Assignment = Schemas['Assignment'];
export type Backfill = Schemas['Backfill'];
export type Backlog = Schemas['Backlog'];
export type Calendar = Schemas['Calendar'];
export type Change = Schemas['Change'];
export type Executor = Schemas['Executor'];
export type Group = Schemas['Group'];
export type Job = Schemas['Job'];
export type JobDefinition = Schemas['JobDefinition'];
export type Pool = Schemas['Pool'];
export type RingSummary = Schemas['RingSummary'];
export type Run = Schemas['Run'];
export type RunState = Schemas['RunState'];
export type Schedule = Schemas['Schedule'];
export type Role = Schemas['Roles'][string];

export type Method = 'get' | 'post' | 'put' | 'delete';

/** The paths that have this method. */
export type Path<M extends Method> = {
  [P in keyof paths]: paths[P][M] extends { responses: unknown } ? P : never;
}[keyof paths];

type Loose<T> = [T] extends [never] ? unknown : { [Key in keyof T]: Param };

/** An operation's path and query parameters, in one object. */
export type Args<M extends Method, P extends Path<M>> = paths[P][M] extends {
  parameters: { path?: infer InPath; query?: infer InQuery };
}
  ? Loose<NonNullable<InPath>> & Loose<NonNullable<InQuery>>
  : never;

interface Json<T> {
  content: { 'application/json': T };
}

export type Body<M extends Method, P extends Path<M>> = paths[P][M] extends {
  requestBody?: Json<infer T>;
}
  ? T
  : never;

export type Answer<M extends Method, P extends Path<M>> = paths[P][M] extends {
  responses: infer Responses;
}
  ? Responses[keyof Responses & (200 | 201 | 202 | 204)] extends Json<infer T>
    ? T
    : undefined
  : never;
