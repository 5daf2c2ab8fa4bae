import { Changes, textOf } from '../../parts/changes';
import { Button } from '../../ui/button';
import { Notice } from '../../ui/notice';
import { Snippet } from '../../ui/snippet';
import type { Conflict, Merge } from './merge';
import { t } from './text';

interface Props {
  merged: Merge<unknown>;
  onSettle: (conflict: Conflict, side: 'mine' | 'theirs') => void;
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
                <Snippet text={textOf(conflict[side])} />
                <Button onClick={() => onSettle(conflict, side)}>
                  {side === 'mine' ? t.keepMine : t.takeTheirs}
                </Button>
              </div>
            ))}
          </div>
        </Notice>
      ))}
    </div>
  );
}
