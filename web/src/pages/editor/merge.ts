import type { Change } from '../../api/types';
import { withValue } from '../../forms/draft';

export interface Conflict {
  keys: string[];
  mine: unknown;
  theirs: unknown;
}

export interface Merge<T> {
  /** Has my side of each conflict. */
  value: T;
  /** What they changed and I did not. */
  taken: Change[];
  conflicts: Conflict[];
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** JSON in which the order of keys does not count. */
function canonical(value: unknown): string | undefined {
  return JSON.stringify(value, (_, each: unknown) => {
    if (!isRecord(each)) return each;
    return Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}

export const same = (a: unknown, b: unknown) => canonical(a) === canonical(b);

/** Half of one and half of another would be no schedule, or no task. */
const WHOLE_FIELDS = ['schedule', 'task'];

/** A three-way merge, field by field, of two edits of `base`. */
export function merge<T>(base: T, mine: T, theirs: T): Merge<T> {
  const result: Merge<T> = { value: mine, taken: [], conflicts: [] };

  function visit(keys: string[], before: unknown, my: unknown, their: unknown) {
    if (same(before, their) || same(my, their)) return;
    const field = keys.join('.');
    const divisible = same(before, my) || !WHOLE_FIELDS.includes(field);
    if (divisible && isRecord(my) && isRecord(their)) {
      const old = isRecord(before) ? before : {};
      for (const key of Object.keys({ ...old, ...their })) {
        visit([...keys, key], old[key], my[key], their[key]);
      }
    } else if (same(before, my)) {
      result.value = withValue(result.value, keys, their);
      result.taken.push({ field, before, after: their });
    } else {
      result.conflicts.push({ keys, mine: my, theirs: their });
    }
  }

  visit([], base, mine, theirs);
  return result;
}
