import { DatabaseZap, WifiOff } from 'lucide-preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import { identity } from '../api/client';
import { getCluster } from '../api/cluster';
import { useLoad } from '../api/query';
import { language } from '../lib/i18n';
import { reachable } from '../lib/live';
import { address } from '../lib/router';
import { useStore } from '../lib/store';
import { theme } from '../lib/theme';
import { Button } from '../ui/button';
import { closeDialog, DialogHost } from '../ui/dialog';
import { common } from '../ui/text';
import { Toasts } from '../ui/toast';
import { CurrentPage } from './routes';
import { Sidebar } from './sidebar';
import { SignIn } from './sign-in';
import { t } from './text';

function Unreachable() {
  if (useStore(reachable)) return null;
  return (
    <div class="offline" role="alert">
      <WifiOff />
      {common.unreachable} {t.stale}
    </div>
  );
}

/** The scheduler answers, but cannot do its work. */
function Impaired() {
  const { data, error } = useLoad('cluster', getCluster);
  const trouble = error?.message ?? (data?.storage_failure && t.storage + data.storage_failure);
  if (!useStore(reachable) || !trouble) return null;
  return (
    <div class="offline" role="alert">
      <DatabaseZap />
      {trouble}
    </div>
  );
}

function Workspace() {
  const { path } = useStore(address);
  const main = useRef<HTMLElement>(null);
  const firstPath = useRef<string | null>(path);
  useEffect(() => closeDialog, []);
  useLayoutEffect(() => {
    if (path === firstPath.current) return;
    firstPath.current = null;
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [path]);
  return (
    <div class="shell">
      <Button class="skip-link" onClick={() => main.current?.focus()}>
        {t.skip}
      </Button>
      <Sidebar path={path} />
      <main ref={main} tabIndex={-1}>
        <Unreachable />
        <Impaired />
        <CurrentPage key={path} path={path} />
      </main>
      <DialogHost />
    </div>
  );
}

export function App() {
  const user = useStore(identity);
  // Everything below reads the language and the theme as it renders.
  document.documentElement.lang = useStore(language);
  useStore(theme);
  return (
    <>
      {!user && <Unreachable />}
      {user ? <Workspace key={user.name} /> : user === null && <SignIn />}
      <Toasts />
    </>
  );
}
