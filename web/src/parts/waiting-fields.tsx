import type { JobDefinition } from '../api/types';
import type { Binding } from '../forms/draft';
import { NumberField, TextField } from '../forms/inputs';
import { common } from '../ui/text';
import { t } from './text';

interface Props {
  priority: Binding<number>;
  expiry: Binding<string>;
  /** The job whose values hold for a trigger that leaves these out. */
  defaults?: JobDefinition;
}

/** How a fire waits, which both a job and a trigger can say. */
export function WaitingFields({ priority, expiry, defaults }: Props) {
  return (
    <div class="fields">
      <NumberField
        {...priority}
        label={common.priority}
        hint={t.priorityHint}
        placeholder={String(defaults?.priority ?? 0)}
      />
      <TextField
        {...expiry}
        label={t.expiresAfter}
        hint={t.expiresHint}
        placeholder={defaults?.expires_after ?? t.never}
      />
    </div>
  );
}
