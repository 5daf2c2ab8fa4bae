import type { Member } from './model';

// Angles are in turns, clockwise from the top. The centre is at the origin.

export const OUTER = 168;
export const INNER = 150;

export function polar(turn: number, radius: number): [number, number] {
  const angle = turn * 2 * Math.PI;
  return [radius * Math.sin(angle), -radius * Math.cos(angle)];
}

export interface Arc {
  from: number;
  to: number;
}

export const middle = ({ from, to }: Arc) => (from + to) / 2;

/** The outline of the band between two radii. Each side has two halves, so a full turn works. */
export function band(arc: Arc, inner: number, outer: number): string {
  const side = (radius: number, sweep: number, end: number) =>
    [middle(arc), end]
      .map((turn) => `A${radius},${radius} 0 0 ${sweep} ${polar(turn, radius)}`)
      .join('');
  return `M${polar(arc.from, outer)}${side(outer, 1, arc.to)}L${polar(arc.to, inner)}${side(inner, 0, arc.from)}Z`;
}

/** Arcs in proportion to the members' shares. One that leaves keeps a small empty place. */
export function arcsOf(members: Member[]): (Arc & { member: Member })[] {
  const place = Math.min(0.06, 1 / members.length);
  const sizes = members.map(({ change, share }) => (change === 'removed' ? place : share));
  const total = sizes.reduce((sum, size) => sum + size, 0) || 1;
  const gap = members.length > 1 ? Math.min(0.004, 0.12 / members.length) : 0;
  let end = 0;
  return members.map((member, index) => {
    const start = end;
    end += (sizes[index] ?? 0) / total;
    return { member, from: start + gap, to: Math.max(start + gap, end - gap) };
  });
}

/** Lines `count` dots up inside an arc, in as many rows as they need. */
export function seatsIn({ from, to }: Arc, count: number, spacing: number): [number, number][] {
  const seats: [number, number][] = [];
  for (
    let radius = INNER - 4 - spacing / 2;
    seats.length < count && radius > spacing;
    radius -= spacing
  ) {
    const step = spacing / (2 * Math.PI * radius);
    const inRow = Math.min(count - seats.length, Math.max(1, Math.floor((to - from) / step)));
    for (let seat = 0; seat < inRow; seat++) {
      seats.push(polar(middle({ from, to }) + (seat - (inRow - 1) / 2) * step, radius));
    }
  }
  return seats;
}
