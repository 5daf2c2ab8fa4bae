import { Store } from './store';

const PERIOD_MS = 2000;

export const paused = new Store(false);
/** False from a call that found no scheduler until the next one that does. */
export const reachable = new Store(true);
/** Advances while live updates are on and the page is in view. */
export const tick = new Store(0);
/** Advances when this browser has changed something, so that even a paused page shows it. */
export const changes = new Store(0);

export const refresh = () => changes.set(changes.value + 1);

function advance() {
  if (!paused.value && !document.hidden) tick.set(tick.value + 1);
}

setInterval(advance, PERIOD_MS);
document.addEventListener('visibilitychange', advance);
paused.subscribe(advance);
