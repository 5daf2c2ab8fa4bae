import { Store, useStore } from './store';

export type Param = string | string[] | number | boolean | null | undefined;
export type Params = Record<string, Param>;

/** Appends the parameters that have a value. */
export function withQuery(path: string, params: Params = {}): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) {
    for (const each of [value].flat()) {
      if (each || each === 0) query.append(name, String(each));
    }
  }
  const text = query.toString();
  return text ? `${path}?${text}` : path;
}

export const href = (to: string, params?: Params) => `#${withQuery(to, params)}`;

export interface Address {
  path: string;
  query: Record<string, string | undefined>;
}

function readAddress(): Address {
  const [to = '', ...query] = location.hash.slice(1).split('?');
  return {
    path: to.startsWith('/') ? to : '/',
    query: Object.fromEntries(new URLSearchParams(query.join('?'))),
  };
}

export const address = new Store(readAddress());
addEventListener('hashchange', () => address.set(readAddress()));

export function navigate(to: string, params?: Params): void {
  location.hash = href(to, params);
}

/** Changes some of the page's parameters, without a new entry in the history. */
export function setParams(changes: Params): void {
  const { path: to, query } = address.value;
  history.replaceState(null, '', href(to, { ...query, ...changes }));
  address.set(readAddress());
}

export const useParams = () => useStore(address).query;
