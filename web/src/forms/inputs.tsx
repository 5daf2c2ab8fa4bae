import { useId, useState } from 'preact/hooks';
import { classes } from '../lib/classes';
import { fromLocalInput, toLocalInput } from '../lib/format';
import { Select, type Options } from '../ui/choice';
import { common } from '../ui/text';
import type { Binding } from './draft';
import { Field, FieldGroup, type Labelled } from './field';

interface TextProps extends Labelled, Binding<string> {
  required?: boolean;
  disabled?: boolean;
  placeholder?: string;
  mono?: boolean;
  /** Makes it a text area. */
  rows?: number;
  type?: 'password' | 'number' | 'datetime-local' | 'date' | 'time';
  autocomplete?: string;
  suggestions?: readonly string[];
}

const STEPS: Record<string, string | undefined> = { number: 'any', 'datetime-local': '1' };

export function TextField({ name, label, hint, value, onChange, ...props }: TextProps) {
  const { mono, rows, type, suggestions, autocomplete = 'off', ...native } = props;
  const list = useId();
  const shared = {
    ...native,
    autocomplete,
    class: classes('input', mono && 'mono'),
    spellcheck: false,
    value: value ?? '',
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) =>
      onChange(currentTarget.value || (props.required ? '' : undefined)),
  };
  const kind = { type: type as 'text', step: type && STEPS[type] };
  return (
    <Field name={name} label={label} hint={hint}>
      {(control) => [
        rows ? (
          <textarea {...control} {...shared} rows={rows} />
        ) : (
          <input {...control} {...shared} {...kind} list={suggestions && list} />
        ),
        suggestions && (
          <datalist id={list}>
            {suggestions.map((each) => (
              <option value={each} />
            ))}
          </datalist>
        ),
      ]}
    </Field>
  );
}

type ParsedProps<Value> = Omit<TextProps, 'value' | 'onChange'> & Binding<Value>;

/** Makes a field for values that are typed as text. It keeps the text as typed, such as "1.". */
function parsedField<Value>(
  type: TextProps['type'],
  write: (value: Value) => string,
  read: (text: string) => Value,
) {
  return function ParsedField({ value, onChange, ...props }: ParsedProps<Value>) {
    const [text, setText] = useState(value === undefined ? undefined : write(value));
    function change(typed?: string) {
      setText(typed);
      onChange(typed ? read(typed) : undefined);
    }
    return <TextField type={type} {...props} value={text} onChange={change} />;
  };
}

export const NumberField = parsedField<number>('number', String, Number);

/** In the browser's time zone. */
export const TimeField = parsedField('datetime-local', toLocalInput, fromLocalInput);

/** A size such as "512MiB". The API takes a number of bytes too. */
export const SizeField = parsedField<string | number>(undefined, String, String);

const joined = (items: unknown[]) => items.join(', ');
const wordsOf = (text: string) => text.split(/[\s,，;]+/).filter(Boolean);

export const NumberListField = parsedField<number[]>(undefined, joined, (text) =>
  wordsOf(text).map(Number),
);

/** For a text area, with one word on each line. */
export const LinesField = parsedField<string[]>(undefined, (items) => items.join('\n'), wordsOf);

const Words = parsedField<string[]>(undefined, joined, wordsOf);

export const ListField = (props: ParsedProps<string[]>) => (
  <Words hint={common.commaSeparated} {...props} />
);

interface ChoiceProps<Value extends string> extends Labelled, Binding<Value> {
  /** The first is the default. */
  options: Options<Value>;
  disabled?: boolean;
}

export function SelectField<Value extends string>(props: ChoiceProps<Value>) {
  const value = props.value ?? props.options[0]?.[0] ?? ('' as Value);
  return (
    <Field {...props}>
      {(control) => (
        <Select {...props} value={value} control={{ ...control, disabled: props.disabled }} />
      )}
    </Field>
  );
}

export function Checkbox(props: { label: string } & Omit<Binding<boolean>, 'name'>) {
  return (
    <label class="inline">
      <input
        type="checkbox"
        checked={props.value ?? false}
        onChange={(event) => props.onChange(event.currentTarget.checked)}
      />
      {props.label}
    </label>
  );
}

type CheckListProps<Value extends string> = Labelled &
  Binding<Value[]> & { options: Options<Value> };

export function CheckList<Value extends string>(props: CheckListProps<Value>) {
  const { value = [], onChange } = props;
  return (
    <FieldGroup {...props}>
      <div class="row check-list">
        {props.options.map(([each, label]) => (
          <Checkbox
            label={label}
            value={value.includes(each)}
            onChange={(on) => onChange(on ? [...value, each] : value.filter((v) => v !== each))}
          />
        ))}
      </div>
    </FieldGroup>
  );
}

type OptionalListProps<Value extends string> = CheckListProps<Value> & {
  toggle: string;
  /** What is ticked at first. */
  initial: Value[];
};

/** A list that has a default while absent. An empty one is a choice: none. */
export function OptionalList<Value extends string>({
  toggle,
  initial,
  ...list
}: OptionalListProps<Value>) {
  const own = list.value !== undefined;
  return (
    <>
      <Checkbox
        label={toggle}
        value={own}
        onChange={(on) => list.onChange(on ? initial : undefined)}
      />
      {own && <CheckList {...list} />}
    </>
  );
}
