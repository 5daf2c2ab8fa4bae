import { useQuery } from '../../api/query';
import { fromLocalInput, toLocalInput } from '../../lib/format';
import { setParams, useParams } from '../../lib/router';
import { FilterChip, GroupFilter, isFiltered, NoMatch } from '../../parts/filters';
import { RunStateFilter, RunTable } from '../../parts/run-table';
import { Page } from '../../ui/page';
import { common } from '../../ui/text';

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
  const { group, state, job, executor, fire, flow, from, to } = useParams();
  const filter = { group, state, job, executor, fire, flow, from, to };
  const jobName = useQuery('/jobs/{id}', job ? { id: job } : null, { every: 0 }).data?.name;
  return (
    <Page title={common.runs}>
      <div class="row">
        <RunStateFilter />
        <GroupFilter />
        <FilterChip param="job" label={common.job} text={jobName} />
        <FilterChip param="executor" label={common.executor} />
        <FilterChip param="fire" label={common.run} />
        <FilterChip param="flow" label={common.flow} />
        <span class="grow" />
        <TimeFilter param="from" />
        <TimeFilter param="to" />
      </div>
      <RunTable filter={filter} empty={isFiltered(filter) && <NoMatch />} />
    </Page>
  );
}
