import { post, put } from '../../api/client';
import type { Schemas } from '../../api/types';
import { useDraft, type Draft } from '../../forms/draft';
import { Checkbox, ListField, NumberField, SelectField, TextField } from '../../forms/inputs';
import { optionsOf } from '../../ui/choice';
import { FormDialog } from '../../ui/dialog';
import { common } from '../../ui/text';
import { channelKinds, t } from './text';

type Channel = Schemas['Channel'];

const SIGNED_KINDS = ['webhook', 'dingtalk', 'feishu'];
const secret = { type: 'password', autocomplete: 'new-password' } as const;

function EmailFields({ value, bind, set }: Draft<Channel>) {
  const { smtp } = value;
  const useOwn = (own?: boolean) =>
    set({ ...value, via: undefined, smtp: own ? { host: '', from: '' } : undefined });
  const securities = optionsOf({ starttls: 'STARTTLS', tls: 'TLS', none: t.unencrypted });
  return (
    <>
      <ListField {...bind('to')} label={t.recipients} required />
      <Checkbox label={t.ownServer} value={smtp !== undefined} onChange={useOwn} />
      {smtp ? (
        <>
          <div class="fields">
            <TextField {...bind('smtp.host')} label={t.host} required />
            <NumberField {...bind('smtp.port')} label={t.port} />
            <SelectField {...bind('smtp.security')} label={t.security} options={securities} />
            <TextField {...bind('smtp.from')} label={t.sender} required />
            <TextField {...bind('smtp.username')} label={t.username} />
            <TextField
              {...bind('smtp.password')}
              {...secret}
              label={common.password}
              placeholder={smtp.has_password ? common.unchanged : ''}
            />
          </div>
          <TextField {...bind('smtp.ca')} label={t.ca} rows={1} mono />
        </>
      ) : (
        <TextField {...bind('via')} label={t.via} placeholder="smtp" />
      )}
    </>
  );
}

function HookFields({ value, bind }: Draft<Channel>) {
  const isStored = value.created_at !== undefined;
  const signing = bind('secret');
  return (
    <>
      <TextField
        {...bind('url')}
        label="URL"
        placeholder={isStored ? common.unchanged : 'https://'}
        required={!isStored}
        mono
      />
      {SIGNED_KINDS.includes(value.kind) && (
        <TextField
          {...signing}
          {...secret}
          label={t.secret}
          placeholder={value.has_secret ? common.unchanged : ''}
        />
      )}
      {value.has_secret && (
        <Checkbox
          label={t.dropSecret}
          value={signing.value === ''}
          onChange={(drop) => signing.onChange(drop ? '' : undefined)}
        />
      )}
      <TextField {...bind('ca')} label={t.ca} rows={1} mono />
    </>
  );
}

export function ChannelDialog({ channel }: { channel?: Channel }) {
  const draft = useDraft<Channel>(
    channel ?? { name: '', kind: 'email', smtp: { host: '', from: '' } },
  );
  const { value, bind, set } = draft;
  const { name, description } = value;
  const save = () =>
    channel ? put('/channels/{name}', { name }, value) : post('/channels', {}, value);
  return (
    <FormDialog
      title={channel?.name ?? t.newChannel}
      action={channel ? common.save : common.create}
      onSubmit={save}
    >
      {!channel && (
        <div class="fields">
          <TextField {...bind('name')} label={common.name} required />
          <SelectField
            {...bind('kind')}
            label={t.kind}
            options={optionsOf(channelKinds)}
            onChange={(kind = 'email') => set({ name, description, kind })}
          />
        </div>
      )}
      <TextField {...bind('description')} label={common.description} />
      {value.kind === 'email' ? <EmailFields {...draft} /> : <HookFields {...draft} />}
    </FormDialog>
  );
}
