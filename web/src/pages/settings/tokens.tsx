import { post, remove } from '../../api/client';
import { usePaged } from '../../api/query';
import type { Body } from '../../api/types';
import { useDraft } from '../../forms/draft';
import { TextField } from '../../forms/inputs';
import { TokenDialog } from '../../parts/token-dialog';
import { FormDialog, openDialog } from '../../ui/dialog';
import { common } from '../../ui/text';
import { When } from '../../ui/time';
import { Collection } from '../../parts/collection';
import { rolesColumn, RolesField } from './roles';
import { t } from './text';

function NewTokenDialog() {
  const { value, bind } = useDraft<Body<'post', '/tokens'>>({ name: '', roles: { '*': 'viewer' } });
  async function create() {
    const { name, token } = await post('/tokens', {}, value);
    openDialog(<TokenDialog title={name} token={token} />);
  }
  return (
    <FormDialog title={t.newToken} action={common.create} onSubmit={create}>
      <TextField {...bind('name')} label={common.name} required />
      <TextField
        {...bind('expires_in')}
        label={t.expiresIn}
        hint={t.expiresHint}
        placeholder={t.never}
      />
      <RolesField {...bind('roles')} />
    </FormDialog>
  );
}

export function Tokens() {
  return (
    <Collection
      title={t.tokens}
      list={usePaged('/tokens', {})}
      columns={[
        rolesColumn(),
        { title: t.createdBy, class: 'minor', cell: (token) => token.created_by },
        {
          title: t.expires,
          class: 'minor',
          cell: ({ expires_at: end }) => (end ? <When time={end} /> : t.never),
        },
      ]}
      create={{ label: t.newToken, dialog: <NewTokenDialog /> }}
      remove={{
        action: t.revoke,
        text: t.revokeText,
        run: (name) => remove('/tokens/{name}', { name }),
      }}
    />
  );
}
