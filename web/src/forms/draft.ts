import { useState } from 'preact/hooks';

type IsRecord<T> = T extends unknown[] ? false : T extends object ? true : false;

/** The dotted paths into T, as the API names fields in its errors. */
type Paths<T> = {
  [Key in keyof T & string]-?:
    | Key
    | (IsRecord<NonNullable<T[Key]>> extends true ? `${Key}.${Paths<NonNullable<T[Key]>>}` : never);
}[keyof T & string];

type At<T, P> = P extends keyof T
  ? T[P]
  : P extends `${infer Key extends keyof T & string}.${infer Rest}`
    ? At<NonNullable<T[Key]>, Rest>
    : never;

/** Connects a control to one field of a draft. Undefined stands for a field that is left out. */
export interface Binding<Value> {
  name: string;
  value: Value | undefined;
  onChange: (value: Value | undefined) => void;
}

export interface Draft<T> {
  value: T;
  set: (value: T) => void;
  bind: <P extends Paths<T>>(path: P) => Binding<NonNullable<At<T, P>>>;
}

type Tree = Record<string, unknown> | undefined;

const valueAt = (root: unknown, keys: string[]): unknown =>
  keys.reduce((node, key) => (node as Tree)?.[key], root);

/** A copy of `root` with one value replaced. */
export function withValue<T>(root: T, [key, ...rest]: string[], value: unknown): T {
  if (key === undefined) return value as T;
  return { ...root, [key]: withValue((root as Tree)?.[key], rest, value) };
}

/** An object that a form edits, in the API's own shape. */
export function useDraft<T>(initial: T | (() => T)): Draft<T> {
  const [value, set] = useState(initial);
  return {
    value,
    set,
    bind: (path) => ({
      name: path,
      value: (valueAt(value, path.split('.')) ?? undefined) as never,
      onChange: (next) => set((before) => withValue(before, path.split('.'), next)),
    }),
  };
}

/** Binds the fields of an object that is itself a field. */
export function within<T>(parent: Binding<T>): Draft<T>['bind'] {
  return (path) => ({
    name: `${parent.name}.${path}`,
    value: (valueAt(parent.value, path.split('.')) ?? undefined) as never,
    onChange: (next) => parent.onChange(withValue(parent.value, path.split('.'), next)),
  });
}
