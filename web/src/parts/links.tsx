import { urlOf } from '../api/client';
import { formatBytes, formatCount } from '../lib/format';
import { href } from '../lib/router';
import { common } from '../ui/text';
import { Dash } from '../ui/time';

/** Without a name, the job has been deleted. */
export function JobLink({ id, name }: { id: number | null; name: string | null }) {
  if (id === null || name === null) return <span class="muted">{name || `#${id}`}</span>;
  return (
    <a class="name clip" href={href(`/jobs/${id}`)} title={name}>
      {name}
    </a>
  );
}

function numberedLink(section: string) {
  return ({ id }: { id: number }) => (
    <a class="link" href={href(`/${section}/${id}`)}>
      #{id}
    </a>
  );
}

export const RunLink = numberedLink('runs');
export const FlowLink = numberedLink('flows');
export const BackfillLink = numberedLink('backfills');

/** Downloads a step's whole output. */
export function OutputLink({
  flow,
  position,
  size,
}: {
  flow: number;
  position: number;
  size?: number;
}) {
  return (
    <a
      class="link"
      href={urlOf('/flows/{id}/steps/{position}/output', { id: flow, position })}
      download={`flow-${flow}-step-${position}.txt`}
    >
      {size ? `${common.download} ${formatBytes(size)}` : common.download}
    </a>
  );
}

export function ExecutorLink({ group, id }: { group: string; id: string | null }) {
  if (!id) return <Dash />;
  return (
    <a class="clip" href={href('/executors', { group, q: id })} title={id}>
      {id}
    </a>
  );
}

export const calendarHref = (name: string) => href(`/calendars/${name}`);

/** Without a name, it leads to a new calendar. */
export const calendarEditorHref = (name = '') => href(`/calendars/edit/${name}`);

export const poolHref = (name: string) => href(`/pools/${name}`);

/** Nothing at all if there are none, so that Facts leaves the row out. */
export function poolLinks(names: string[] = []) {
  if (names.length === 0) return undefined;
  return (
    <span class="row">
      {names.map((name) => (
        <a class="link" href={poolHref(name)} children={name} />
      ))}
    </span>
  );
}

/** A count of waiting fires, which leads to them. */
export function WaitingLink({ count, ...filter }: { count: number; job?: number; group?: string }) {
  if (count === 0) return <Dash />;
  return (
    <a class="link" href={href('/runs', { ...filter, state: 'pending' })}>
      {formatCount(count)}
    </a>
  );
}

export const ViewAll = ({ to, label = common.viewAll }: { to: string; label?: string }) => (
  <a class="link small" href={to}>
    {label}
  </a>
);

/** Labels as NAME=VALUE. Nothing at all if there are none, so that Facts leaves the row out. */
export function tagsOf(labels: Record<string, string> = {}, link?: (label: string) => string) {
  const texts = Object.entries(labels).map(([name, value]) => `${name}=${value}`);
  if (texts.length === 0) return undefined;
  return (
    <span class="row tags">
      {texts.map((text) =>
        link ? (
          <a class="tag" href={link(text)} children={text} />
        ) : (
          <span class="tag">{text}</span>
        ),
      )}
    </span>
  );
}
