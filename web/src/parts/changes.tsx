import type { Change } from '../api/types';

export const textOf = (value: unknown) =>
  typeof value === 'string' ? value : JSON.stringify(value ?? null);

const linesOf = (value: unknown) =>
  value === null || value === undefined ? [] : textOf(value).split('\n');

/** Drops the lines that both texts start and end with, so that a long script shows its change. */
function differingLines({ before, after }: Change): [string[], string[]] {
  const [old, fresh] = [linesOf(before), linesOf(after)];
  const most = Math.min(old.length, fresh.length);
  let head = 0;
  let tail = 0;
  while (head < most && old[head] === fresh[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  return [old.slice(head, old.length - tail), fresh.slice(head, fresh.length - tail)];
}

export function Changes({ changes }: { changes: Change[] }) {
  if (changes.length === 0) return null;
  return (
    <div class="diff mono wrap">
      {changes.map((change) => {
        const [removed, added] = differingLines(change);
        return [
          <span class="muted">{change.field}</span>,
          removed.map((line) => <del class="bad">− {line}</del>),
          added.map((line) => <ins class="good">+ {line}</ins>),
        ];
      })}
    </div>
  );
}
