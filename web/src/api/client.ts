import { reachable, refresh } from '../lib/live';
import { withQuery, type Params } from '../lib/router';
import { Store } from '../lib/store';
import { common } from '../ui/text';
import type { Answer, Args, Body, Method, Path, Schemas } from './types';

/** Longer than any read takes, so a scheduler that hangs shows as unreachable. */
const READ_TIMEOUT_MS = 15_000;

/** Who is signed in: null for nobody, and undefined until the scheduler has said. */
export const identity = new Store<Schemas['Identity'] | null | undefined>(undefined);

export class ApiError extends Error {
  /** `status` is 0 when no scheduler answered. */
  constructor(
    readonly status: number,
    message: string,
    readonly field?: string,
    readonly problem?: Schemas['Problem'],
  ) {
    super(message);
  }
}

/** Fills in a path's `{names}`, and makes the other arguments its query. */
export function urlOf(path: string, args: unknown = {}): string {
  const rest = new Map(Object.entries(args as Params));
  const filled = path.replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = String(rest.get(name));
    rest.delete(name);
    return encodeURIComponent(value);
  });
  return withQuery(`api/v1${filled}`, Object.fromEntries(rest));
}

/** Resolves only to a successful response. */
export async function request(url: string, init: RequestInit = {}): Promise<Response> {
  const signal = init.method ? undefined : AbortSignal.timeout(READ_TIMEOUT_MS);
  const response = await fetch(url, { signal, ...init }).catch(() => undefined);
  const isProblem = response?.headers.get('content-type')?.includes('problem+json');
  // A failure without a problem document comes from a proxy.
  const answered = response !== undefined && (response.status < 500 || isProblem === true);
  reachable.set(answered);
  if (!answered) throw new ApiError(0, common.unreachable);
  if (response.ok) return response;
  if (!isProblem) throw new ApiError(response.status, `HTTP ${response.status}`);
  if (response.status === 401) identity.set(null);
  const problem = (await response.json()) as Schemas['Problem'];
  throw new ApiError(response.status, problem.detail, problem.field, problem);
}

export const getJson = async <T>(url: string) => (await (await request(url)).json()) as T;

export const get = <P extends Path<'get'>>(path: P, args?: Args<'get', P>) =>
  getJson<Answer<'get', P>>(urlOf(path, args));

interface Options {
  /** The call is refused with 412 unless this is still the job's revision or the calendar's digest. */
  revision?: number;
  /** The call changes nothing, so nothing needs loading again. */
  readOnly?: boolean;
}

function sender<M extends Method>(method: M) {
  return async <P extends Path<M>>(
    path: P,
    args?: Args<M, P>,
    body?: Body<M, P>,
    { revision, readOnly }: Options = {},
  ): Promise<Answer<M, P>> => {
    const headers = new Headers({ 'X-CSRF-Token': identity.value?.csrf_token ?? '' });
    if (body !== undefined) headers.set('Content-Type', 'application/json');
    if (revision !== undefined) headers.set('If-Match', `"${revision}"`);
    const init = { method: method.toUpperCase(), headers, body: JSON.stringify(body) };
    const response = await request(urlOf(path, args), init);
    const answer: unknown = response.status === 204 ? undefined : await response.json();
    // Later, so that a caller who leaves the page does so before it loads again.
    if (!readOnly) setTimeout(refresh, 30);
    return answer as Answer<M, P>;
  };
}

export const post = sender('post');
export const put = sender('put');
export const remove = sender('delete');
