import { KeyRound, LogOut } from 'lucide-preact';
import { identity, put } from '../api/client';
import { signOut } from '../api/session';
import { useDraft } from '../forms/draft';
import { TextField } from '../forms/inputs';
import { roles } from '../parts/terms';
import { Button } from '../ui/button';
import { FormDialog, openDialog } from '../ui/dialog';
import { common } from '../ui/text';
import { toast } from '../ui/toast';
import { t } from './text';

function PasswordDialog() {
  const { value, bind } = useDraft({ current_password: '', password: '' });
  const save = () => put('/session/password', {}, value).then(() => toast(common.saved));
  const secret = { type: 'password', required: true } as const;
  return (
    <FormDialog title={t.changePassword} action={common.save} onSubmit={save}>
      <TextField
        {...bind('current_password')}
        {...secret}
        label={t.currentPassword}
        autocomplete="current-password"
      />
      <TextField
        {...bind('password')}
        {...secret}
        label={t.newPassword}
        autocomplete="new-password"
      />
    </FormDialog>
  );
}

export function Account() {
  const user = identity.value;
  if (!user) return null;
  const held = [...new Set(Object.values(user.roles))].map((role) => roles[role]);
  return (
    <div class="row account">
      <div class="grow">
        <span class="name clip">{user.name}</span>
        <span class="muted small clip">{held.join(', ')}</span>
      </div>
      {user.kind === 'user' && (
        <Button
          kind="plain"
          icon={KeyRound}
          label={t.changePassword}
          onClick={() => openDialog(<PasswordDialog />)}
        />
      )}
      <Button kind="plain" icon={LogOut} label={t.signOut} onClick={signOut} />
    </div>
  );
}
