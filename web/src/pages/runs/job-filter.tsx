import { useId, useState } from 'preact/hooks';
import { useQuery } from '../../api/query';
import { useSettled } from '../../lib/hooks';
import { setParams, useParams } from '../../lib/router';
import { FilterChip } from '../../parts/filters';
import { common } from '../../ui/text';

/** Finds a job by name as it is typed, and filters by its id. */
export function JobFilter({ name: chosen }: { name?: string }) {
  const { job, group } = useParams();
  const [text, setText] = useState('');
  const list = useId();
  const q = useSettled(text.trim());
  const once = { every: 0, keep: true };
  const matches = useQuery('/jobs', q ? { group, q, limit: 20 } : null, once).data?.items ?? [];
  if (job) return <FilterChip param="job" label={common.job} text={chosen} />;

  // Names repeat across groups, so a suggestion has both.
  const options = new Map(matches.map((each) => [`${each.name} (${each.group})`, each.id]));
  function choose(id?: number) {
    if (id === undefined) return;
    setText('');
    setParams({ job: id, key: undefined });
  }
  return (
    <>
      <input
        class="input"
        list={list}
        aria-label={common.job}
        placeholder={common.anyJob}
        value={text}
        onInput={({ currentTarget: { value } }) => {
          setText(value);
          choose(options.get(value));
        }}
        onKeyDown={({ key }) =>
          key === 'Enter' && choose((matches.find(({ name }) => name === q) ?? matches[0])?.id)
        }
      />
      <datalist id={list}>
        {[...options.keys()].map((label) => (
          <option value={label} />
        ))}
      </datalist>
    </>
  );
}
