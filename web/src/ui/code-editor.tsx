import { useEffect, useRef } from 'preact/hooks';
import { useModule } from '../lib/hooks';
import type { CodeView } from './code-view';

const loadView = () => import('./code-view');

interface Props {
  label: string;
  value: string;
  /** Chooses the highlighting. */
  interpreter: string;
  onChange: (value: string) => void;
}

export function CodeEditor(props: Props) {
  const module = useModule(loadView);
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<CodeView | undefined>(undefined);
  const latest = useRef(props);
  latest.current = props;

  useEffect(() => {
    if (!module || !host.current) return;
    view.current = new module.CodeView(host.current, (text) => latest.current.onChange(text));
    return () => view.current?.destroy();
  }, [module]);
  useEffect(() => view.current?.setText(latest.current.value), [module, props.value]);
  useEffect(
    () => view.current?.configure(props.label, props.interpreter),
    [module, props.label, props.interpreter],
  );

  return <div ref={host} class="input code-editor" />;
}
