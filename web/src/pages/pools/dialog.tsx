import { post, put } from '../../api/client';
import type { Pool, Schemas } from '../../api/types';
import { useDraft } from '../../forms/draft';
import { NumberField, OptionalList, TextField } from '../../forms/inputs';
import { useGroups } from '../../parts/filters';
import { plainOptions } from '../../ui/choice';
import { FormDialog } from '../../ui/dialog';
import { common } from '../../ui/text';
import { t } from './text';

/** Edits a pool, or without one creates it. */
export function PoolDialog({ pool }: { pool?: Pool }) {
  const name = pool?.name ?? '';
  const { value, bind } = useDraft<Schemas['PoolInput']>(pool ?? { name });
  const known = useGroups().data?.map((group) => group.name) ?? [];
  // Half a rate is no rate, so each of its fields asks for the other.
  const hasRate = value.rate?.count !== undefined || Boolean(value.rate?.per);

  function save() {
    const body = { ...value, rate: hasRate ? value.rate : undefined };
    return pool ? put('/pools/{name}', { name }, body) : post('/pools', {}, body);
  }

  return (
    <FormDialog
      title={pool ? t.editPool(name) : t.newPool}
      action={pool ? common.save : common.create}
      onSubmit={save}
    >
      {!pool && <TextField {...bind('name')} label={common.name} required />}
      <TextField {...bind('description')} label={common.description} />
      <NumberField {...bind('slots')} label={t.slots} hint={t.slotsHint} placeholder={t.noLimit} />
      <div class="fields">
        <NumberField
          {...bind('rate.count')}
          label={t.starts}
          placeholder={t.noLimit}
          required={hasRate}
        />
        <TextField {...bind('rate.per')} label={t.per} placeholder="1s" required={hasRate} />
      </div>
      <OptionalList
        {...bind('groups')}
        label={t.groups}
        toggle={t.ownGroups}
        initial={[]}
        options={plainOptions([...new Set([...known, ...(pool?.groups ?? [])])])}
      />
    </FormDialog>
  );
}
