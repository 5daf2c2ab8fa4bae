import type { RingSummary } from '../../api/types';
import { classes } from '../../lib/classes';
import { spacingFor, type PlacedJob } from './dots';
import { INNER, OUTER, polar } from './geometry';
import type { Scene } from './model';

const MOST_ROWS = 7;

/** Puts each job at its true angle. One that would cover another steps inwards. */
export function placeJobs({ picture: { jobs } }: RingSummary): PlacedJob[] {
  const spacing = spacingFor(jobs.length);
  const lastInRow = new Array<number>(MOST_ROWS).fill(-1);
  const radiusOf = (row: number) => INNER - 4 - spacing * (row + 0.5);
  return jobs
    .toSorted((a, b) => a.position - b.position)
    .map((job) => {
      const free = lastInRow.findIndex(
        (last, row) => (job.position - last) * 2 * Math.PI * radiusOf(row) > spacing * 0.8,
      );
      const row = Math.max(0, free);
      lastInRow[row] = job.position;
      return { ...job, at: polar(job.position, radiusOf(row)) };
    });
}

/** The ring as it is: a tick for each of the executors' points. */
export function Points({ scene: { ring, paint, focus } }: { scene: Scene }) {
  const { points } = ring.picture;
  const ticks = ring.members.map(() => '');
  for (const { position, member } of points) {
    ticks[member] += `M${polar(position, INNER)}L${polar(position, OUTER)}`;
  }
  const width = Math.min(3, Math.max(0.6, 500 / points.length));
  return (
    <g>
      <circle class="ring-track" r={(INNER + OUTER) / 2} stroke-width={OUTER - INNER} />
      {ring.members.map(({ id }, index) => (
        <path
          key={id}
          class={classes('ticks', focus && focus !== id && 'faded')}
          d={ticks[index]}
          stroke-width={width}
          style={paint(id)}
        />
      ))}
    </g>
  );
}
