import { Unplug } from 'lucide-preact';
import type { RingSummary } from '../../api/types';
import { formatCount, formatShare } from '../../lib/format';
import { setParams, useParams } from '../../lib/router';
import { Card } from '../../ui/card';
import { Segments } from '../../ui/choice';
import { Empty } from '../../ui/states';
import { Dots } from './dots';
import { isCrowd, type Scene } from './model';
import { Moves } from './moves';
import { placeJobs, Points } from './points';
import { seatJobs, Shares } from './shares';
import { t } from './text';

/** The figure in the middle, and the two lines under it. */
function headline({ ring, focus }: Scene): [number, string, string] {
  const member = ring.members.find(({ id }) => id === focus);
  if (member) return [member.jobs, t.hashedJobs, t.ofKeys(formatShare(member.share))];
  if (ring.members.some(({ change }) => change))
    return [ring.moved, t.wouldMove, t.ofJobs(ring.jobs)];
  return [ring.jobs, t.hashedJobs, t.onExecutors(ring.members.length)];
}

/** Says how to read the picture, and what it leaves out. */
function caption(ring: RingSummary, showsPoints: boolean, dots: number): string {
  const { points, point_count: pointCount } = ring.picture;
  const placed = ring.jobs - ring.unassigned;
  const cap = ring.ring.max_load_factor;
  const ofPoints = ring.probes > 1 ? t.probesCaption(ring.probes) : t.oneProbeCaption;
  const ofShares = isCrowd(ring) ? t.crowdCaption : t.sharesCaption;
  return [
    showsPoints ? ofPoints : ofShares,
    dots > 0 && ring.moved > 0 && t.movedCaption,
    cap && t.capped(cap),
    showsPoints && points.length < pointCount && t.somePoints(points.length, pointCount),
    dots > 0 && dots < placed && t.someJobs(dots, placed),
  ]
    .filter(Boolean)
    .join(' ');
}

export function RingCard({ scene }: { scene: Scene }) {
  const { ring } = scene;
  const view = useParams().view === 'points' ? 'points' : 'shares';
  if (ring.members.length === 0) {
    return <Card title={t.ring} children={<Empty icon={Unplug} title={t.noMembers} />} />;
  }
  const showsPoints = view === 'points';
  const jobs = showsPoints ? placeJobs(ring) : seatJobs(ring);
  const [figure, unit, note] = headline(scene);
  const tools = [
    <span class="tag">{ring.ring.scheme}</span>,
    <Segments
      label={t.view}
      value={view}
      options={[
        ['shares', t.shares],
        ['points', t.points],
      ]}
      onChange={(to) => setParams({ view: to })}
    />,
  ];
  return (
    <Card title={t.ring} actions={tools} foot={caption(ring, showsPoints, jobs.length)}>
      <svg
        class="ring"
        viewBox="-280 -212 560 424"
        role="img"
        aria-label={`${formatCount(figure)} ${unit} ${note}`}
      >
        {showsPoints ? <Points scene={scene} /> : <Shares scene={scene} />}
        {!showsPoints && <Moves scene={scene} jobs={jobs} />}
        <circle class="ring-hub" r={70} />
        <Dots scene={scene} jobs={jobs} />
        <text class="ring-figure" y={-4}>
          {formatCount(figure)}
        </text>
        <text class="ring-unit" y={18}>
          {unit}
        </text>
        <text class="ring-note" y={36}>
          {note}
        </text>
      </svg>
    </Card>
  );
}
