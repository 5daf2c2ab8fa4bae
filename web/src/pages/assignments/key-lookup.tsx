import { useState } from 'preact/hooks';
import { post } from '../../api/client';
import { useLoad } from '../../api/query';
import { Card } from '../../ui/card';
import { SearchBox } from '../../ui/choice';
import { Loaded } from '../../ui/states';
import { common } from '../../ui/text';
import { ExecutorName } from './executor-name';
import type { Scene } from './model';
import { t } from './text';

export function KeyLookupCard({ scene: { ring, paint } }: { scene: Scene }) {
  const [key, setKey] = useState('');
  const members = ring.members
    .filter(({ change }) => change !== 'removed')
    .map(({ id, weight }) => ({ name: id, weight }));
  const body = { ring: { ...ring.ring, max_load_factor: undefined }, members, keys: [key] };
  const isAsked = key !== '' && members.length > 0;
  const query = useLoad(
    isAsked ? JSON.stringify(body) : null,
    () => post('/rings/preview', {}, body, { readOnly: true }),
    { every: 0, keep: true },
  );
  return (
    <Card title={t.lookUp} foot={t.lookUpHint}>
      <div class="row">
        <SearchBox label={common.hashKey} value={key} onChange={setKey} />
        <span role="status">
          {isAsked && (
            <Loaded query={query}>
              {({ owners }) => <ExecutorName id={owners[0] ?? null} paint={paint} />}
            </Loaded>
          )}
        </span>
      </div>
    </Card>
  );
}
