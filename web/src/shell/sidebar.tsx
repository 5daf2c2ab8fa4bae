import {
  Bell,
  BookOpen,
  CalendarClock,
  CalendarDays,
  ChartPie,
  History,
  Layers,
  LayoutDashboard,
  ListChecks,
  Menu,
  Pause,
  Radio,
  Server,
  Settings,
  Workflow,
} from 'lucide-preact';
import { useEffect, useState } from 'preact/hooks';
import { classes } from '../lib/classes';
import { paused } from '../lib/live';
import { useStore } from '../lib/store';
import { Button } from '../ui/button';
import { common } from '../ui/text';
import { Account } from './account';
import { Appearance, Brand } from './brand';
import { t } from './text';

const SECTIONS = [
  ['overview', LayoutDashboard],
  ['assignments', ChartPie],
  ['jobs', CalendarClock],
  ['runs', ListChecks],
  ['flows', Workflow],
  ['backfills', History],
  ['calendars', CalendarDays],
  ['executors', Server],
  ['pools', Layers],
  ['alerts', Bell],
  ['settings', Settings],
  ['reference', BookOpen],
] as const;

function LiveSwitch() {
  const still = useStore(paused);
  return (
    <button
      class={classes('button plain', still ? 'warn' : 'good')}
      title={still ? t.resume : t.pause}
      onClick={() => paused.set(!still)}
    >
      {still ? <Pause class="toned" /> : <Radio class="toned" />}
      {still ? t.paused : t.live}
    </button>
  );
}

export function Sidebar({ path }: { path: string }) {
  const [open, setOpen] = useState(false);
  useEffect(() => setOpen(false), [path]);
  const current = path.split('/')[1] || 'overview';
  return (
    <header class={classes('sidebar', open && 'open')}>
      <div class="sidebar-content">
        <div class="sidebar-top">
          <Brand />
          <Button
            kind="plain"
            class="menu-toggle"
            icon={Menu}
            label={t.menu}
            expanded={open}
            onClick={() => setOpen(!open)}
          />
        </div>
        <nav aria-label={t.menu}>
          {SECTIONS.map(([section, Icon]) => [
            section === 'settings' && <hr />,
            <a
              href={section === 'overview' ? '#/' : `#/${section}`}
              aria-current={section === current ? 'page' : undefined}
            >
              <Icon />
              {common[section]}
            </a>,
          ])}
        </nav>
        <div class="sidebar-foot">
          <div class="row">
            <LiveSwitch />
            <span class="grow" />
            <Appearance />
          </div>
          <Account />
        </div>
      </div>
    </header>
  );
}
