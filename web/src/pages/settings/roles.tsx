import { useState } from 'preact/hooks';
import type { Role, Schemas } from '../../api/types';
import type { Binding } from '../../forms/draft';
import { RowsField } from '../../forms/rows';
import { useGroups } from '../../parts/filters';
import { roles } from '../../parts/terms';
import { optionsOf, Select } from '../../ui/choice';
import type { Column } from '../../ui/table';
import { common } from '../../ui/text';
import { t } from './text';

type Roles = Schemas['Roles'];
type Grant = [string, Role];

const scopeOf = (group: string) => (group === '*' ? common.allGroups : group);

export const rolesColumn = (): Column<{ roles: Roles }> => ({
  title: t.roles,
  class: 'prose',
  cell: (holder) => (
    <span class="row tags">
      {Object.entries(holder.roles).map(([group, role]) => (
        <span class="tag">{`${roles[role]} · ${scopeOf(group)}`}</span>
      ))}
    </span>
  ),
});

export function RolesField({ name, value, onChange }: Binding<Roles>) {
  const [grants, setGrants] = useState(Object.entries(value ?? {}));
  const groups = [...(useGroups().data?.map((group) => group.name) ?? []), '*'];
  const free = groups.filter((group) => !grants.some(([taken]) => taken === group));

  function change(next: Grant[] = []) {
    // Each group has one role, so there is no row to add once all have one.
    if (new Set(next.map(([group]) => group)).size < next.length) return;
    setGrants(next);
    onChange(Object.fromEntries(next));
  }

  return (
    <RowsField<Grant>
      name={name}
      label={t.roles}
      hint={t.rolesHint}
      value={grants}
      onChange={change}
      blank={[free[0] ?? '*', 'viewer']}
    >
      {([group, role], set) => [
        <Select
          label={common.group}
          value={group}
          options={[group, ...free].map((each) => [each, scopeOf(each)])}
          onChange={(to) => set([to, role])}
        />,
        <Select
          label={t.role}
          value={role}
          options={optionsOf(roles)}
          onChange={(to) => set([group, to])}
        />,
      ]}
    </RowsField>
  );
}
