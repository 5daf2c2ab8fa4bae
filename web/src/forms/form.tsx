import { createContext, type ComponentChildren } from 'preact';
import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import { ApiError } from '../api/client';
import { Button } from '../ui/button';
import { Notice } from '../ui/notice';
import { common } from '../ui/text';
import { messageOf } from '../ui/toast';

/** The refusal that the fields below should look at. */
export const Refusal = createContext<unknown>(undefined);

/** The scheduler's objection to this field, or to something inside it. */
export function useFieldError(name: string): string | undefined {
  const error = useContext(Refusal);
  if (!(error instanceof ApiError) || !error.field?.startsWith(name)) return undefined;
  if (error.field === name) return error.message.replace(`${name}: `, '');
  return /[.[]/.test(error.field.charAt(name.length)) ? error.message : undefined;
}

export interface FormProps {
  /** The words on the submit button. */
  action: string;
  destructive?: boolean;
  disabled?: boolean;
  /** What it throws appears beside the field that it names, or else above the buttons. */
  onSubmit: () => Promise<unknown>;
  onCancel?: () => void;
  children: ComponentChildren;
}

/** Unfolds the sections round an element. */
function reveal(element: Element) {
  const section = element.parentElement?.closest('details');
  if (!section) return;
  section.open = true;
  reveal(section);
}

export function Form({ action, destructive, disabled, onSubmit, onCancel, children }: FormProps) {
  const element = useRef<HTMLFormElement>(null);
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<unknown>(undefined);
  const [unclaimed, setUnclaimed] = useState(false);

  useEffect(() => {
    const message = error ? element.current?.querySelector('.field-error') : undefined;
    setUnclaimed(message === null);
    if (!message) return;
    reveal(message);
    message.parentElement?.querySelector<HTMLElement>('input, select, textarea')?.focus();
    message.scrollIntoView({ block: 'center' });
  }, [error]);

  async function submit(event: Event) {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    setError(undefined);
    await onSubmit().catch(setError);
    setBusy(false);
  }

  return (
    <form
      ref={element}
      class="stack"
      onSubmit={submit}
      onInput={() => setError(undefined)}
      onInvalidCapture={(event) => reveal(event.target as Element)}
    >
      <Refusal.Provider value={error}>{children}</Refusal.Provider>
      {unclaimed && error !== undefined && <Notice tone="bad">{messageOf(error)}</Notice>}
      <div class="row form-actions">
        {onCancel && <Button onClick={onCancel}>{common.cancel}</Button>}
        <Button
          submit
          kind={destructive ? 'destructive' : 'primary'}
          busy={busy}
          disabled={disabled}
        >
          {action}
        </Button>
      </div>
    </form>
  );
}
