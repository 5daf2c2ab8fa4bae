import { post, put } from '../api/client';
import { can } from '../api/session';
import type { Group, Schemas } from '../api/types';
import { useDraft } from '../forms/draft';
import { ListField, NumberField, SelectField, TextField } from '../forms/inputs';
import { formatBytes, formatCount } from '../lib/format';
import { Fold } from '../ui/card';
import { plainOptions } from '../ui/choice';
import { FormDialog, openDialog } from '../ui/dialog';
import { common } from '../ui/text';
import { AlertFields } from './alert-fields';
import { t } from './text';
import { TokenDialog } from './token-dialog';

const SCHEMES = plainOptions(['balanced', 'xxl-job', 'dubbo', 'fnv1'] as const);

/** Edits a group, or without one creates it. */
export function GroupDialog({ group }: { group?: Group }) {
  const { value, bind } = useDraft<Schemas['GroupInput']>(group ?? { name: '' });

  const { max_waiting: fires, max_waiting_bytes: bytes, ...withoutLimits } = value;
  const setsLimits = can('administrator');
  // A limit that is left out stays as it is, so an empty field would mislead.
  const limit = { disabled: !setsLimits, required: group !== undefined };

  async function save() {
    if (group)
      return put('/groups/{name}', { name: group.name }, setsLimits ? value : withoutLimits);
    const { name, token } = await post('/groups', {}, value);
    openDialog(<TokenDialog title={t.executorToken} group={name} token={token} />);
  }

  return (
    <FormDialog
      title={group ? t.editGroup(group.name) : t.newGroup}
      action={group ? common.save : common.create}
      onSubmit={save}
    >
      {!group && <TextField {...bind('name')} label={common.name} required />}
      <TextField {...bind('description')} label={common.description} />
      <Fold title={common.assignments} summary={value.ring?.scheme ?? 'balanced'}>
        <SelectField
          {...bind('ring.scheme')}
          label={t.scheme}
          hint={t.ringWarning}
          options={SCHEMES}
        />
        <div class="fields">
          <NumberField
            {...bind('ring.virtual_nodes')}
            label={t.virtualNodes}
            placeholder={t.schemeDefault}
          />
          <NumberField
            {...bind('ring.max_load_factor')}
            label={t.loadFactor}
            hint={t.loadFactorHint}
          />
        </div>
      </Fold>
      <Fold
        title={common.backlog}
        summary={[fires && formatCount(fires), bytes && formatBytes(bytes)]
          .filter(Boolean)
          .join(' · ')}
      >
        <p class="muted">{t.limitsText}</p>
        <div class="fields">
          <NumberField
            {...bind('max_waiting')}
            {...limit}
            label={t.maxWaiting}
            placeholder="10000000"
          />
          <NumberField
            {...bind('max_waiting_bytes')}
            {...limit}
            label={t.maxWaitingBytes}
            placeholder="4294967296"
          />
        </div>
      </Fold>
      <Fold title={common.alerts} summary={value.alerts?.channels?.join(', ') ?? ''}>
        <AlertFields {...bind('alerts')} />
      </Fold>
      <Fold title={common.executors} summary={value.addresses?.join(', ') ?? ''}>
        {!group && (
          <TextField {...bind('token')} label={t.executorToken} placeholder={t.generated} mono />
        )}
        <ListField {...bind('addresses')} label={t.addresses} mono />
      </Fold>
    </FormDialog>
  );
}
