import { Undo2 } from 'lucide-preact';
import { get, post } from '../../api/client';
import { usePaged } from '../../api/query';
import { can } from '../../api/session';
import type { Job, Schemas } from '../../api/types';
import { Changes } from '../../parts/changes';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { FormDialog, openDialog } from '../../ui/dialog';
import { Pager } from '../../ui/paged-table';
import { Loaded } from '../../ui/states';
import { common } from '../../ui/text';
import { When } from '../../ui/time';
import { t } from './text';

async function askToRestore(job: Job, revision: number) {
  const args = { id: job.id, revision };
  const { changes } = await get('/jobs/{id}/revisions/{revision}', {
    ...args,
    compare: job.revision,
  });
  const isCurrent = revision === job.revision;
  const restore = () =>
    post('/jobs/{id}/revisions/{revision}/restore', args, undefined, { revision: job.revision });
  openDialog(
    <FormDialog title={t.restoreTitle(revision)} action={t.restore} onSubmit={restore}>
      <p class="muted">{isCurrent ? t.restoreCurrentText : t.restoreText}</p>
      {!isCurrent && (
        <Changes changes={changes.filter(({ field }) => !/^(paused|secrets)/.test(field))} />
      )}
    </FormDialog>,
  );
}

function Entry({ job, entry }: { job: Job; entry: Schemas['Revision'] }) {
  const { revision } = entry;
  const isCurrent = revision === job.revision;
  // A revision is a copy of its own, so it can replace a definition that was damaged.
  const restorable = !isCurrent || job.status.broken;
  return (
    <div class="grow stack tight">
      <div class="row">
        <strong>{`${common.revision} ${revision}`}</strong>
        <span class="muted small grow">
          {entry.actor} · <When time={entry.at} />
        </span>
        {isCurrent && <span class="tag">{t.current}</span>}
        {restorable && can('operator', job.group) && (
          <Button icon={Undo2} onClick={() => askToRestore(job, revision)}>
            {t.restore}
          </Button>
        )}
      </div>
      {revision === 1 ? (
        <p class="muted">{t.firstRevision}</p>
      ) : (
        <Changes changes={entry.changes} />
      )}
    </div>
  );
}

export function Revisions({ job }: { job: Job }) {
  const list = usePaged('/jobs/{id}/revisions', { id: job.id }, { size: 20 });
  return (
    <Card flush>
      <Loaded query={list}>
        {({ items }) => (
          <ol class="list">
            {items.map((entry) => (
              <li key={entry.revision}>
                <Entry job={job} entry={entry} />
              </li>
            ))}
          </ol>
        )}
      </Loaded>
      <Pager {...list} />
    </Card>
  );
}
