import { useQuery } from '../../api/query';
import { can } from '../../api/session';
import type { Job } from '../../api/types';
import { href, useParams } from '../../lib/router';
import { CalendarNotice } from '../../parts/calendar-notice';
import { definitionOf } from '../../parts/definition';
import { MaintenanceNotice } from '../../parts/maintenance';
import { jobState, Status } from '../../parts/status';
import { Card } from '../../ui/card';
import { Notice } from '../../ui/notice';
import { Page, Tabs } from '../../ui/page';
import { Snippet } from '../../ui/snippet';
import { Loaded } from '../../ui/states';
import { common } from '../../ui/text';
import { JobActions } from './actions';
import { JobHistory } from './history';
import { Revisions } from './revisions';
import { JobSummary } from './summary';
import { t } from './text';

const Definition = ({ job }: { job: Job }) => (
  <Card>
    <Snippet text={JSON.stringify(definitionOf(job), null, 2)} />
  </Card>
);

/** What keeps the job from running as its schedule says. */
function Hindrances({ job }: { job: Job }) {
  const name = job.schedule?.calendar;
  const group = useQuery('/groups/{name}', { name: job.group }).data;
  const calendar = useQuery('/calendars/{name}', name ? { name } : null, { every: 0 }).data;
  return (
    <>
      {job.status.broken && (
        <Notice tone="bad" title={t.broken}>
          <p class="wrap">{job.status.broken.message}</p>
        </Notice>
      )}
      <MaintenanceNotice group={group} />
      <CalendarNotice calendar={calendar} />
    </>
  );
}

const VIEWS = { history: JobHistory, revisions: Revisions, definition: Definition };
const TABS = Object.keys(VIEWS) as (keyof typeof VIEWS)[];

export function JobPage({ id }: { id: string }) {
  const params = useParams();
  const tab = TABS.find((each) => each === params.tab) ?? 'history';
  const View = VIEWS[tab];
  const tabs = TABS.map((each) => ({
    id: each,
    label: t[each],
    href: href(`/jobs/${id}`, { tab: each }),
  }));
  return (
    <Loaded page query={useQuery('/jobs/{id}', { id })}>
      {(job) => (
        <Page
          title={job.name}
          badge={<Status pill state={jobState(job)} />}
          subtitle={job.description}
          back={{ href: href('/jobs'), label: common.jobs }}
          actions={can('operator', job.group) && <JobActions job={job} />}
        >
          <Hindrances job={job} />
          <Tabs label={common.job} current={tab} tabs={tabs} />
          <div class="main-aside">
            <div class="stack">
              <View job={job} />
            </div>
            <JobSummary job={job} />
          </div>
        </Page>
      )}
    </Loaded>
  );
}
