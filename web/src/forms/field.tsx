import { CircleAlert } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useId } from 'preact/hooks';
import { useFieldError } from './form';

export interface Labelled {
  name: string;
  label: string;
  hint?: string;
}

function Remark({ id, error, hint }: { id?: string; error?: string; hint?: string }) {
  if (!error) return hint ? <p id={id} class="muted small" children={hint} /> : null;
  return (
    <p id={id} class="field-error" role="alert">
      <CircleAlert />
      {error}
    </p>
  );
}

interface Control {
  id: string;
  'aria-invalid': boolean;
  'aria-describedby'?: string;
}

/** One control with its label, and its hint or error. */
export function Field(props: Labelled & { children: (control: Control) => ComponentChildren }) {
  const id = useId();
  const error = useFieldError(props.name);
  const remark = error || props.hint ? `${id}-remark` : undefined;
  return (
    <div class="field">
      <label class="field-label" for={id}>
        {props.label}
      </label>
      {props.children({ id, 'aria-invalid': error !== undefined, 'aria-describedby': remark })}
      <Remark id={remark} error={error} hint={props.hint} />
    </div>
  );
}

/** Several controls under one label. */
export function FieldGroup(props: Labelled & { children: ComponentChildren }) {
  return (
    <fieldset class="field">
      <legend class="field-label">{props.label}</legend>
      {props.children}
      <Remark error={useFieldError(props.name)} hint={props.hint} />
    </fieldset>
  );
}
