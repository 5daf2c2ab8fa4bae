import { Ban, LockOpen, RotateCw } from 'lucide-preact';
import { post } from '../../api/client';
import { usePaged, useQuery } from '../../api/query';
import { can } from '../../api/session';
import type { Run } from '../../api/types';
import { formatTime } from '../../lib/format';
import { href } from '../../lib/router';
import { poolHref } from '../../parts/links';
import { rerun } from '../../parts/rerun';
import { isFinished, Status, toneOf } from '../../parts/status';
import { reasons, states } from '../../parts/terms';
import { t as parts } from '../../parts/text';
import { Button } from '../../ui/button';
import { Notice } from '../../ui/notice';
import { Page } from '../../ui/page';
import { Meter } from '../../ui/stat';
import { Loaded } from '../../ui/states';
import { common } from '../../ui/text';
import { When } from '../../ui/time';
import { toast } from '../../ui/toast';
import { RunDetails } from './details';
import { LogCard } from './log';
import { t } from './text';
import { Timeline } from './timeline';

/** A fire with more runs than this is read less often. */
const MANY_RUNS = 100;

/** Why the run is in its state, unless all is well. */
function Verdict({ run }: { run: Run }) {
  const { id, state, reason, executor, last_scheduled_at: last } = run;
  if (state === 'succeeded' || state === 'running') return null;
  const release = run.held && can('operator', run.group) && (
    <Button icon={LockOpen} onClick={() => post('/runs/{id}/release', { id })}>
      {t.release}
    </Button>
  );
  const pool = reason === 'pool' && run.message_arguments.pool;
  const seePool = pool && <Button href={poolHref(pool)}>{t.seePool}</Button>;
  const title = [
    executor && run.started_at ? t.stateOn(states[state], executor) : states[state],
    reason && reasons[reason],
  ];
  return (
    <Notice
      tone={toneOf(state)}
      title={title.filter(Boolean).join(' · ')}
      action={release || seePool}
    >
      {reason === 'delayed' ? (
        <p>
          {t.startsAt(formatTime(run.scheduled_at))} · <When time={run.scheduled_at} />
        </p>
      ) : (
        run.message && <p class="wrap">{run.message}</p>
      )}
      {run.count > 1 && last && <p>{t.stretch(run.count, formatTime(last))}</p>}
      {run.held && <p class="muted">{t.held}</p>}
    </Notice>
  );
}

function Actions({ run, fire }: { run: Run; fire: Run[] }) {
  const { id } = run;
  const isGoing = [run, ...fire].some(({ state }) => !isFinished(state));
  const mayBeGoing = run.state === 'lost' && run.held;
  // A step is rerun as a whole, and one that its upstream jobs held back is rerun from those.
  const canRerun = run.flow ? !isGoing && run.reason !== 'upstream' : isFinished(run.state);
  async function cancel() {
    await post('/runs/{id}/cancel', { id });
    // Its executor is out of reach, so nothing else shows that the click did anything.
    if (mayBeGoing) toast(t.stopAsked);
  }
  return (
    <>
      {(isGoing || mayBeGoing) && (
        <Button icon={Ban} onClick={cancel}>
          {run.item === undefined ? t.cancel : t.cancelItems}
        </Button>
      )}
      {canRerun && run.job_name !== null && (
        <Button kind="primary" icon={RotateCw} onClick={() => rerun(id)}>
          {run.flow ? parts.rerunInFlow : parts.rerun}
        </Button>
      )}
    </>
  );
}

function RunView({ run }: { run: Run }) {
  const others =
    usePaged(
      '/runs',
      { fire: run.fire },
      { size: 1000, every: run.shard_total > MANY_RUNS ? 5 : 1 },
    ).data?.items ?? [];
  const fire = [run, ...others.filter(({ id }) => id !== run.id)];
  const related = fire.filter(
    (each) => run.item === undefined || each.shard_index === run.shard_index,
  );
  const flow = useQuery('/flows/{id}', run.flow ? { id: run.flow } : null, { every: 0 }).data;
  const back =
    run.job_name === null
      ? { href: href('/runs'), label: common.runs }
      : { href: href(`/jobs/${run.job}`), label: run.job_name };
  return (
    <Page
      title={`${run.job_name ?? common.run} #${run.id}`}
      badge={<Status pill state={run.state} />}
      back={back}
      actions={can('operator', run.group) && <Actions run={run} fire={fire} />}
    >
      <Verdict run={run} />
      {run.state === 'running' && run.progress !== null && (
        <div class="row busy">
          <Meter label={common.progress} fraction={run.progress / 100} />
          <strong>{run.progress}%</strong>
        </div>
      )}
      <div class="main-aside">
        <div class="stack">
          {run.state !== 'skipped' && [
            <LogCard id={run.id} />,
            <Timeline
              current={run}
              runs={related}
              flowStart={run.trigger === 'flow' ? flow?.started_at : undefined}
            />,
          ]}
        </div>
        <RunDetails run={run} flow={flow} />
      </div>
    </Page>
  );
}

export function RunPage({ id }: { id: string }) {
  return (
    <Loaded page query={useQuery('/runs/{id}', { id })}>
      {(run) => <RunView run={run} />}
    </Loaded>
  );
}
