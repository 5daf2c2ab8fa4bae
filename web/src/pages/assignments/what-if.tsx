import { Minus, Plus, X } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { formatPercent } from '../../lib/format';
import { setParams, useParams } from '../../lib/router';
import type { RingSummary } from '../../api/types';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { plainOptions, Select } from '../../ui/choice';
import { common } from '../../ui/text';
import { useWhatIf } from './model';
import { t } from './text';

function JoinForm() {
  const { query, toggle } = useWhatIf();
  const { weight = '1' } = useParams();
  const [id, setId] = useState('');

  function submit(event: Event) {
    event.preventDefault();
    if (!query.add.includes(id.trim())) toggle('add', id.trim());
    setId('');
  }

  return (
    <form class="row entries" onSubmit={submit}>
      <input
        class="input grow"
        aria-label={t.newExecutor}
        placeholder={t.newExecutor}
        required
        pattern=".*\S.*"
        value={id}
        onInput={(event) => setId(event.currentTarget.value)}
      />
      <label class="inline muted small nowrap">
        {common.weight}
        <input
          class="input weight"
          type="number"
          min={1}
          value={weight}
          onChange={({ currentTarget: input }) =>
            input.checkValidity() && setParams({ weight: input.value })
          }
        />
      </label>
      <Button submit icon={Plus}>
        {t.joins}
      </Button>
    </form>
  );
}

/** `ring` is absent while the scheduler refuses the question, which can then still be changed. */
export function WhatIfCard({ ring }: { ring?: RingSummary }) {
  const { query, isAsked, toggle } = useWhatIf();
  const staying = ring?.members.filter(({ change }) => !change).map(({ id }) => id) ?? [];
  const reset = (
    <Button onClick={() => setParams({ add: undefined, remove: undefined, weight: undefined })}>
      {t.reset}
    </Button>
  );
  return (
    <Card title={t.whatIf} actions={isAsked && reset}>
      <div class="stack what-if">
        <JoinForm />
        <Select
          label={t.leaves}
          value=""
          options={[['', t.leaves], ...plainOptions(staying)]}
          onChange={(id) => toggle('remove', id)}
        />
        {isAsked && (
          <div class="row">
            {(['add', 'remove'] as const).flatMap((kind) =>
              query[kind].map((id) => (
                <Button
                  pressed
                  icon={kind === 'add' ? Plus : Minus}
                  onClick={() => toggle(kind, id)}
                >
                  <span class="clip">{kind === 'add' ? t.joining(id) : t.leaving(id)}</span>
                  <X />
                </Button>
              )),
            )}
          </div>
        )}
        <p role="status">
          {isAsked && ring && (
            <strong>{`${t.verdict(ring.moved, ring.jobs)} (${formatPercent(ring.moved / (ring.jobs || 1))})`}</strong>
          )}
          <span class="muted small block">{t.previewOnly}</span>
        </p>
      </div>
    </Card>
  );
}
