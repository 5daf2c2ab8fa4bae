import { Compass } from 'lucide-preact';
import type { ComponentType } from 'preact';
import { useErrorBoundary } from 'preact/hooks';
import { useModule } from '../lib/hooks';
import { OverviewPage } from '../pages/overview/page';
import { Button } from '../ui/button';
import { Page } from '../ui/page';
import { Empty, Loading } from '../ui/states';
import { common } from '../ui/text';
import { messageOf } from '../ui/toast';
import { t } from './text';

/** A page gets what its pattern captures as `id`. */
type Load = () => Promise<ComponentType<{ id: string }>>;

const ROUTES: [RegExp, Load][] = [
  [/^\/$/, async () => OverviewPage],
  [/^\/assignments$/, async () => (await import('../pages/assignments/page')).AssignmentsPage],
  [/^\/jobs$/, async () => (await import('../pages/jobs/page')).JobsPage],
  [/^\/jobs\/new$/, async () => (await import('../pages/editor/page')).NewJobPage],
  [/^\/jobs\/(\d+)$/, async () => (await import('../pages/job/page')).JobPage],
  [/^\/jobs\/(\d+)\/edit$/, async () => (await import('../pages/editor/page')).EditJobPage],
  [/^\/runs$/, async () => (await import('../pages/runs/page')).RunsPage],
  [/^\/runs\/(\d+)$/, async () => (await import('../pages/run/page')).RunPage],
  [/^\/flows$/, async () => (await import('../pages/flows/list')).FlowsPage],
  [/^\/flows\/(\d+)$/, async () => (await import('../pages/flows/page')).FlowPage],
  [/^\/backfills$/, async () => (await import('../pages/backfills/list')).BackfillsPage],
  [/^\/backfills\/(\d+)$/, async () => (await import('../pages/backfills/page')).BackfillPage],
  [/^\/calendars$/, async () => (await import('../pages/calendars/list')).CalendarsPage],
  [/^\/calendars\/([^/]+)$/, async () => (await import('../pages/calendars/page')).CalendarPage],
  // Without a name it makes a new one. "/calendars/new" could be a calendar's own address.
  [
    /^\/calendars\/edit\/([^/]*)$/,
    async () => (await import('../pages/calendars/editor')).EditCalendarPage,
  ],
  [/^\/executors$/, async () => (await import('../pages/executors/page')).ExecutorsPage],
  [/^\/pools$/, async () => (await import('../pages/pools/list')).PoolsPage],
  [/^\/pools\/([^/]+)$/, async () => (await import('../pages/pools/page')).PoolPage],
  [/^\/alerts$/, async () => (await import('../pages/alerts/page')).AlertsPage],
  [/^\/settings\/?(\w*)$/, async () => (await import('../pages/settings/page')).SettingsPage],
  [/^\/reference$/, async () => (await import('../pages/reference/page')).ReferencePage],
];

function Routed({ load, id }: { load: Load; id: string }) {
  const Component = useModule(load);
  return Component ? <Component id={id} /> : <Loading />;
}

export function CurrentPage({ path }: { path: string }) {
  const [error] = useErrorBoundary();
  // The usual cause is an upgrade of the scheduler, which renames the files of the pages.
  if (error) {
    return (
      <Page title={t.broken} subtitle={messageOf(error)}>
        <div>
          <Button onClick={() => location.reload()}>{t.reload}</Button>
        </div>
      </Page>
    );
  }
  for (const [pattern, load] of ROUTES) {
    const match = pattern.exec(path);
    if (match) return <Routed load={load} id={match[1] ?? ''} />;
  }
  return (
    <Page title={t.notFound}>
      <Empty icon={Compass} title={path}>
        <Button href="#/">{common.overview}</Button>
      </Empty>
    </Page>
  );
}
