import { get, identity, post, remove } from './client';
import type { Body, Role } from './types';

const RANKS: Role[] = ['viewer', 'operator', 'administrator'];

const covers = (held: Role | undefined, needed: Role) =>
  held !== undefined && RANKS.indexOf(held) >= RANKS.indexOf(needed);

/** Whether the user has the role in this group, or in all groups when none is named. */
export function can(role: Role, group = '*'): boolean {
  const roles = identity.value?.roles ?? {};
  return covers(roles['*'], role) || covers(roles[group], role);
}

export const canSomewhere = (role: Role) =>
  Object.values(identity.value?.roles ?? {}).some((held) => covers(held, role));

export async function signIn(credentials: Body<'post', '/session'>): Promise<void> {
  identity.set(await post('/session', {}, credentials, { readOnly: true }));
}

export async function signOut(): Promise<void> {
  await remove('/session', {}, undefined, { readOnly: true });
  identity.set(null);
}

/** Signs in with a `#token=` link, or else with the cookie. The token leaves the address first. */
export async function resumeSession(): Promise<void> {
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (!token) return identity.set(await get('/session'));
  history.replaceState(null, '', '#/');
  await signIn({ token: decodeURIComponent(token) });
}
