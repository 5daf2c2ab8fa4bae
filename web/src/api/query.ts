import { useEffect, useRef, useState } from 'preact/hooks';
import { changes, tick } from '../lib/live';
import { ApiError, getJson, urlOf } from './client';
import type { Answer, Args, Path } from './types';

export interface Query<T> {
  data?: T;
  error?: Error;
}

interface Options {
  /** Load again on every nth live update. With 0, only a change made here loads it again. */
  every?: number;
  /** Show the last answer while the one to a changed question is on its way. */
  keep?: boolean;
}

/** Calls `load` whenever `key` changes, and keeps its answer fresh. Null asks nothing. */
export function useLoad<T>(
  key: string | null,
  load: () => Promise<T>,
  { every = 1, keep = false }: Options = {},
): Query<T> {
  const [state, setState] = useState<Query<T> & { key?: string }>({});
  const latest = useRef({ every, load });
  latest.current = { every, load };

  useEffect(() => {
    if (key === null) return;
    let newest: Promise<T> | undefined;
    let failed = false;

    const start = async () => {
      const call = (newest = latest.current.load());
      const outcome: Query<T> = await call.then(
        (data) => ({ data }),
        (error: Error) => ({ error }),
      );
      if (call !== newest) return;
      newest = undefined;
      // An outage leaves the last answer on show, under the banner. A refusal replaces it.
      failed = outcome.error instanceof ApiError && [0, 503].includes(outcome.error.status);
      setState((last) => ({
        ...(failed && last.key === key && last),
        ...outcome,
        error: outcome.error,
        key,
      }));
    };

    const stops = [
      changes.subscribe(start),
      tick.subscribe(() => {
        if (!newest && (failed || tick.value % latest.current.every === 0)) void start();
      }),
    ];
    void start();
    return () => {
      newest = undefined;
      for (const stop of stops) stop();
    };
  }, [key]);

  return state.key === key || (keep && key !== null) ? state : {};
}

/** The live answer to a GET. With null for `args`, nothing is asked. */
export function useQuery<P extends Path<'get'>>(
  path: P,
  args?: Args<'get', P> | null,
  options?: Options,
): Query<Answer<'get', P>> {
  const url = args === null ? null : urlOf(path, args);
  return useLoad(url, () => getJson(url ?? ''), options);
}

interface ListPage<Row> {
  items: Row[];
  next_cursor: string | null;
  total?: number;
}

type RowOf<P extends Path<'get'>> = Answer<'get', P> extends { items: (infer Row)[] } ? Row : never;

/** The most calls for one page. A search of a long history answers in short pieces. */
const MOST_CALLS = 10;

async function loadRows<Row>(path: string, args: unknown, count: number, cursor?: string) {
  const page: ListPage<Row> = { items: [], next_cursor: cursor ?? null };
  const mostCalls = count === Infinity ? Infinity : MOST_CALLS;
  for (let calls = 0; calls < mostCalls && page.items.length < count; calls++) {
    const limit = Math.min(1000, count - page.items.length);
    const url = urlOf(path, { ...(args as object), limit, cursor: page.next_cursor });
    const piece = await getJson<ListPage<Row>>(url);
    Object.assign(page, piece, { items: [...page.items, ...piece.items] });
    if (!page.next_cursor) break;
  }
  return page;
}

interface Pages<Page> extends Query<Page> {
  number: number;
  previous?: () => void;
  next?: () => void;
}

export type Paged<Row> = Pages<ListPage<Row>>;

/** One of the pages that `load` gives. A change of `list` goes back to the first. */
export function usePages<Page extends { next_cursor: string | null }>(
  list: string,
  load: (cursor?: string) => Promise<Page>,
  options?: Options,
): Pages<Page> {
  const [trail, setTrail] = useState({ list, cursors: [] as string[] });
  const cursors = trail.list === list ? trail.cursors : [];
  const cursor = cursors.at(-1);
  const query = useLoad(`${list} ${cursor}`, () => load(cursor), { keep: true, ...options });
  const following = query.data?.next_cursor;
  const go = (to: string[]) => () => setTrail({ list, cursors: to });
  return {
    ...query,
    number: cursors.length + 1,
    previous: cursor ? go(cursors.slice(0, -1)) : undefined,
    next: following && following !== cursor ? go([...cursors, following]) : undefined,
  };
}

/** One page of a list. A change of `args` goes back to the first. */
export function usePaged<P extends Path<'get'>>(
  path: P,
  args: Args<'get', P>,
  { size = 50, ...options }: Options & { size?: number } = {},
): Paged<RowOf<P>> {
  const load = (cursor?: string) => loadRows<RowOf<P>>(path, args, size, cursor);
  return usePages(urlOf(path, args), load, options);
}

export async function getAll<P extends Path<'get'>>(path: P, args?: Args<'get', P>) {
  return (await loadRows<RowOf<P>>(path, args, Infinity)).items;
}

/** All of a short list, such as the groups. */
export function useAll<P extends Path<'get'>>(
  path: P,
  args?: Args<'get', P> | null,
  options?: Options,
): Query<RowOf<P>[]> {
  const load = () => getAll(path, args ?? undefined);
  return useLoad(args === null ? null : urlOf(path, args), load, options);
}
