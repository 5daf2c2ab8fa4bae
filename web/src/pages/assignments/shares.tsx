import type { RingSummary } from '../../api/types';
import { classes } from '../../lib/classes';
import { formatShare } from '../../lib/format';
import { setParams } from '../../lib/router';
import { spacingFor, type PlacedJob } from './dots';
import { arcsOf, band, INNER, middle, OUTER, polar, seatsIn, type Arc } from './geometry';
import { fairShare, isCrowd, pointAt, type Member, type Scene } from './model';
import { t } from './text';

const BAR_BASE = 84;
const LABEL_LENGTH = 14;

/** Seats each job inside its owner's arc. A crowd has bars instead. */
export function seatJobs(ring: RingSummary): PlacedJob[] {
  if (isCrowd(ring)) return [];
  const { jobs } = ring.picture;
  return arcsOf(ring.members).flatMap((arc, index) => {
    const own = jobs.filter(({ member }) => member === index);
    return seatsIn(arc, own.length, spacingFor(jobs.length)).flatMap((at, seat) => {
      const job = own[seat];
      return job ? { ...job, at } : [];
    });
  });
}

function Label({ member, ...arc }: Arc & { member: Member }) {
  const [x, y] = polar(middle(arc), OUTER + 16);
  const { id, change, share } = member;
  // The end of a name, such as a number or a port, is what tells executors apart.
  const name = id.length > LABEL_LENGTH ? `…${id.slice(1 - LABEL_LENGTH)}` : id;
  const anchor = Math.abs(x) < 30 ? 'middle' : x > 0 ? 'start' : 'end';
  return (
    <text class="ring-label" x={x} y={y * 1.05 - 3} text-anchor={anchor}>
      {name}
      <tspan x={x} dy={15}>
        {change === 'removed' ? t.wouldLeave : formatShare(share)}
      </tspan>
    </text>
  );
}

/** Each executor's share of the keys as one arc. */
export function Shares({ scene }: { scene: Scene }) {
  const { ring, paint, focus } = scene;
  const crowd = isCrowd(ring);
  const present = ring.members.filter(({ change }) => change !== 'removed');
  const mean = present.map(fairShare(ring)).reduce((sum, jobs) => sum + jobs, 0) / present.length;
  const most = Math.max(1, ...ring.members.map(({ jobs }) => jobs));
  const reach = (jobs: number) => BAR_BASE + ((INNER - 8 - BAR_BASE) * jobs) / most;
  return (
    <g>
      {arcsOf(ring.members).map((arc) => {
        const { id, change, jobs } = arc.member;
        return (
          <g
            key={id}
            class={classes('arc', change, focus && focus !== id && 'faded')}
            style={paint(id)}
            onClick={() => change !== 'removed' && setParams({ executor: id })}
            {...pointAt(scene, id)}
          >
            <path d={band(arc, INNER, OUTER)} />
            {crowd && <path class="bar" d={band(arc, BAR_BASE, reach(jobs))} />}
            {(!crowd || change || focus === id) && <Label {...arc} />}
          </g>
        );
      })}
      {crowd && mean > 0 && <circle class="mean-circle" r={reach(mean)} />}
    </g>
  );
}
