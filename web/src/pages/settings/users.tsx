import { post, put, remove } from '../../api/client';
import { usePaged } from '../../api/query';
import type { Schemas } from '../../api/types';
import { useDraft } from '../../forms/draft';
import { TextField } from '../../forms/inputs';
import { FormDialog } from '../../ui/dialog';
import { common } from '../../ui/text';
import { When } from '../../ui/time';
import { Collection } from '../../parts/collection';
import { rolesColumn, RolesField } from './roles';
import { t } from './text';

type Input = Pick<Schemas['User'], 'name' | 'roles'> & { password?: string };

function UserDialog({ user }: { user?: Schemas['User'] }) {
  const { value, bind } = useDraft<Input>(user ?? { name: '', roles: { '*': 'viewer' } });
  const { name, roles, password } = value;
  const save = () =>
    user
      ? put('/users/{name}', { name }, { roles, password })
      : post('/users', {}, { name, roles, password: password ?? '' });
  return (
    <FormDialog
      title={user?.name ?? t.newUser}
      action={user ? common.save : common.create}
      onSubmit={save}
    >
      {!user && <TextField {...bind('name')} label={common.name} required />}
      <TextField
        {...bind('password')}
        label={common.password}
        hint={t.passwordHint}
        placeholder={user && common.unchanged}
        type="password"
        autocomplete="new-password"
        required={!user}
      />
      <RolesField {...bind('roles')} />
    </FormDialog>
  );
}

export function Users() {
  return (
    <Collection
      title={t.users}
      list={usePaged('/users', {})}
      columns={[
        rolesColumn(),
        { title: common.created, class: 'minor', cell: (user) => <When time={user.created_at} /> },
      ]}
      create={{ label: t.newUser, dialog: <UserDialog /> }}
      edit={(user) => <UserDialog user={user} />}
      remove={{ run: (name) => remove('/users/{name}', { name }) }}
    />
  );
}
