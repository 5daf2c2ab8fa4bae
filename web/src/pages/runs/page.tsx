import { fromLocalInput, toLocalInput } from '../../lib/format';
import { setParams, useParams } from '../../lib/router';
import { FilterChip, GroupFilter, isFiltered, NoMatch } from '../../parts/filters';
import { RunStateFilter, RunTable } from '../../parts/run-table';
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
  const { group, state, job, executor, fire, flow, from, to } = useParams();
  const filter = { group, state, job, executor, fire, flow, from, to };

  return (
    <Page title={common.runs}>
      <div class="row">
        <RunStateFilter />
        <GroupFilter />
        <JobFilter />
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
