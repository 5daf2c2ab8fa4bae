import { CirclePlay, Pause, Play, Trash2 } from 'lucide-preact';
import { post } from '../../api/client';
import type { Body, Job } from '../../api/types';
import { Button } from '../../ui/button';
import { confirmDelete } from '../../ui/dialog';
import { BulkBar, reportBulk, type Selection } from '../../ui/selection';
import { common } from '../../ui/text';
import { t } from './text';

export function JobBulkBar({ selection }: { selection: Selection<Job> }) {
  const ids = selection.rows.map(({ id }) => id);
  const bulk = (action: Body<'post', '/jobs/bulk'>['action']) => async () =>
    reportBulk(selection, await post('/jobs/bulk', {}, { action, ids }));
  const askToDelete = () => confirmDelete(t.jobCount(ids.length), bulk('delete'), t.deleteText);
  return (
    <BulkBar selection={selection}>
      <Button icon={Play} onClick={bulk('trigger')}>
        {t.runNow}
      </Button>
      <Button icon={Pause} onClick={bulk('pause')}>
        {t.pause}
      </Button>
      <Button icon={CirclePlay} onClick={bulk('resume')}>
        {t.resume}
      </Button>
      <Button icon={Trash2} onClick={askToDelete}>
        {common.delete}
      </Button>
    </BulkBar>
  );
}
