import type { JobDefinition, Schemas } from '../../api/types';
import type { Draft } from '../../forms/draft';
import { FieldGroup } from '../../forms/field';
import { Checkbox, NumberListField, SelectField, TextField } from '../../forms/inputs';
import { MapField } from '../../forms/rows';
import { t as parts } from '../../parts/text';
import { Card } from '../../ui/card';
import { plainOptions, Segments } from '../../ui/choice';
import { CodeEditor } from '../../ui/code-editor';
import { common } from '../../ui/text';
import { useKind } from './kinds';
import { t } from './text';

export type JobDraft = Draft<JobDefinition>;

const BLANKS = {
  command: { command: '' },
  script: { script: '' },
  http: { http: { url: '' } },
  handler: { handler: '' },
};
const KINDS = Object.keys(BLANKS) as (keyof typeof BLANKS)[];
const METHODS = plainOptions<string>(['GET', 'POST', 'PUT', 'PATCH', 'DELETE', 'HEAD']);
const INTERPRETERS = ['sh', 'bash', 'python3', 'node', 'php', 'pwsh', 'groovy'];

function Script({ bind, value: { task } }: JobDraft) {
  const { script = '', interpreter } = task;
  return (
    <>
      <FieldGroup name="task.script" label={t.script}>
        <CodeEditor
          label={t.script}
          value={script}
          interpreter={interpreter || (/^#!.*/.exec(script)?.[0] ?? '')}
          onChange={bind('task.script').onChange}
        />
      </FieldGroup>
      <TextField
        {...bind('task.interpreter')}
        label={t.interpreter}
        hint={t.interpreterHint}
        suggestions={INTERPRETERS}
        mono
      />
    </>
  );
}

function Http({ bind }: JobDraft) {
  return (
    <>
      <div class="fields">
        <TextField {...bind('task.http.url')} label="URL" placeholder="https://" required mono />
        <SelectField {...bind('task.http.method')} label={t.method} options={METHODS} />
      </div>
      <MapField {...bind('task.http.headers')} label={t.headers} />
      <MapField {...bind('secrets.headers')} label={t.secretHeaders} hint={t.secretHint} secret />
      <TextField {...bind('task.http.body')} label={t.body} rows={3} mono />
      <NumberListField
        {...bind('task.http.success_statuses')}
        label={parts.successStatuses}
        hint={t.statusesHint}
        placeholder="2xx"
      />
      <Checkbox {...bind('task.http.follow_redirects')} label={t.followRedirects} />
    </>
  );
}

export function TaskCard(draft: JobDraft) {
  const { bind, value } = draft;
  const [kind, setKind] = useKind<(typeof KINDS)[number], Schemas['Task']>(
    BLANKS,
    value.task,
    bind('task').onChange,
  );
  const kinds = (
    <Segments
      label={t.taskKind}
      value={kind}
      options={KINDS.map((each) => [each, t[each]])}
      onChange={setKind}
    />
  );
  return (
    <Card title={t.task} actions={kinds}>
      {kind === 'command' && (
        <TextField
          {...bind('task.command')}
          label={t.command}
          hint={t.commandHint}
          rows={2}
          required
          mono
        />
      )}
      {kind === 'script' && <Script {...draft} />}
      {kind === 'http' && <Http {...draft} />}
      {kind === 'handler' && (
        <TextField {...bind('task.handler')} label={t.handler} hint={t.handlerHint} required mono />
      )}
      <TextField {...bind('params')} label={common.params} hint={t.paramsHint} rows={1} mono />
    </Card>
  );
}
