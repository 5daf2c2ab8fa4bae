import { Changes, textOf } from '../../parts/changes';
import { Button } from '../../ui/button';
import { Notice } from '../../ui/notice';
import { Snippet } from '../../ui/snippet';
import { isRecord, type Conflict, type Merge } from './merge';
import { t } from './text';

interface Props {
  merged: Merge<unknown>;
  onSettle: (conflict: Conflict, side: 'mine' | 'theirs') => void;
}

/** A field to a line, so that a script reads as one and not as a JSON string. */
function describe(value: unknown): string {
  if (!isRecord(value)) return textOf(value);
  return Object.entries(value)
    .map(([field, each]) => `${field}: ${textOf(each)}`)
    .join('\n');
}

export function MergeNotice({ merged, onSettle }: Props) {
  return (
    <div class="stack" role="alert">
      <Notice tone="warn" title={t.mergedTitle}>
        <p>{t.mergedText}</p>
        <Changes changes={merged.taken} />
      </Notice>
      {merged.conflicts.map((conflict) => (
        <Notice tone="warn" title={t.bothChanged(conflict.keys.join('.'))}>
          <div class="halves">
            {(['mine', 'theirs'] as const).map((side) => (
              <div class="stack tight">
                <Button onClick={() => onSettle(conflict, side)}>
                  {side === 'mine' ? t.keepMine : t.takeTheirs}
                </Button>
                <Snippet text={describe(conflict[side])} />
              </div>
            ))}
          </div>
        </Notice>
      ))}
    </div>
  );
}
