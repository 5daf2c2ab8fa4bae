import { useState } from 'preact/hooks';
import { ApiError, post } from '../../api/client';
import { getAll } from '../../api/query';
import type { Args, Body, Schemas } from '../../api/types';
import { Field } from '../../forms/field';
import { Form } from '../../forms/form';
import { Checkbox } from '../../forms/inputs';
import { Changes } from '../../parts/changes';
import { definitionOf } from '../../parts/definition';
import { upstreamsOf } from '../../parts/schedule';
import { t as parts } from '../../parts/text';
import { TokenDialog } from '../../parts/token-dialog';
import { warningWords } from '../../parts/warnings';
import { Facts } from '../../ui/card';
import { closeDialog, Dialog, openDialog } from '../../ui/dialog';
import { Notice } from '../../ui/notice';
import { common } from '../../ui/text';
import { messageOf, toast } from '../../ui/toast';
import { t } from './text';

type Plan = Schemas['ApplyResult'];

const MOST_LISTED = 30;

/** Ids and secrets are left out, so that the file can be applied to another installation. */
export async function exportJobs(filter: Args<'get', '/jobs'>): Promise<void> {
  const jobs = (await getAll('/jobs', { ...filter, form: 'brief' })).map((job) => ({
    ...definitionOf(job),
    secrets: undefined,
    after: job.after && upstreamsOf(job).map((upstream) => ({ ...upstream, id: undefined })),
  }));
  const href = URL.createObjectURL(new Blob([JSON.stringify({ jobs }, null, 2)]));
  Object.assign(document.createElement('a'), { href, download: 'rota-jobs.json' }).click();
  URL.revokeObjectURL(href);
}

async function readExport(file?: File): Promise<Body<'post', '/jobs/apply'>> {
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(await file?.arrayBuffer());
    const content = JSON.parse(text) as Body<'post', '/jobs/apply'> | null;
    if (Array.isArray(content?.jobs)) return content;
  } catch (error) {
    throw new ApiError(400, `${t.notAnExport} ${messageOf(error)}`, 'file');
  }
  throw new ApiError(400, t.notAnExport, 'file');
}

function PlanSummary({ plan }: { plan: Plan }) {
  const changed = [...plan.groups, ...plan.pools, ...plan.calendars, ...plan.jobs].filter(
    ({ action }) => action !== 'unchanged',
  );
  const warned = plan.jobs.filter(({ warnings }) => warnings);
  const kinds = ['created', 'updated', 'deleted', 'unchanged'] as const;
  return (
    <>
      <Facts items={kinds.map((kind) => [t[kind], t.jobCount(plan[kind])])} />
      {warned.slice(0, MOST_LISTED).map(({ name, warnings = [] }) => (
        <Notice tone="warn" title={name}>
          {warnings.map((warning) => (
            <p>{warningWords(warning)}</p>
          ))}
        </Notice>
      ))}
      {changed.slice(0, MOST_LISTED).map(({ name, action, changes = [] }) => (
        <div class="stack tight">
          <span class="inline">
            <span class="tag">{t[action]}</span>
            <span class="name clip">{name}</span>
          </span>
          <Changes changes={changes} />
        </div>
      ))}
      {changed.length > MOST_LISTED && '…'}
    </>
  );
}

/** Shows what a file would change, and only then applies it. */
export function ImportDialog() {
  const [input, setInput] = useState<{ file?: File; prune?: boolean; plan?: Plan }>({});
  const { file, prune, plan } = input;

  async function submit() {
    const body = await readExport(file);
    const groups = [...new Set(body.jobs?.map((job) => job.group))];
    const result = await post(
      '/jobs/apply',
      {},
      { ...body, dry_run: !plan, prune: prune ? groups : [] },
    );
    if (!plan)
      return setInput((present) => (present === input ? { ...input, plan: result } : present));
    toast(common.saved);
    const tokens = result.groups.flatMap(({ name, token }) => (token ? `${name}: ${token}` : []));
    if (tokens.length === 0) return closeDialog();
    openDialog(<TokenDialog title={parts.executorToken} token={tokens.join('\n')} />);
  }

  return (
    <Dialog title={t.importTitle}>
      <Form action={plan ? t.apply : t.preview} onSubmit={submit} onCancel={closeDialog}>
        <Field name="file" label={t.file} hint={t.fileHint}>
          {(control) => (
            <input
              {...control}
              class="input"
              type="file"
              accept=".json"
              required
              onChange={(event) => setInput({ prune, file: event.currentTarget.files?.[0] })}
            />
          )}
        </Field>
        <Checkbox label={t.prune} value={prune} onChange={(on) => setInput({ file, prune: on })} />
        {plan && <PlanSummary plan={plan} />}
      </Form>
    </Dialog>
  );
}
