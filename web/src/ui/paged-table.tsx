import { ChevronLeft, ChevronRight } from 'lucide-preact';
import { useState } from 'preact/hooks';
import type { Paged } from '../api/query';
import { Button } from './button';
import { Empty, Loaded } from './states';
import { Table, type TableProps } from './table';
import { common } from './text';

export function Pager({
  number,
  previous,
  next,
}: Pick<Paged<unknown>, 'number' | 'previous' | 'next'>) {
  if (!previous && !next) return null;
  return (
    <div class="card-foot row pager">
      <span class="grow">{common.page(number)}</span>
      <Button icon={ChevronLeft} disabled={!previous} onClick={previous}>
        {common.previous}
      </Button>
      <Button icon={ChevronRight} disabled={!next} onClick={next}>
        {common.next}
      </Button>
    </div>
  );
}

/** A table of one page of an API list, with the way to the other pages. */
export function PagedTable<Row>({
  list,
  ...table
}: Omit<TableProps<Row>, 'rows'> & { list: Paged<Row> }) {
  const empty = list.next ? <Empty title={common.noneSoFar} /> : table.empty;
  return (
    <>
      <Loaded query={list}>{({ items }) => <Table {...table} rows={items} empty={empty} />}</Loaded>
      <Pager {...list} />
    </>
  );
}

/** Pages for rows that are all at hand. */
export function useLocalPages<Row>(rows: Row[], size = 50): Paged<Row> {
  const [wanted, go] = useState(1);
  const last = Math.max(1, Math.ceil(rows.length / size));
  const number = Math.min(wanted, last);
  return {
    data: { items: rows.slice((number - 1) * size, number * size), next_cursor: null },
    number,
    previous: number > 1 ? () => go(number - 1) : undefined,
    next: number < last ? () => go(number + 1) : undefined,
  };
}
