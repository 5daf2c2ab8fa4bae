import { Ban } from 'lucide-preact';
import { remove } from '../../api/client';
import { useQuery } from '../../api/query';
import { can } from '../../api/session';
import type { Job } from '../../api/types';
import { formatBytes, formatRate } from '../../lib/format';
import { href } from '../../lib/router';
import { reasons } from '../../parts/terms';
import { t as parts } from '../../parts/text';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { confirmThen } from '../../ui/dialog';
import { Stat } from '../../ui/stat';
import { common } from '../../ui/text';
import { Elapsed, When } from '../../ui/time';
import { toast } from '../../ui/toast';
import { t } from './text';

function askToCancel({ id }: Job, waiting: number) {
  confirmThen({
    title: t.cancelTitle(waiting),
    text: t.cancelText,
    action: t.cancelAll,
    onConfirm: async () =>
      toast(t.cancelled((await remove('/jobs/{id}/backlog', { id })).cancelled)),
  });
}

/** The requested fires that have not started, if there are any. */
export function JobBacklog({ job }: { job: Job }) {
  const backlog = useQuery('/jobs/{id}/backlog', { id: job.id }).data;
  if (!backlog?.waiting) return null;
  const { waiting, bytes, oldest, next_due: next, rate, reason } = backlog;
  const cancel = can('operator', job.group) && (
    <Button icon={Ban} onClick={() => askToCancel(job, waiting)}>
      {t.cancelAll}
    </Button>
  );
  return (
    <Card flush title={common.backlog} actions={cancel} foot={reason && t.because(reasons[reason])}>
      <div class="stats">
        <Stat
          label={common.waiting}
          value={waiting}
          note={formatBytes(bytes)}
          href={href(`/jobs/${job.id}`, { state: 'pending' })}
        />
        {oldest ? (
          <Stat label={parts.oldest} value={<Elapsed from={oldest} />} note={t.sinceDue} />
        ) : (
          <Stat label={parts.nextDue} value={<When time={next} />} note={t.noneDue} />
        )}
        <Stat label={parts.rate} value={formatRate(rate)} note={t.recently} />
      </div>
    </Card>
  );
}
