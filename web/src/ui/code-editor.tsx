import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import { useModule } from '../lib/hooks';
import type { CodeView } from './code-view';
import { Loading } from './states';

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

  useLayoutEffect(() => {
    if (!module || !host.current) return;
    view.current = new module.CodeView(host.current, (text) => latest.current.onChange(text));
    return () => view.current?.destroy();
  }, [module]);
  // At once, since a value that lagged behind the typing would undo it.
  useLayoutEffect(() => view.current?.setText(props.value), [module, props.value]);
  useEffect(
    () => view.current?.configure(props.label, props.interpreter),
    [module, props.label, props.interpreter],
  );

  return (
    <div ref={host} class="input code-editor">
      {!module && <Loading />}
    </div>
  );
}
