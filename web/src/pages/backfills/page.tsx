import { Ban, RotateCw } from 'lucide-preact';
import { post } from '../../api/client';
import { useQuery } from '../../api/query';
import { can } from '../../api/session';
import type { Backfill } from '../../api/types';
import { href } from '../../lib/router';
import { iconOf, Status } from '../../parts/status';
import { Progress } from '../../parts/tally';
import { states } from '../../parts/terms';
import { Button } from '../../ui/button';
import { confirmThen } from '../../ui/dialog';
import { Page } from '../../ui/page';
import { Stat } from '../../ui/stat';
import { Loaded } from '../../ui/states';
import { common } from '../../ui/text';
import { toast } from '../../ui/toast';
import { DATE_STATES, Grid } from './grid';
import { rangeOf } from './range';
import { t } from './text';

function Actions({ id, state, dates }: Backfill) {
  const cancel = () =>
    confirmThen({
      title: t.cancelTitle(dates.pending + dates.running),
      text: t.cancelText,
      action: t.cancel,
      onConfirm: () => post('/backfills/{id}/cancel', { id }),
    });
  const rerun = async () =>
    toast(t.rerunning((await post('/backfills/{id}/rerun', { id })).rerun ?? 0));
  const withFailed = dates.cancelled > 0 ? t.rerunBoth : t.rerunFailed;
  return (
    <>
      {state === 'running' && (
        <Button icon={Ban} onClick={cancel}>
          {t.cancel}
        </Button>
      )}
      {dates.failed + dates.cancelled > 0 && (
        <Button kind="primary" icon={RotateCw} onClick={rerun}>
          {dates.failed > 0 ? withFailed : t.rerunCancelled}
        </Button>
      )}
    </>
  );
}

function BackfillView({ backfill }: { backfill: Backfill }) {
  const { id, job, job_name: name, concurrency, dates, total } = backfill;
  const facts = [
    rangeOf(backfill),
    backfill.timezone,
    concurrency && t.atOnce(concurrency),
    t.startedBy(backfill.actor),
  ];
  return (
    <Page
      title={`${t.title(name)} #${id}`}
      badge={<Status pill state={backfill.state} />}
      subtitle={facts.filter(Boolean).join(' · ')}
      back={{ href: href('/backfills'), label: common.backfills }}
      actions={[
        <Button href={href(`/jobs/${job}`)}>{common.job}</Button>,
        <Button href={href('/flows', { backfill: id })}>{common.flows}</Button>,
        can('operator', backfill.group) && <Actions {...backfill} />,
      ]}
    >
      <Progress counts={dates} total={total} />
      <div class="stats">
        {DATE_STATES.map((state) => (
          <Stat
            icon={iconOf(state)}
            label={states[state]}
            value={dates[state]}
            tone={state === 'failed' && dates.failed > 0 && 'bad'}
            href={href(`/backfills/${id}`, { state })}
          />
        ))}
      </div>
      <Grid backfill={backfill} />
    </Page>
  );
}

export function BackfillPage({ id }: { id: string }) {
  return (
    <Loaded page query={useQuery('/backfills/{id}', { id })}>
      {(backfill) => <BackfillView backfill={backfill} />}
    </Loaded>
  );
}
