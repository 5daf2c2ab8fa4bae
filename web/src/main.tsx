import { render } from 'preact';
import { identity } from './api/client';
import { resumeSession } from './api/session';
import { tick } from './lib/live';
import { App } from './shell/app';
import { reportError } from './ui/toast';

const hasToken = () => location.hash.startsWith('#token=');

function start() {
  // Having no session is no error, but a link that does not work is.
  const report = hasToken() ? reportError : () => undefined;
  resumeSession().catch(report);
}

addEventListener('hashchange', () => hasToken() && start());
tick.subscribe(() => identity.value === undefined && start());
start();
render(<App />, document.body);
