import { Plus, X } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { Button } from '../ui/button';
import { common } from '../ui/text';
import type { Binding } from './draft';
import { FieldGroup, type Labelled } from './field';

interface RowsProps<Row> extends Labelled, Binding<Row[]> {
  blank: Row;
  children: (row: Row, change: (row: Row) => void) => ComponentChildren;
}

/** A list of rows that can be added and removed. */
export function RowsField<Row>({
  value = [],
  onChange,
  blank,
  children,
  ...field
}: RowsProps<Row>) {
  return (
    <FieldGroup {...field}>
      {value.map((row, index) => (
        <div class="row entries">
          {children(row, (changed) => onChange(value.with(index, changed)))}
          <Button
            kind="plain"
            icon={X}
            label={common.remove}
            onClick={() => onChange(value.toSpliced(index, 1))}
          />
        </div>
      ))}
      <div>
        <Button icon={Plus} onClick={() => onChange([...value, blank])}>
          {common.add}
        </Button>
      </div>
    </FieldGroup>
  );
}

interface CellProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  placeholder?: string;
  required?: boolean;
  secret?: boolean;
  list?: string;
  /** Stops the form from being sent. */
  objection?: string;
}

/** A text input in a row. */
export function Cell({ label, onChange, secret, objection = '', ...native }: CellProps) {
  return (
    <input
      ref={(input) => input?.setCustomValidity(objection)}
      class="input mono grow"
      type={(secret ? 'password' : 'text') as 'text'}
      autocomplete={secret ? 'new-password' : 'off'}
      aria-label={label}
      placeholder={label}
      onInput={(event) => onChange(event.currentTarget.value)}
      {...native}
    />
  );
}

interface MapProps<Value> extends Labelled, Binding<Record<string, Value>> {
  /** Values are hidden. Null stands for a stored one, which the API never sends back. */
  secret?: boolean;
}

/** Names with values. */
export function MapField<Value extends string | null>(props: MapProps<Value>) {
  const [entries, setEntries] = useState(Object.entries(props.value ?? {}));
  const uses = (name: string) => entries.filter(([each]) => each === name).length;

  function change(next: [string, Value][] = []) {
    setEntries(next);
    props.onChange(Object.fromEntries(next.filter(([name, value]) => name || value)));
  }

  return (
    <RowsField<[string, Value]>
      {...props}
      value={entries}
      onChange={change}
      blank={['', '' as Value]}
    >
      {([name, value], set) => [
        <Cell
          label={common.name}
          value={name}
          required={value !== ''}
          objection={name && uses(name) > 1 ? common.repeated(name) : ''}
          onChange={(typed) => set([typed, value])}
        />,
        <Cell
          label={common.value}
          value={value ?? ''}
          secret={props.secret}
          placeholder={value === null ? common.unchanged : common.value}
          onChange={(typed) => set([name, typed as Value])}
        />,
      ]}
    </RowsField>
  );
}
