import {
  CirclePlay,
  Clock,
  CopyPlus,
  History,
  Pause,
  Pencil,
  Play,
  RotateCw,
  SlidersHorizontal,
  Trash2,
} from 'lucide-preact';
import { post, remove } from '../../api/client';
import type { Job } from '../../api/types';
import { href, navigate, useParams } from '../../lib/router';
import { showNewRun } from '../../parts/rerun';
import { RerunDialog } from '../../parts/rerun-dialog';
import { t as parts } from '../../parts/text';
import { Button } from '../../ui/button';
import { confirmDelete, openDialog } from '../../ui/dialog';
import { Menu } from '../../ui/menu';
import { common } from '../../ui/text';
import { BackfillDialog } from '../backfills/dialog';
import { togglePaused } from '../jobs/actions';
import { t as jobs } from '../jobs/text';
import { TriggerDialog } from './dialogs';
import { t } from './text';

export function JobActions({ job }: { job: Job }) {
  const { id, paused, schedule } = job;
  const { broken } = job.status;
  const shown = useParams();
  const deleteJob = () => remove('/jobs/{id}', { id }).then(() => navigate('/jobs'));
  return (
    <>
      <Menu>
        <Button
          kind="plain"
          icon={SlidersHorizontal}
          onClick={() => openDialog(<TriggerDialog job={job} initial="now" />)}
        >
          {t.runWith}
        </Button>
        <Button
          kind="plain"
          icon={Clock}
          onClick={() => openDialog(<TriggerDialog job={job} initial="delay" />)}
        >
          {t.runLater}
        </Button>
        <Button
          kind="plain"
          icon={RotateCw}
          onClick={() => openDialog(<RerunDialog job={job} shown={shown} />)}
        >
          {parts.rerunFailures}
        </Button>
        {(schedule?.cron || schedule?.every) && (
          <Button
            kind="plain"
            icon={History}
            onClick={() => openDialog(<BackfillDialog job={job} />)}
          >
            {common.backfill}
          </Button>
        )}
        <Button kind="plain" icon={CopyPlus} href={href('/jobs/new', { copy: id })}>
          {t.duplicate}
        </Button>
        <Button
          kind="plain"
          icon={Trash2}
          onClick={() => confirmDelete(job.name, deleteJob, jobs.deleteText)}
        >
          {common.delete}
        </Button>
      </Menu>
      {!broken && (
        <Button icon={paused ? CirclePlay : Pause} onClick={() => togglePaused(job)}>
          {paused ? jobs.resume : jobs.pause}
        </Button>
      )}
      <Button kind={broken && 'primary'} icon={Pencil} href={href(`/jobs/${id}/edit`)}>
        {common.edit}
      </Button>
      <Button
        kind={broken ? undefined : 'primary'}
        icon={Play}
        onClick={() => post('/jobs/{id}/trigger', { id }).then(showNewRun)}
      >
        {jobs.runNow}
      </Button>
    </>
  );
}
