import { useRef, useState } from 'preact/hooks';

/**
 * For an object that is one of several kinds, each marked by its own key. Switching the kind
 * and back again brings back what was typed.
 */
export function useKind<Kind extends string, Value extends object | undefined>(
  blanks: Record<Kind, Value>,
  value: Value,
  onChange: (value: Value) => void,
): [Kind, (kind: Kind) => void] {
  const kinds = Object.keys(blanks) as [Kind, ...Kind[]];
  const [kind, setKind] = useState(kinds.find((each) => value && each in value) ?? kinds[0]);
  const typed = useRef({ ...blanks });
  return [
    kind,
    (next) => {
      typed.current[kind] = value;
      setKind(next);
      onChange(typed.current[next]);
    },
  ];
}
