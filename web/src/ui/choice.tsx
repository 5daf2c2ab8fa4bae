import { Search } from 'lucide-preact';
import { useEffect, useRef, useState } from 'preact/hooks';

/** Values with their labels. */
export type Options<Value extends string = string> = readonly (readonly [Value, string])[];

export const optionsOf = <Value extends string>(labels: Readonly<Record<Value, string>>) =>
  Object.entries(labels) as [Value, string][];

export const plainOptions = <Value extends string>(values: readonly Value[]): Options<Value> =>
  values.map((value) => [value, value]);

export interface ChoiceProps<Value extends string> {
  label: string;
  value: Value;
  options: Options<Value>;
  onChange: (value: Value) => void;
}

export function Segments<Value extends string>(props: ChoiceProps<Value>) {
  return (
    <div class="segments" role="group" aria-label={props.label}>
      {props.options.map(([value, label]) => (
        <button
          type="button"
          aria-pressed={value === props.value}
          onClick={() => props.onChange(value)}
        >
          {label}
        </button>
      ))}
    </div>
  );
}

/** A value that is not among the options is added, so that the control never hides it. */
export function Select<Value extends string>(props: ChoiceProps<Value> & { control?: object }) {
  const { value, options } = props;
  const known = options.some(([each]) => each === value);
  return (
    <select
      class="input"
      aria-label={props.label}
      value={value}
      onChange={(event) => props.onChange(event.currentTarget.value as Value)}
      {...props.control}
    >
      {[...(known ? [] : plainOptions([value])), ...options].map(([each, label]) => (
        <option key={each} value={each}>
          {label}
        </option>
      ))}
    </select>
  );
}

interface SearchProps {
  label: string;
  value?: string;
  /** Called once typing pauses. */
  onChange: (value: string) => void;
}

export function SearchBox({ label, value = '', onChange }: SearchProps) {
  const [text, setText] = useState(value);
  const timer = useRef(0);
  useEffect(() => setText((typed) => (typed.trim() === value ? typed : value)), [value]);
  useEffect(() => () => clearTimeout(timer.current), []);

  function type(typed: string) {
    setText(typed);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => onChange(typed.trim()), 200);
  }

  return (
    <div class="search">
      <Search />
      <input
        class="input"
        type="search"
        placeholder={label}
        aria-label={label}
        value={text}
        onInput={(event) => type(event.currentTarget.value)}
      />
    </div>
  );
}
