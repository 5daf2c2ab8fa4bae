import { Server } from 'lucide-preact';
import { useAll } from '../../api/query';
import type { Executor } from '../../api/types';
import { href, useParams } from '../../lib/router';
import { GroupFilter, NoMatch, SearchFilter, StateFilter } from '../../parts/filters';
import { tagsOf } from '../../parts/links';
import { Status } from '../../parts/status';
import { executorCommand } from '../../parts/commands';
import { Card } from '../../ui/card';
import { openDialog } from '../../ui/dialog';
import { Page } from '../../ui/page';
import { PagedTable, useLocalPages } from '../../ui/paged-table';
import { Snippet } from '../../ui/snippet';
import { Meter } from '../../ui/stat';
import { Empty, Loaded } from '../../ui/states';
import type { Column } from '../../ui/table';
import { common } from '../../ui/text';
import { When } from '../../ui/time';
import { ExecutorActions, ExecutorDialog } from './actions';
import { Refusals } from './refusals';
import { t } from './text';

function Load({ group, id, running, waiting, slots }: Executor) {
  return (
    <a
      class={`row load ${waiting > 0 ? 'warn' : 'busy'}`}
      href={href('/runs', { group, executor: id, state: 'running' })}
    >
      <Meter label={t.load} fraction={running / Math.max(1, slots)} />
      <span class="small">{`${running} / ${slots}`}</span>
      {waiting > 0 && <span class="small toned">{t.waiting(waiting)}</span>}
    </a>
  );
}

const columns = (): Column<Executor>[] => [
  {
    title: common.executor,
    cell: (each) => (
      <button
        class="text-button name clip"
        onClick={() => openDialog(<ExecutorDialog {...each} />)}
      >
        {each.id}
      </button>
    ),
  },
  {
    title: common.state,
    cell: ({ state, problem }) => [
      <Status state={state} />,
      problem && <p class="problem small bad toned" children={problem} />,
    ],
  },
  { title: common.group, class: 'minor muted', cell: (each) => each.group },
  { title: t.load, class: 'minor', cell: (each) => <Load {...each} /> },
  { title: common.labels, class: 'minor prose', cell: (each) => tagsOf(labelsOf(each)) },
  { title: t.heartbeat, class: 'minor', cell: (each) => <When time={each.last_heartbeat_at} /> },
  { cell: (each) => <ExecutorActions {...each} /> },
];

/** Every executor has the label `id`, which its row shows already. */
const labelsOf = ({ labels }: Executor) =>
  Object.fromEntries(Object.entries(labels).filter(([name]) => name !== 'id'));

const wordsOf = ({ id, labels }: Executor) =>
  [id, ...Object.entries(labels).map((label) => label.join('='))].join(' ').toLowerCase();

function ExecutorTable({ executors }: { executors: Executor[] }) {
  const { q = '', state, group = 'GROUP' } = useParams();
  const list = useLocalPages(executors.filter((each) => wordsOf(each).includes(q.toLowerCase())));
  const none = (
    <Empty icon={Server} title={t.none}>
      <Snippet text={executorCommand(group)} />
    </Empty>
  );
  return (
    <PagedTable
      label={common.executors}
      list={list}
      rowKey={(each) => `${each.group} ${each.id}`}
      columns={columns()}
      empty={q || state ? <NoMatch /> : none}
    />
  );
}

export function ExecutorsPage() {
  const { group, state } = useParams();
  return (
    <Page title={common.executors}>
      <Refusals />
      <div class="row">
        <SearchFilter label={t.search} />
        <StateFilter among={['online', 'draining', 'drained', 'offline']} />
        <GroupFilter />
      </div>
      <Card flush>
        <Loaded query={useAll('/executors', { group, state }, { keep: true })}>
          {(executors) => <ExecutorTable executors={executors} />}
        </Loaded>
      </Card>
    </Page>
  );
}
