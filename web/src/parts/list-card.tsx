import type { ComponentChildren } from 'preact';
import type { Paged } from '../api/query';
import { useParams } from '../lib/router';
import { Card } from '../ui/card';
import { PagedTable } from '../ui/paged-table';
import type { Column } from '../ui/table';
import { isFiltered, NoMatch } from './filters';

interface Props<Row> {
  label: string;
  list: Paged<Row>;
  columns: Column<Row>[];
  /** What to show when there are no rows although the address has no filter. */
  children: ComponentChildren;
}

/** A list that is only read, and that the address filters. */
export function ListCard<Row extends { id: number }>({ children, ...table }: Props<Row>) {
  const empty = isFiltered(useParams()) ? <NoMatch /> : children;
  return (
    <Card flush>
      <PagedTable {...table} rowKey={({ id }) => id} empty={empty} />
    </Card>
  );
}
