import {
  CirclePlay,
  CopyPlus,
  History,
  Pause,
  Pencil,
  Play,
  SlidersHorizontal,
  Trash2,
} from 'lucide-preact';
import { post, remove } from '../../api/client';
import type { Job } from '../../api/types';
import { href, navigate } from '../../lib/router';
import { showNewRun } from '../../parts/rerun';
import { Button } from '../../ui/button';
import { confirmDelete, openDialog } from '../../ui/dialog';
import { common } from '../../ui/text';
import { togglePaused } from '../jobs/actions';
import { t as jobs } from '../jobs/text';
import { BackfillDialog, TriggerDialog } from './dialogs';
import { t } from './text';

export function JobActions({ job }: { job: Job }) {
  const { id, paused, schedule } = job;
  const deleteJob = () => remove('/jobs/{id}', { id }).then(() => navigate('/jobs'));
  return (
    <>
      <Button
        icon={Trash2}
        label={common.delete}
        onClick={() => confirmDelete(job.name, deleteJob, jobs.deleteText)}
      />
      <Button icon={CopyPlus} label={t.duplicate} href={href('/jobs/new', { copy: id })} />
      {(schedule?.cron || schedule?.every) && (
        <Button
          icon={History}
          label={t.backfill}
          onClick={() => openDialog(<BackfillDialog job={job} />)}
        />
      )}
      <Button
        icon={SlidersHorizontal}
        label={t.runWith}
        onClick={() => openDialog(<TriggerDialog job={job} />)}
      />
      <Button icon={paused ? CirclePlay : Pause} onClick={() => togglePaused(job)}>
        {paused ? jobs.resume : jobs.pause}
      </Button>
      <Button icon={Pencil} href={href(`/jobs/${id}/edit`)}>
        {common.edit}
      </Button>
      <Button
        kind="primary"
        icon={Play}
        onClick={() => post('/jobs/{id}/trigger', { id }).then(showNewRun)}
      >
        {jobs.runNow}
      </Button>
    </>
  );
}
