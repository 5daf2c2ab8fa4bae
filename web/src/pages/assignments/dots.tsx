import type { RingSummary } from '../../api/types';
import { classes } from '../../lib/classes';
import { navigate, useParams } from '../../lib/router';
import type { Scene } from './model';

export type PlacedJob = RingSummary['picture']['jobs'][number] & { at: [number, number] };

/** The distance between dots, which shrink as they grow in number. */
export const spacingFor = (count: number) =>
  count <= 40 ? 18 : count <= 110 ? 14 : count <= 250 ? 11 : 8;

/** The jobs. Each keeps its element, so it glides to its new place when its owner changes. */
export function Dots({ scene, jobs }: { scene: Scene; jobs: PlacedJob[] }) {
  const { ring, paint, focus } = scene;
  const q = useParams().q?.toLowerCase();
  return (
    <g>
      {jobs
        .toSorted((a, b) => a.job - b.job)
        .map(({ job, job_name: name, member, moved, at: [x, y] }) => {
          const owner = ring.members[member]?.id ?? null;
          const faded =
            (focus && focus !== owner) ||
            (q && !name.toLowerCase().includes(q) && q !== String(job));
          return (
            <circle
              key={job}
              class={classes('dot', moved && 'moved', faded && 'faded')}
              r={spacingFor(jobs.length) * 0.33}
              style={{ ...paint(owner), transform: `translate(${x}px, ${y}px)` }}
              onClick={() => navigate(`/jobs/${job}`)}
            >
              <title>{`${name} → ${owner}`}</title>
            </circle>
          );
        })}
    </g>
  );
}
