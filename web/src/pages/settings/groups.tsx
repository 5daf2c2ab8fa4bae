import { KeyRound, Wrench } from 'lucide-preact';
import { post, remove } from '../../api/client';
import { usePaged } from '../../api/query';
import { can } from '../../api/session';
import type { Body, Group } from '../../api/types';
import { useDraft } from '../../forms/draft';
import { TextField, TimeField } from '../../forms/inputs';
import { formatCount } from '../../lib/format';
import { href } from '../../lib/router';
import { GroupDialog } from '../../parts/group-dialog';
import { WaitingLink } from '../../parts/links';
import { MaintenanceNotice } from '../../parts/maintenance';
import { Status } from '../../parts/status';
import { t as parts } from '../../parts/text';
import { TokenDialog } from '../../parts/token-dialog';
import { Button } from '../../ui/button';
import { FormDialog, openDialog } from '../../ui/dialog';
import type { Column } from '../../ui/table';
import { common } from '../../ui/text';
import { When } from '../../ui/time';
import { Collection } from '../../parts/collection';
import { t } from './text';

function RotateDialog({ name }: { name: string }) {
  const { value, bind } = useDraft<Body<'post', '/groups/{name}/rotate-token'>>({ grace: '24h' });
  async function rotate() {
    const { token } = await post('/groups/{name}/rotate-token', { name }, value);
    openDialog(<TokenDialog title={parts.executorToken} group={name} token={token} />);
  }
  return (
    <FormDialog title={t.rotateTitle(name)} action={t.rotate} onSubmit={rotate}>
      <TextField {...bind('grace')} label={t.grace} hint={t.graceHint} required />
      <TextField
        {...bind('token')}
        label={parts.executorToken}
        placeholder={parts.generated}
        mono
      />
    </FormDialog>
  );
}

/** Starts a group's maintenance, or changes its end. */
function MaintenanceDialog({ group: { name, status } }: { group: Group }) {
  const { value, bind } = useDraft({ until: status.maintenance?.until ?? undefined });
  return (
    <FormDialog
      title={parts.maintenanceOf(name)}
      action={status.maintenance ? common.save : parts.startMaintenance}
      onSubmit={() => post('/groups/{name}/maintenance', { name }, value)}
    >
      <p class="muted">{parts.maintenanceText}</p>
      <TimeField {...bind('until')} label={parts.until} hint={parts.untilHint} />
    </FormDialog>
  );
}

function Actions({ group }: { group: Group }) {
  const { name } = group;
  return (
    <>
      {can('operator', name) && (
        <Button
          kind="plain"
          icon={Wrench}
          label={parts.maintenanceOf(name)}
          onClick={() => openDialog(<MaintenanceDialog group={group} />)}
        />
      )}
      {can('administrator', name) && (
        <Button
          kind="plain"
          icon={KeyRound}
          label={t.rotateTitle(name)}
          onClick={() => openDialog(<RotateDialog name={name} />)}
        />
      )}
    </>
  );
}

const link = (to: string, { name }: Group, text: string) => (
  <a class="link" href={href(to, { group: name })}>
    {text}
  </a>
);

const columns = (): Column<Group>[] => [
  {
    title: common.description,
    class: 'minor fill',
    cell: (group) =>
      group.status.maintenance ? (
        <Status pill state="maintenance" />
      ) : (
        <span class="muted clip">{group.description}</span>
      ),
  },
  { title: common.jobs, cell: (group) => link('/jobs', group, formatCount(group.status.jobs)) },
  {
    title: common.executors,
    cell: (group) => link('/executors', group, t.online(group.status.executors.online)),
  },
  {
    title: common.backlog,
    class: 'minor',
    cell: ({ name, status }) => <WaitingLink group={name} count={status.waiting} />,
  },
  {
    title: t.ring,
    class: 'minor',
    cell: (group) => link('/assignments', group, group.ring?.scheme ?? 'balanced'),
  },
  {
    title: t.oldTokenEnds,
    class: 'minor',
    cell: (group) => <When time={group.status.previous_token_until} />,
  },
];

export function Groups() {
  const list = usePaged('/groups', {});
  return (
    <>
      {list.data?.items.map((group) => <MaintenanceNotice key={group.name} group={group} />)}
      <Collection
        title={t.groups}
        list={list}
        columns={columns()}
        create={can('administrator') && { label: parts.newGroup, dialog: <GroupDialog /> }}
        edit={(group) => can('administrator', group.name) && <GroupDialog group={group} />}
        remove={can('administrator') && { run: (name) => remove('/groups/{name}', { name }) }}
        more={(group) => <Actions group={group} />}
      />
    </>
  );
}
