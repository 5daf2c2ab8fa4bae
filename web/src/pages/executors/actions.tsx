import { post } from '../../api/client';
import { can } from '../../api/session';
import type { Executor } from '../../api/types';
import { formatCount, formatTime } from '../../lib/format';
import { href } from '../../lib/router';
import { tagsOf } from '../../parts/links';
import { Button } from '../../ui/button';
import { Facts } from '../../ui/card';
import { CloseButton, Dialog, FormDialog, openDialog } from '../../ui/dialog';
import { Notice } from '../../ui/notice';
import { common } from '../../ui/text';
import { abilities, t } from './text';

function DrainDialog({ group, id }: Executor) {
  return (
    <FormDialog
      title={t.drainTitle(id)}
      action={t.drain}
      onSubmit={() => post('/executors/drain', {}, { group, id })}
    >
      <p class="muted">{t.drainText}</p>
      <a class="link" href={href('/assignments', { group, remove: id })}>
        {t.seeMoves}
      </a>
    </FormDialog>
  );
}

export function ExecutorActions(executor: Executor) {
  const { group, id, state, drained } = executor;
  if (!can('operator', group)) return null;
  return (
    <div class="row">
      {state === 'offline' && (
        <Button onClick={() => post('/executors/forget', {}, { group, id })}>{t.forget}</Button>
      )}
      {drained && (
        <Button onClick={() => post('/executors/undrain', {}, { group, id })}>{t.undrain}</Button>
      )}
      {state !== 'offline' && !drained && (
        <Button onClick={() => openDialog(<DrainDialog {...executor} />)}>{t.drain}</Button>
      )}
    </div>
  );
}

export function ExecutorDialog(executor: Executor) {
  const { group, id, problem } = executor;
  return (
    <Dialog title={id}>
      {problem && (
        <Notice tone="bad" title={t.unfit(id)}>
          <p class="wrap">{problem}</p>
        </Notice>
      )}
      <Facts
        items={[
          [common.group, group],
          [t.address, executor.address],
          [t.protocol, executor.protocol],
          [t.version, executor.version],
          [common.weight, executor.weight],
          [t.joined, formatTime(executor.joined_at)],
          [t.runsSent, formatCount(executor.started)],
          [t.tasks, executor.tasks.join(', ')],
          [t.abilities, executor.abilities.map((each) => abilities[each]).join(', ') || t.nothing],
          [t.users, executor.users && (executor.users.join(', ') || t.nothing)],
          [t.interpreters, executor.interpreters.join(', ')],
          [t.handlers, [...executor.handlers, ...executor.inline_handlers].join(', ')],
          [common.labels, tagsOf(executor.labels)],
        ]}
      />
      <div class="row">
        <Button href={href('/runs', { group, executor: id })}>{common.runs}</Button>
        <Button href={href('/assignments', { group, executor: id })}>{common.assignments}</Button>
        <span class="grow" />
        <CloseButton />
      </div>
    </Dialog>
  );
}
