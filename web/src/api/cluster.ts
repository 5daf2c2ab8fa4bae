import { get } from './client';

let clockOffset = 0;

/** The scheduler's time, so that a browser with a wrong clock still shows true ages. */
export const now = () => Date.now() + clockOffset;

export async function getCluster() {
  const cluster = await get('/cluster');
  const offset = Date.parse(cluster.now) - Date.now();
  // A small difference is only the time that the answer took.
  clockOffset = Math.abs(offset) > 2000 ? offset : 0;
  return cluster;
}
