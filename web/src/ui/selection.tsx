import { X } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Schemas } from '../api/types';
import { Button } from './button';
import { common } from './text';
import { toast } from './toast';

export interface Selection<Row> {
  rows: Row[];
  nameOf: (row: Row) => string;
  has: (row: Row) => boolean;
  set: (rows: Row[], selected: boolean) => void;
  /** With `range`, the rows between this one and the one toggled before follow it. */
  toggle: (row: Row, range: Row[]) => void;
}

/** Rows that were picked. They are dropped when `scope`, such as the filter, changes. */
export function useSelection<Row extends { id: number }>(
  scope: string,
  nameOf: (row: Row) => string,
): Selection<Row> {
  const [picked, setPicked] = useState(new Map<number, Row>());
  const anchor = useRef<number | undefined>(undefined);
  useEffect(() => setPicked(new Map()), [scope]);

  function set(rows: Row[], selected: boolean) {
    setPicked((before) => {
      const next = new Map(before);
      for (const row of rows) {
        if (selected) next.set(row.id, row);
        else next.delete(row.id);
      }
      return next;
    });
  }

  function toggle(row: Row, range: Row[]) {
    const ends = [range.findIndex(({ id }) => id === anchor.current), range.indexOf(row)];
    const rows = ends.includes(-1) ? [row] : range.slice(Math.min(...ends), Math.max(...ends) + 1);
    set(rows, !picked.has(row.id));
    anchor.current = row.id;
  }

  return { rows: [...picked.values()], nameOf, has: ({ id }) => picked.has(id), set, toggle };
}

/** Reports a bulk call. Rows that failed stay selected, and the first cause is shown. */
export function reportBulk<Row extends { id: number }>(
  selection: Selection<Row>,
  { items }: Schemas['BulkResult'],
): void {
  const failures = items.filter(({ ok }) => !ok);
  const done = selection.rows.filter((row) => !failures.some(({ id }) => id === row.id));
  selection.set(done, false);
  if (done.length > 0) toast(common.doneFor(done.length));
  if (failures[0]) toast(common.failedFor(failures.length, failures[0].error ?? ''), 'bad');
}

export function BulkBar<Row>(props: { selection: Selection<Row>; children: ComponentChildren }) {
  const { rows, set } = props.selection;
  if (rows.length === 0) return null;
  return (
    <div class="bulk-bar card row" role="group" aria-label={common.selected(rows.length)}>
      <strong>{common.selected(rows.length)}</strong>
      {props.children}
      <Button
        kind="plain"
        icon={X}
        label={common.clearSelection}
        onClick={() => set(rows, false)}
      />
    </div>
  );
}
