import { SearchX, X } from 'lucide-preact';
import { useAll } from '../api/query';
import { address, navigate, setParams, useParams } from '../lib/router';
import { Button } from '../ui/button';
import { plainOptions, SearchBox, Select, type Options } from '../ui/choice';
import { Empty } from '../ui/states';
import { common } from '../ui/text';
import type { State } from './status';
import { states } from './terms';

// Filters live in the address, so that a view can be bookmarked and sent on.

export const useGroups = () => useAll('/groups', {}, { every: 5 });

export function SelectFilter(props: { param: string; label: string; options: Options }) {
  const value = useParams()[props.param] ?? '';
  return <Select {...props} value={value} onChange={(to) => setParams({ [props.param]: to })} />;
}

export function SearchFilter({ param = 'q', label }: { param?: string; label: string }) {
  const value = useParams()[param];
  return <SearchBox label={label} value={value} onChange={(to) => setParams({ [param]: to })} />;
}

export function StateFilter({ among, extra = [] }: { among: readonly State[]; extra?: Options }) {
  const named = among.map((state) => [state, states[state]] as const);
  return (
    <SelectFilter
      param="state"
      label={common.state}
      options={[['', common.anyState], ...extra, ...named]}
    />
  );
}

export function GroupFilter() {
  const names = useGroups().data?.map(({ name }) => name) ?? [];
  const options: Options = [['', common.allGroups], ...plainOptions(names)];
  return <SelectFilter param="group" label={common.group} options={options} />;
}

/** A filter that a link set, and that has no control of its own. */
export function FilterChip(props: { param: string; label: string; text?: string }) {
  const value = useParams()[props.param];
  if (!value) return null;
  return (
    <Button pressed onClick={() => setParams({ [props.param]: undefined })}>
      <span class="clip">{`${props.label}: ${props.text ?? value}`}</span>
      <X />
    </Button>
  );
}

export const isFiltered = (filters: object) => Object.values(filters).some(Boolean);

export const NoMatch = () => (
  <Empty icon={SearchX} title={common.noMatch}>
    <Button onClick={() => navigate(address.value.path)}>{common.clearFilters}</Button>
  </Empty>
);
