import { useEffect } from 'preact/hooks';
import { common } from '../ui/text';

/** Asks before a link or the browser takes the user away from unsaved changes. */
export function useLeaveWarning(unsaved: boolean) {
  useEffect(() => {
    if (!unsaved) return;
    const listeners = new AbortController();
    const guardLink = (event: Event) => {
      if ((event.target as Element).closest('a[href]') && !confirm(common.discard))
        event.preventDefault();
    };
    addEventListener('beforeunload', (event) => event.preventDefault(), {
      signal: listeners.signal,
    });
    addEventListener('click', guardLink, { signal: listeners.signal });
    return () => listeners.abort();
  }, [unsaved]);
}
