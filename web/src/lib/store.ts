import { useEffect, useReducer } from 'preact/hooks';

/** A value that outlives components, and renders those that `use` it when it changes. */
export class Store<T> {
  private readonly listeners = new Set<() => void>();

  constructor(private current: T) {}

  get value(): T {
    return this.current;
  }

  set(next: T): void {
    if (Object.is(next, this.current)) return;
    this.current = next;
    for (const listener of [...this.listeners]) listener();
  }

  /** Returns a function that ends the subscription. */
  subscribe(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, render] = useReducer((count: number) => count + 1, 0);
  const seen = store.value;
  useEffect(() => {
    if (store.value !== seen) render(undefined);
    return store.subscribe(() => render(undefined));
  }, [store]);
  return seen;
}

/** A choice that this browser remembers. */
export function preference<T extends string>(name: string, choices: readonly T[], initial: T) {
  const key = `rota.${name}`;
  const saved = choices.find((choice) => choice === localStorage.getItem(key));
  const store = new Store(saved ?? initial);
  store.subscribe(() => localStorage.setItem(key, store.value));
  return store;
}
