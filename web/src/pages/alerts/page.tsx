import { BellOff, Send } from 'lucide-preact';
import { post } from '../../api/client';
import { usePaged } from '../../api/query';
import { can } from '../../api/session';
import type { Schemas } from '../../api/types';
import { formatDay, formatTime } from '../../lib/format';
import { messages } from '../../lib/i18n';
import { href, useParams } from '../../lib/router';
import { GroupFilter, SelectFilter, StateFilter } from '../../parts/filters';
import { JobLink, RunLink } from '../../parts/links';
import { ListCard } from '../../parts/list-card';
import { Status } from '../../parts/status';
import { alertEvents } from '../../parts/terms';
import { t as parts } from '../../parts/text';
import { Button } from '../../ui/button';
import { optionsOf } from '../../ui/choice';
import { Page } from '../../ui/page';
import { Empty } from '../../ui/states';
import type { Column } from '../../ui/table';
import { common } from '../../ui/text';
import { Dash, When } from '../../ui/time';
import { toast } from '../../ui/toast';

const t = messages({
  subtitle: [
    'What was sent to each channel, and whether it arrived.',
    '发往各渠道的告警及其送达情况。',
  ],
  event: ['Event', '事件'],
  anyEvent: ['Any event', '全部事件'],
  about: ['About', '对象'],
  cause: ['Cause', '原因'],
  channel: ['Channel', '渠道'],
  delivery: ['Delivery', '送达'],
  repeats: [(n: number) => `and ${n} more`, (n: number) => `另有 ${n} 次`],
  resend: ['Resend', '重新发送'],
  resent: ['The alert will be sent again', '告警将重新发送'],
  none: ['No alerts yet', '还没有告警'],
  noneText: [
    'Alerts go to the channels that a group or a job names.',
    '告警会发往分组或任务指定的渠道。',
  ],
});

type Alert = Schemas['Alert'];

function Delivery({ state, error, next_attempt_at: next }: Alert) {
  return (
    <>
      <Status state={state} />{' '}
      {state === 'pending' && next && <span class="muted small" children={<When time={next} />} />}
      {error && (
        <span class="muted small clip" title={error}>
          {error}
        </span>
      )}
    </>
  );
}

async function resend({ id }: Alert) {
  await post('/alerts/{id}/resend', { id });
  toast(t.resent);
}

const columns = (): Column<Alert>[] => [
  { title: common.time, class: 'minor', cell: (alert) => <When time={alert.at} /> },
  {
    title: t.event,
    class: 'prose',
    cell: ({ event, repeats }) => [
      alertEvents[event],
      repeats > 0 && <span class="muted small"> {t.repeats(repeats)}</span>,
    ],
  },
  {
    title: t.about,
    cell: ({ job, job_name, executor, group }) =>
      job ? (
        <JobLink id={job} name={job_name} />
      ) : (
        <span class="name clip">{executor || group}</span>
      ),
  },
  {
    title: parts.dueDate,
    class: 'minor',
    cell: ({ scheduled_at: at, scheduled_date: date }) =>
      at && date ? (
        <time dateTime={at} title={formatTime(at)} children={formatDay(date)} />
      ) : (
        <Dash />
      ),
  },
  {
    title: t.cause,
    class: 'minor fill',
    cell: ({ run, cause }) => (
      <span class="muted clip" title={cause}>
        {run && <RunLink id={run} />} {cause}
      </span>
    ),
  },
  { title: t.channel, class: 'minor', cell: (alert) => alert.channel },
  { title: t.delivery, cell: (alert) => <Delivery {...alert} /> },
  {
    class: 'end',
    cell: (alert) =>
      alert.state === 'failed' &&
      can('operator', alert.group) && (
        <Button kind="plain" icon={Send} label={t.resend} onClick={() => resend(alert)} />
      ),
  },
];

export function AlertsPage() {
  const { group, state, event } = useParams();
  const list = usePaged('/alerts', { group, state, event });
  const channels = can('administrator') && (
    <Button href={href('/settings/channels')}>{parts.channels}</Button>
  );
  return (
    <Page title={common.alerts} subtitle={t.subtitle} actions={channels}>
      <div class="row">
        <SelectFilter
          param="event"
          label={t.event}
          options={[['', t.anyEvent], ...optionsOf(alertEvents)]}
        />
        <StateFilter among={['pending', 'delivered', 'failed']} />
        <GroupFilter />
      </div>
      <ListCard label={common.alerts} list={list} columns={columns()}>
        <Empty icon={BellOff} title={t.none}>
          {t.noneText}
        </Empty>
      </ListCard>
    </Page>
  );
}
