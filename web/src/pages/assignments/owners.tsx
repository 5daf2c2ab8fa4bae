import { ArrowRight } from 'lucide-preact';
import { usePaged } from '../../api/query';
import type { Assignment } from '../../api/types';
import { useParams } from '../../lib/router';
import { FilterChip, SearchFilter } from '../../parts/filters';
import { JobLink } from '../../parts/links';
import { Card } from '../../ui/card';
import { PagedTable } from '../../ui/paged-table';
import { Empty } from '../../ui/states';
import type { Column } from '../../ui/table';
import { common } from '../../ui/text';
import { ExecutorName } from './executor-name';
import { useWhatIf, type Scene } from './model';
import { t } from './text';

export function OwnersCard({ scene: { group, paint } }: { scene: Scene }) {
  const { q, executor } = useParams();
  const { query, isAsked } = useWhatIf();
  const list = usePaged(
    '/groups/{name}/assignments',
    { name: group, ...query, moving: isAsked, q, executor },
    { size: 12 },
  );
  const name = (id: string | null) => <ExecutorName id={id} paint={paint} />;
  const columns: (Column<Assignment> | false)[] = [
    { title: common.job, cell: (each) => <JobLink id={each.job} name={each.job_name} /> },
    {
      title: common.hashKey,
      class: 'minor',
      cell: (each) => <code class="muted clip">{each.hash_key}</code>,
    },
    isAsked && { title: t.now, cell: (each) => name(each.current_executor) },
    {
      title: isAsked ? t.then : common.executor,
      cell: (each) => (
        <span class="inline">
          {isAsked && <ArrowRight class="muted" />}
          {name(each.executor)}
        </span>
      ),
    },
    !isAsked && { title: t.nextChoice, class: 'muted', cell: (each) => name(each.next_executor) },
  ];
  const title = isAsked ? t.moving : t.owners;
  const total = list.data?.total;
  const tools = [
    <FilterChip param="executor" label={common.executor} />,
    total !== undefined && <span class="muted small">{t.jobCount(total)}</span>,
    <SearchFilter label={t.find} />,
  ];
  const none = q || executor ? common.noMatch : isAsked ? t.noMoves : t.noJobs;
  return (
    <Card flush title={title} actions={tools}>
      <PagedTable
        label={title}
        list={list}
        rowKey={({ job }) => job}
        columns={columns}
        empty={<Empty title={none} />}
      />
    </Card>
  );
}
