import { classes } from '../../lib/classes';
import { formatCount, formatShare } from '../../lib/format';
import { setParams, useParams } from '../../lib/router';
import { Card } from '../../ui/card';
import { ExecutorName } from './executor-name';
import { fairShare, isCrowd, pointAt, type Member, type Scene } from './model';
import { t } from './text';

interface RowProps {
  scene: Scene;
  member: Member;
  fair: number;
  /** The number of jobs at the full width of a bar. */
  scale: number;
}

function MemberBar({ scene, member, fair, scale }: RowProps) {
  const { id, jobs, current_jobs: before, share, change } = member;
  const picked = useParams().executor === id;
  const width = (count: number) => `${(count / scale) * 100}%`;
  const gain = jobs - before;
  return (
    <li>
      <button
        class={classes('member', change)}
        style={scene.paint(id)}
        aria-pressed={picked}
        onClick={() => setParams({ executor: picked ? undefined : id })}
        {...pointAt(scene, id)}
      >
        <ExecutorName id={id} paint={scene.paint} />
        <span class="member-bar">
          {gain < 0 && <span class="lost" style={{ width: width(before) }} />}
          <span style={{ width: width(jobs) }} />
          {fair > 0 && <span class="fair" style={{ left: width(fair) }} />}
        </span>
        <span>
          <strong>{formatCount(jobs)}</strong>
          {gain !== 0 && (
            <span class="muted small">{` ${gain > 0 ? '+' : '−'}${formatCount(Math.abs(gain))}`}</span>
          )}
        </span>
        <span class="muted small" title={t.ofKeys(formatShare(share))}>
          {formatShare(share)}
        </span>
      </button>
    </li>
  );
}

export function BalanceCard({ scene }: { scene: Scene }) {
  const { ring } = scene;
  const fair = fairShare(ring);
  const present = ring.members.filter((member) => fair(member) > 0);
  const scale = Math.max(
    1,
    ...ring.members.flatMap((each) => [each.jobs, each.current_jobs, fair(each)]),
  );
  const busiest = Math.max(...present.map((member) => member.jobs / fair(member)));
  const [mean, ...otherMeans] = new Set(present.map(fair));
  // In a crowd, those that change and then the busiest are the ones to look at.
  const members = isCrowd(ring)
    ? ring.members.toSorted((a, b) => Number(!a.change) - Number(!b.change) || b.jobs - a.jobs)
    : ring.members;
  const foot = mean !== undefined && (
    <span class="row">
      <span class="fair-key" />
      <span class="grow">{otherMeans.length > 0 ? t.weightedMean : t.mean(formatCount(mean))}</span>
      {t.busiest(busiest.toFixed(2))}
    </span>
  );
  return (
    <Card
      flush
      title={t.balance}
      actions={<span class="muted small">{t.jobsAndKeys}</span>}
      foot={foot}
    >
      <ul class="members-list">
        {members.map((member) => (
          <MemberBar
            key={member.id}
            scene={scene}
            member={member}
            fair={fair(member)}
            scale={scale}
          />
        ))}
      </ul>
    </Card>
  );
}
