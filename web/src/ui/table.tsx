import { ArrowDown, ArrowUp, ChevronsUpDown } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { classes } from '../lib/classes';
import type { Selection } from './selection';
import { common } from './text';

export interface Column<Row> {
  /** Absent for the column of buttons. */
  title?: string;
  cell: (row: Row) => ComponentChildren;
  /** Any of: `end` aligns right, `fill` takes spare width, `minor` is hidden on phones. */
  class?: string;
  /** The API's name for this order. A leading "-" reverses it. */
  sort?: string;
}

interface Sorting {
  by: string;
  onChange: (by: string) => void;
}

export interface TableProps<Row> {
  label: string;
  columns: (Column<Row> | false)[];
  rows: Row[];
  rowKey: (row: Row) => string | number;
  empty?: ComponentChildren;
  sorting?: Sorting;
  selection?: Selection<Row>;
}

function Heading<Row>({ column, sorting }: { column: Column<Row>; sorting?: Sorting }) {
  const { title, sort } = column;
  if (!title) return <th class="end" children={<span class="unseen">{common.actions}</span>} />;
  if (!sort || !sorting) return <th class={column.class}>{title}</th>;
  const up = sorting.by === sort;
  const down = sorting.by === `-${sort}`;
  return (
    <th class={column.class} aria-sort={up ? 'ascending' : down ? 'descending' : undefined}>
      <button class="inline" onClick={() => sorting.onChange(up ? `-${sort}` : sort)}>
        {title}
        {up ? <ArrowUp /> : down ? <ArrowDown /> : <ChevronsUpDown />}
      </button>
    </th>
  );
}

export function Table<Row>({ label, rows, rowKey, sorting, selection, ...props }: TableProps<Row>) {
  if (rows.length === 0) return <>{props.empty}</>;
  const columns = props.columns.filter((column) => column !== false);
  return (
    <div class="table-scroll" tabIndex={0} role="group" aria-label={label}>
      <table>
        <thead>
          <tr>
            {selection && (
              <th class="pick">
                <input
                  type="checkbox"
                  aria-label={common.selectAll}
                  checked={rows.every(selection.has)}
                  onChange={(event) => selection.set(rows, event.currentTarget.checked)}
                />
              </th>
            )}
            {columns.map((column) => (
              <Heading column={column} sorting={sorting} />
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey(row)} class={classes(selection?.has(row) && 'selected')}>
              {selection && (
                <td class="pick">
                  <input
                    type="checkbox"
                    aria-label={common.select(selection.nameOf(row))}
                    checked={selection.has(row)}
                    onClick={(event) => selection.toggle(row, event.shiftKey ? rows : [])}
                  />
                </td>
              )}
              {columns.map((column) => (
                <td class={column.title ? column.class : 'end'}>{column.cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
