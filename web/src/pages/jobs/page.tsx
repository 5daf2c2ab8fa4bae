import { CalendarClock, Download, Plus, Upload } from 'lucide-preact';
import { usePaged, useQuery } from '../../api/query';
import { canSomewhere } from '../../api/session';
import type { Args, Job, Schemas } from '../../api/types';
import { formatCount } from '../../lib/format';
import { href, setParams, useParams } from '../../lib/router';
import {
  FilterChip,
  GroupFilter,
  isFiltered,
  NoMatch,
  SearchFilter,
  SelectFilter,
  useGroups,
} from '../../parts/filters';
import { MaintenanceNotice } from '../../parts/maintenance';
import { routes, states } from '../../parts/terms';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { optionsOf, Segments } from '../../ui/choice';
import { openDialog } from '../../ui/dialog';
import { Page } from '../../ui/page';
import { PagedTable } from '../../ui/paged-table';
import { useSelection } from '../../ui/selection';
import { Empty } from '../../ui/states';
import { common } from '../../ui/text';
import { JobBulkBar } from './bulk';
import { jobColumns } from './columns';
import { t } from './text';
import { exportJobs, ImportDialog } from './transfer';

const STATE_FILTERS: Record<string, Args<'get', '/jobs'>> = {
  failing: { failing: 'true' },
  active: { paused: 'false' },
  paused: { paused: 'true' },
  broken: { broken: 'true' },
  never: { last_outcome: 'pending' },
};

function Filters({ state, counts }: { state: string; counts?: Schemas['JobCounts'] }) {
  const counted = (label: string, count?: number) =>
    count === undefined ? label : `${label} ${formatCount(count)}`;
  const broken: [string, string][] =
    counts?.broken || state === 'broken'
      ? [['broken', counted(states.broken, counts?.broken)]]
      : [];
  return (
    <div class="row">
      <SearchFilter label={t.search} />
      <GroupFilter />
      <SelectFilter
        param="route"
        label={common.route}
        options={[['', t.anyRoute], ...optionsOf(routes)]}
      />
      <FilterChip param="label" label={t.label} />
      <span class="grow" />
      <Segments
        label={common.state}
        value={state}
        onChange={(to) => setParams({ state: to })}
        options={[
          ['', counted(t.all, counts?.total)],
          ['failing', counted(t.failing, counts?.failing)],
          ['active', counted(t.active, counts?.active)],
          ['paused', counted(t.paused, counts?.paused)],
          ['never', t.never],
          ...broken,
        ]}
      />
    </div>
  );
}

const MOST_NOTICES = 3;

function Maintenance({ group }: { group?: string }) {
  return useGroups()
    .data?.filter(({ name, status }) => status.maintenance && (!group || name === group))
    .slice(0, MOST_NOTICES)
    .map((each) => <MaintenanceNotice key={each.name} group={each} />);
}

export function JobsPage() {
  const { q, group, route, label, state = '', sort = 'name' } = useParams();
  const scope = { q, group, route, label };
  const filter = { ...scope, ...STATE_FILTERS[state] };
  const list = usePaged('/jobs', { ...filter, sort });
  const counts = useQuery('/jobs/counts', scope, { keep: true, every: 2 }).data;
  const backlogs = useQuery('/backlogs', { group, limit: 1000 }, { keep: true, every: 2 }).data;
  const selection = useSelection<Job>(JSON.stringify(filter), (job) => job.name);
  const operates = canSomewhere('operator');

  const actions = [
    <Button icon={Download} onClick={() => exportJobs(filter)}>
      {t.export}
    </Button>,
    operates && [
      <Button icon={Upload} onClick={() => openDialog(<ImportDialog />)}>
        {t.import}
      </Button>,
      <Button kind="primary" icon={Plus} href={href('/jobs/new', { group })}>
        {t.newJob}
      </Button>,
    ],
  ];
  return (
    <Page title={common.jobs} actions={actions}>
      <Maintenance group={group} />
      <Filters state={state} counts={counts} />
      <Card flush>
        <PagedTable
          label={common.jobs}
          list={list}
          rowKey={(job) => job.id}
          columns={jobColumns(operates, backlogs?.items ?? [])}
          sorting={{ by: sort, onChange: (by) => setParams({ sort: by }) }}
          selection={operates ? selection : undefined}
          empty={isFiltered(filter) ? <NoMatch /> : <Empty icon={CalendarClock} title={t.noJobs} />}
        />
      </Card>
      <JobBulkBar selection={selection} />
    </Page>
  );
}
