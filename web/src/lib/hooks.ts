import { useEffect, useState } from 'preact/hooks';

/** The value as it was when it last stood still for a moment. */
export function useSettled<T>(value: T, delayMs = 200): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), delayMs);
    return () => clearTimeout(timer);
  }, [value, delayMs]);
  return settled;
}

const loaded = new WeakMap<object, unknown>();

/** A module that is loaded on demand, or undefined until it is. A failure reaches the boundary. */
export function useModule<T>(load: () => Promise<T>): T | undefined {
  const [outcome, setOutcome] = useState<{ error?: unknown }>({});
  useEffect(() => {
    if (loaded.has(load)) return;
    load().then(
      (module) => {
        loaded.set(load, module);
        setOutcome({});
      },
      (error: unknown) => setOutcome({ error }),
    );
  }, [load]);
  if (outcome.error) throw outcome.error;
  return loaded.get(load) as T | undefined;
}
