import { ArrowRight, LogIn, LogOut } from 'lucide-preact';
import { useQuery } from '../../api/query';
import type { Schemas } from '../../api/types';
import { JobLink } from '../../parts/links';
import { Card } from '../../ui/card';
import { CloseButton, Dialog, openDialog } from '../../ui/dialog';
import { Empty, Loaded } from '../../ui/states';
import { Table } from '../../ui/table';
import { common } from '../../ui/text';
import { When } from '../../ui/time';
import { ExecutorName } from './executor-name';
import type { Paint, Scene } from './model';
import { t } from './text';

interface Props {
  change: Schemas['MembershipChange'];
  paint: Paint;
}

function MovesDialog({ change: { executor, joined, moved, jobs }, paint }: Props) {
  const title = `${executor} ${joined ? t.joined : t.left}`;
  return (
    <Dialog title={title}>
      <Card flush foot={moved > jobs.length && t.andMore(moved - jobs.length)}>
        <Table
          label={t.moved(moved)}
          rows={jobs}
          rowKey={({ job }) => job}
          columns={[
            { title: common.job, cell: (each) => <JobLink id={each.job} name={each.job_name} /> },
            { title: common.from, cell: (each) => <ExecutorName id={each.from} paint={paint} /> },
            {
              title: common.to,
              cell: (each) => (
                <span class="inline">
                  <ArrowRight class="muted" />
                  <ExecutorName id={each.to} paint={paint} />
                </span>
              ),
            },
          ]}
        />
      </Card>
      <CloseButton />
    </Dialog>
  );
}

function Entry(props: Props) {
  const { at, executor, joined, cause, moved } = props.change;
  return (
    <li class={joined ? 'good' : 'bad'}>
      {joined ? <LogIn class="toned" /> : <LogOut class="toned" />}
      <div class="grow">
        <span class="clip">
          <span class="name">{executor}</span> {joined ? t.joined : t.left}
        </span>
        <span class="muted small clip" title={cause}>
          <When time={at} />
          {cause && ` · ${cause}`}
        </span>
      </div>
      {moved > 0 && (
        <button
          class="text-button link small nowrap"
          onClick={() => openDialog(<MovesDialog {...props} />)}
        >
          {t.moved(moved)}
        </button>
      )}
    </li>
  );
}

export function MembershipCard({ scene: { group, paint } }: { scene: Scene }) {
  return (
    <Card flush title={t.membership} foot={t.membershipNote}>
      <Loaded query={useQuery('/groups/{name}/membership', { name: group, limit: 6 })}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty title={t.noChanges} />
          ) : (
            <ol class="list">
              {items.map((change) => (
                <Entry change={change} paint={paint} />
              ))}
            </ol>
          )
        }
      </Loaded>
    </Card>
  );
}
