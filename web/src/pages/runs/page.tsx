import { RotateCw } from 'lucide-preact';
import { useQuery } from '../../api/query';
import { can } from '../../api/session';
import { fromLocalInput, toLocalInput } from '../../lib/format';
import { setParams, useParams } from '../../lib/router';
import { FilterChip, GroupFilter, isFiltered, NoMatch, SearchFilter } from '../../parts/filters';
import { RerunDialog } from '../../parts/rerun-dialog';
import { RunStateFilter, RunTable } from '../../parts/run-table';
import { t as parts } from '../../parts/text';
import { Button } from '../../ui/button';
import { openDialog } from '../../ui/dialog';
import { Page } from '../../ui/page';
import { common } from '../../ui/text';
import { JobFilter } from './job-filter';

function TimeFilter({ param }: { param: 'from' | 'to' }) {
  const time = useParams()[param];
  return (
    <label class="inline muted small nowrap">
      {common[param]}
      <input
        class="input"
        type="datetime-local"
        value={time ? toLocalInput(time).slice(0, 16) : ''}
        onChange={({ currentTarget: { value } }) =>
          setParams({ [param]: value && fromLocalInput(value) })
        }
      />
    </label>
  );
}

export function RunsPage() {
  const { group, state, job, executor, fire, flow, from, to, key } = useParams();
  // Each job has its own keys.
  const filter = { group, state, job, executor, fire, flow, from, to, key: job && key };
  const chosen = useQuery('/jobs/{id}', job ? { id: job } : null, { every: 0 }).data;
  const rerun = chosen && can('operator', chosen.group) && (
    <Button icon={RotateCw} onClick={() => openDialog(<RerunDialog job={chosen} shown={filter} />)}>
      {parts.rerunFailures}
    </Button>
  );

  return (
    <Page title={common.runs} actions={rerun}>
      <div class="row">
        <RunStateFilter />
        <GroupFilter />
        <JobFilter name={chosen?.name} />
        {job && <SearchFilter param="key" label={parts.findKey} />}
        <FilterChip param="executor" label={common.executor} />
        <FilterChip param="fire" label={common.run} />
        <FilterChip param="flow" label={common.flow} />
        <span class="grow" />
        <div class="row">
          <TimeFilter param="from" />
          <TimeFilter param="to" />
        </div>
      </div>
      <RunTable filter={filter} empty={isFiltered(filter) && <NoMatch />} />
    </Page>
  );
}
