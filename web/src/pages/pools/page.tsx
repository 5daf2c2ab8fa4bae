import { Pencil, Trash2 } from 'lucide-preact';
import { remove } from '../../api/client';
import { useQuery } from '../../api/query';
import { can } from '../../api/session';
import type { Pool, Schemas } from '../../api/types';
import { href, navigate } from '../../lib/router';
import { JobLink, WaitingLink } from '../../parts/links';
import { runColumns } from '../../parts/run-table';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { confirmDelete, openDialog } from '../../ui/dialog';
import { Page } from '../../ui/page';
import { PagedTable, useLocalPages } from '../../ui/paged-table';
import { Stat } from '../../ui/stat';
import { Empty, Loaded } from '../../ui/states';
import type { Column, TableProps } from '../../ui/table';
import { common } from '../../ui/text';
import { PoolDialog } from './dialog';
import { groupsOf, t } from './text';

type User = Schemas['PoolDetail']['users'][number];

function Figures({ pool }: { pool: Pool }) {
  const { slots, rate, status } = pool;
  const hasSlots = slots !== null;
  return (
    <div class="stats">
      <Stat
        label={t.inUse}
        value={status.used}
        note={hasSlots ? t.of(slots) : t.noLimit}
        tone={hasSlots && status.used >= slots && 'warn'}
      />
      {rate && (
        <Stat
          label={t.recentStarts}
          value={status.recent_starts}
          note={t.ofRate(rate.count, rate.per)}
          tone={status.recent_starts >= rate.count && 'warn'}
        />
      )}
      <Stat label={t.inLine} value={status.waiting} note={t.inLineNote} />
      <Stat label={common.jobs} value={status.jobs} note={groupsOf(pool)} />
    </div>
  );
}

/** The first rows of `total`, as far as the user may see them. */
function Listing<Row>({
  rows,
  total,
  none,
  ...table
}: TableProps<Row> & { total: number; none: string }) {
  const unlisted = total - rows.length;
  return (
    <Card flush title={table.label} foot={unlisted > 0 && t.unlisted(unlisted)}>
      <PagedTable
        {...table}
        list={useLocalPages(rows, 10)}
        empty={total === 0 && <Empty title={none} />}
      />
    </Card>
  );
}

const userColumns = (): Column<User>[] => [
  { title: common.job, cell: (user) => <JobLink id={user.job} name={user.job_name} /> },
  { title: common.group, class: 'muted', cell: (user) => user.group },
  {
    title: common.backlog,
    class: 'end',
    cell: (user) => <WaitingLink job={user.job} count={user.waiting} />,
  },
];

function Actions({ pool }: { pool: Pool }) {
  const { name } = pool;
  const deletePool = () => remove('/pools/{name}', { name }).then(() => navigate('/pools'));
  return (
    <>
      <Button icon={Trash2} onClick={() => confirmDelete(name, deletePool)}>
        {common.delete}
      </Button>
      <Button icon={Pencil} onClick={() => openDialog(<PoolDialog pool={pool} />)}>
        {common.edit}
      </Button>
    </>
  );
}

export function PoolPage({ id: name }: { id: string }) {
  return (
    <Loaded page query={useQuery('/pools/{name}', { name })}>
      {({ holders, waiters, users, ...pool }) => (
        <Page
          title={pool.name}
          subtitle={pool.description}
          back={{ href: href('/pools'), label: common.pools }}
          actions={can('administrator') && <Actions pool={pool} />}
        >
          <Figures pool={pool} />
          <Listing
            label={t.holders}
            none={t.noHolders}
            rows={holders}
            total={pool.status.used}
            columns={runColumns(holders)}
            rowKey={({ id }) => id}
          />
          <Listing
            label={t.waiters}
            none={t.noWaiters}
            rows={waiters}
            total={pool.status.waiting}
            columns={runColumns(waiters)}
            rowKey={({ id }) => id}
          />
          <Listing
            label={t.users}
            none={t.noUsers}
            rows={users}
            total={pool.status.jobs}
            columns={userColumns()}
            rowKey={({ job }) => job}
          />
        </Page>
      )}
    </Loaded>
  );
}
