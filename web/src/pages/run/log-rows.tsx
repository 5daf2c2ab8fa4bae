import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { classes } from '../../lib/classes';
import { patternOf, type LogText } from './log-text';
import { t } from './text';

const ROW_HEIGHT = 20;
const VISIBLE_ROWS = 24;
/** Browsers limit an element's height. In a longer log, a pixel of scrolling moves further. */
const MOST_PIXELS = 8_000_000;

interface Props {
  text: LogText;
  /** Row numbers mean nothing when the start of the log is missing. */
  numbered: boolean;
  needle: string;
  /** A row to bring into view. */
  target?: number;
  following: boolean;
  onFollow: (following: boolean) => void;
}

const highlight = (row: string, needle: string) =>
  needle
    ? row.split(patternOf(needle)).map((part, index) => (index % 2 ? <mark>{part}</mark> : part))
    : row;

/** Draws only the rows in view. */
export function LogRows({ text, numbered, needle, target, following, onFollow }: Props) {
  const view = useRef<HTMLDivElement>(null);
  const [scrolled, setScrolled] = useState(0);
  const shown = Math.min(VISIBLE_ROWS, text.rowCount);
  const hiddenRows = text.rowCount - shown;
  const range = Math.min(MOST_PIXELS, hiddenRows * ROW_HEIGHT);
  const pixelsPerRow = range / hiddenRows || ROW_HEIGHT;
  const first = following ? hiddenRows : Math.min(hiddenRows, Math.round(scrolled / pixelsPerRow));

  function scrollTo(top: number) {
    view.current?.scrollTo({ top });
    setScrolled(Math.max(0, top));
  }
  useLayoutEffect(() => {
    if (following) scrollTo(range);
  }, [following, range]);
  useLayoutEffect(() => {
    if (target !== undefined) scrollTo((target - shown / 2) * pixelsPerRow);
  }, [target, pixelsPerRow]);

  function onScroll({ currentTarget: { scrollTop } }: { currentTarget: HTMLElement }) {
    if (Math.abs(scrollTop - scrolled) < 1) return;
    setScrolled(scrollTop);
    // A search holds its place, even at the end.
    onFollow(scrollTop >= range - 1 && (following || !needle));
  }

  const digits = String(text.rowCount).length;
  return (
    <div
      ref={view}
      class="log mono"
      role="group"
      aria-label={t.log}
      tabIndex={0}
      onScroll={onScroll}
      style={{ height: `${shown * ROW_HEIGHT + 32}px` }}
    >
      <div class="log-rows" style={{ '--digits': digits }}>
        {Array.from({ length: shown }, (_, index) => first + index).map((row) => (
          <div
            key={row}
            class={classes(row === target && 'current')}
            data-row={numbered ? row + 1 : undefined}
          >
            {highlight(text.row(row), needle)}
          </div>
        ))}
      </div>
      <div style={{ height: `${range}px` }} />
    </div>
  );
}
