import { Pencil, Plus, Trash2 } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import type { Paged } from '../api/query';
import { Button } from '../ui/button';
import { Card } from '../ui/card';
import { confirmThen, openDialog } from '../ui/dialog';
import { PagedTable } from '../ui/paged-table';
import { Empty } from '../ui/states';
import type { Column } from '../ui/table';
import { common } from '../ui/text';

interface Props<Row> {
  title?: string;
  list: Paged<Row>;
  columns: Column<Row>[];
  /** Where a row's name leads. */
  link?: (row: Row) => string;
  create?: { label: string; dialog: VNode } | false;
  /** The dialog that edits a row, if the user may. */
  edit?: (row: Row) => VNode | false;
  remove: { run: (name: string) => Promise<unknown>; action?: string; text?: string } | false;
  more?: (row: Row) => ComponentChildren;
  empty?: ComponentChildren;
}

/** Named things that can be created, edited and deleted. */
export function Collection<Row extends { name: string }>(props: Props<Row>) {
  const { title, link, create, edit, remove, more } = props;

  const nameOf = (row: Row) =>
    link ? (
      <a class="name clip" href={link(row)} children={row.name} />
    ) : (
      <span class="name clip">{row.name}</span>
    );

  function actions(row: Row) {
    const { name } = row;
    const dialog = edit?.(row);
    const { run, action = common.delete, text = common.forGood } = remove || {};
    const removal = `${action} ${name}`;
    return (
      <div class="row">
        {more?.(row)}
        {dialog && (
          <Button
            kind="plain"
            icon={Pencil}
            label={`${common.edit} ${name}`}
            onClick={() => openDialog(dialog)}
          />
        )}
        {run && (
          <Button
            kind="plain"
            icon={Trash2}
            label={removal}
            onClick={() =>
              confirmThen({ title: removal, text, action, onConfirm: () => run(name) })
            }
          />
        )}
      </div>
    );
  }

  const add = create && (
    <Button kind="primary" icon={Plus} onClick={() => openDialog(create.dialog)}>
      {create.label}
    </Button>
  );
  return (
    <Card flush title={title} actions={add}>
      <PagedTable
        label={common.name}
        list={props.list}
        rowKey={({ name }) => name}
        columns={[{ title: common.name, cell: nameOf }, ...props.columns, { cell: actions }]}
        empty={props.empty ?? <Empty title={common.none} />}
      />
    </Card>
  );
}
