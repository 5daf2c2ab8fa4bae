import { useAll, useQuery } from '../../api/query';
import { can } from '../../api/session';
import type { Job, JobDefinition } from '../../api/types';
import { href, useParams } from '../../lib/router';
import { definitionOf } from '../../parts/definition';
import { Notice } from '../../ui/notice';
import { Page } from '../../ui/page';
import { Loaded } from '../../ui/states';
import { common } from '../../ui/text';
import { Editor } from './editor';
import { t } from './text';

const once = { every: 0 };

function useOperatedGroups() {
  const { data, error } = useAll('/groups', {}, once);
  return { error, data: data?.map(({ name }) => name).filter((name) => can('operator', name)) };
}

/** Secrets cannot be read, so a copy has none. */
const copyOf = (job: Job): JobDefinition => ({
  ...definitionOf(job),
  name: `${job.name}-copy`,
  secrets: undefined,
});

export function NewJobPage() {
  const params = useParams();
  const original = useQuery('/jobs/{id}', params.copy ? { id: params.copy } : null, once);
  return (
    <Page title={t.newJob} back={{ href: href('/jobs'), label: common.jobs }}>
      <Loaded query={useOperatedGroups()}>
        {(groups) => {
          const group = groups.find((name) => name === params.group) ?? groups[0];
          if (!group) return <Notice tone="warn">{t.noGroup}</Notice>;
          if (!params.copy)
            return <Editor groups={groups} initial={{ name: '', group, task: { command: '' } }} />;
          return (
            <Loaded query={original}>
              {(job) => <Editor groups={groups} initial={copyOf(job)} />}
            </Loaded>
          );
        }}
      </Loaded>
    </Page>
  );
}

export function EditJobPage({ id }: { id: string }) {
  const groups = useOperatedGroups().data ?? [];
  return (
    <Loaded page query={useQuery('/jobs/{id}', { id }, once)}>
      {(job) => (
        <Page title={t.editJob(job.name)} back={{ href: href(`/jobs/${id}`), label: job.name }}>
          {can('operator', job.group) ? (
            <Editor job={job} initial={definitionOf(job)} groups={groups} />
          ) : (
            <Notice tone="warn">{t.notAllowed}</Notice>
          )}
        </Page>
      )}
    </Loaded>
  );
}
