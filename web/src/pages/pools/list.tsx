import { Layers, Plus } from 'lucide-preact';
import { remove } from '../../api/client';
import { usePaged } from '../../api/query';
import { can } from '../../api/session';
import type { Pool } from '../../api/types';
import { formatCount } from '../../lib/format';
import { Collection } from '../../parts/collection';
import { poolHref } from '../../parts/links';
import { Button } from '../../ui/button';
import { openDialog } from '../../ui/dialog';
import { Page } from '../../ui/page';
import { Meter } from '../../ui/stat';
import { Empty } from '../../ui/states';
import type { Column } from '../../ui/table';
import { common } from '../../ui/text';
import { PoolDialog } from './dialog';
import { groupsOf, t } from './text';

function Use({ label, used, most }: { label: string; used: number; most: number }) {
  return (
    <span class={`row load ${used < most ? 'busy' : 'warn'}`}>
      <Meter label={label} fraction={most ? used / most : 1} />
      <span class="small">{`${formatCount(used)} / ${formatCount(most)}`}</span>
      <span class="muted small">{label}</span>
    </span>
  );
}

const columns = (): Column<Pool>[] => [
  {
    title: t.use,
    cell: ({ slots, rate, status }) => [
      slots !== null && <Use label={t.atOnce} used={status.used} most={slots} />,
      rate && <Use label={t.span(rate.per)} used={status.recent_starts} most={rate.count} />,
    ],
  },
  { title: t.inLine, class: 'end', cell: ({ status }) => formatCount(status.waiting) },
  { title: common.jobs, class: 'minor end', cell: ({ status }) => formatCount(status.jobs) },
  {
    title: t.groups,
    class: 'minor muted',
    cell: (pool) => <span class="clip">{groupsOf(pool)}</span>,
  },
  {
    title: common.description,
    class: 'minor fill',
    cell: (pool) => <span class="muted clip">{pool.description}</span>,
  },
];

export function PoolsPage() {
  const manages = can('administrator');
  const create = manages && (
    <Button kind="primary" icon={Plus} onClick={() => openDialog(<PoolDialog />)}>
      {t.newPool}
    </Button>
  );
  return (
    <Page title={common.pools} subtitle={t.subtitle} actions={create}>
      <Collection
        list={usePaged('/pools', {})}
        columns={columns()}
        link={({ name }) => poolHref(name)}
        edit={(pool) => manages && <PoolDialog pool={pool} />}
        remove={manages && { run: (name) => remove('/pools/{name}', { name }) }}
        empty={
          <Empty icon={Layers} title={t.none}>
            {t.noneText}
          </Empty>
        }
      />
    </Page>
  );
}
