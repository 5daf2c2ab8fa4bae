import { useQuery } from '../../api/query';
import type { PlacedJob } from './dots';
import { arcsOf, INNER, middle, polar } from './geometry';
import { useWhatIf, type Scene } from './model';

/** More lines than this only blacken the ring. */
const MOST_LINES = 150;

/** A line to each job that would move, from the executor that has it now. */
export function Moves({ scene, jobs }: { scene: Scene; jobs: PlacedJob[] }) {
  const { group, ring, paint } = scene;
  const { query, isAsked } = useWhatIf();
  const isDrawn = isAsked && jobs.length > 0 && ring.moved <= MOST_LINES;
  const args = { name: group, ...query, moving: true, limit: MOST_LINES };
  const moves = useQuery('/groups/{name}/assignments', isDrawn ? args : null).data?.items ?? [];
  const arcs = arcsOf(ring.members);
  return (
    <g>
      {moves.map(({ job, current_executor: from }) => {
        const source = arcs.find(({ member }) => member.id === from);
        const target = jobs.find((each) => each.job === job && each.moved);
        if (!source || !target) return null;
        const start = polar(middle(source), INNER);
        const pulled = (point: number[]) => point.map((each) => each * 0.4);
        const path = `M${start}C${pulled(start)} ${pulled(target.at)} ${target.at}`;
        return <path key={job} class="move" d={path} style={paint(from)} />;
      })}
    </g>
  );
}
