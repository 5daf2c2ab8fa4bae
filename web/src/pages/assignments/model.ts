import type { RingSummary } from '../../api/types';
import { setParams, useParams } from '../../lib/router';

export type Member = RingSummary['members'][number];

/** The number of `--hue-N` colours. More executors than that cannot be told apart by colour. */
const HUES = 10;

export const isCrowd = (ring: RingSummary) => ring.members.length > HUES;

/** A style that sets `--fill` to an executor's colour. */
export type Paint = (id: string | null) => Record<string, string>;

/**
 * `known` includes executors that are offline, so that the others keep their colours when one
 * leaves. A crowd has one colour, and only those that a what-if adds or removes stand out.
 */
export function painter(ring: RingSummary, known: string[]): Paint {
  const members = ring.members.map(({ id }) => id);
  const everyone = [...new Set([...known, ...members])];
  const order = everyone.length > HUES ? members : everyone;
  const changes = new Map(ring.members.map(({ id, change }) => [id, change]));
  function colorOf(id: string) {
    if (!isCrowd(ring)) return order.includes(id) ? `--hue-${order.indexOf(id)}` : '--quiet-fill';
    return { added: '--hue-1', removed: '--bad-fill', kept: '--hue-0' }[changes.get(id) ?? 'kept'];
  }
  return (id) => ({ '--fill': `var(${id === null ? '--quiet-fill' : colorOf(id)})` });
}

/** How many jobs each member would have if they were spread exactly by weight. */
export function fairShare({ members, jobs, unassigned }: RingSummary): (member: Member) => number {
  const weightOf = ({ change, weight }: Member) => (change === 'removed' ? 0 : weight);
  const total = members.reduce((sum, member) => sum + weightOf(member), 0);
  return (member) => total && ((jobs - unassigned) * weightOf(member)) / total;
}

/** The question that the page asks. It lives in the address, so that it can be sent on. */
export function useWhatIf() {
  const params = useParams();
  const [add, remove] = [params.add, params.remove].map((ids) => ids?.split('\n') ?? []) as [
    string[],
    string[],
  ];
  return {
    query: { add, remove, weight: add.length > 0 ? params.weight : undefined },
    isAsked: add.length + remove.length > 0,
    toggle(kind: 'add' | 'remove', id: string) {
      const ids = { add, remove }[kind];
      const next = ids.includes(id) ? ids.filter((each) => each !== id) : [...ids, id];
      setParams({ [kind]: next.join('\n'), executor: undefined });
    },
  };
}

/** What the parts of the page share. */
export interface Scene {
  group: string;
  ring: RingSummary;
  paint: Paint;
  /** The executor under the pointer, or else the one that was picked. */
  focus?: string;
  onHover: (id?: string) => void;
}

/** Makes an element stand for an executor: pointing at it highlights that one. */
export const pointAt = ({ onHover }: Scene, id: string) => ({
  onPointerEnter: () => onHover(id),
  onPointerLeave: () => onHover(undefined),
});
