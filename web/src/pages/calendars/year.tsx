import { ChevronLeft, ChevronRight } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { now } from '../../api/cluster';
import { formatDay } from '../../lib/format';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import {
  addDays,
  isWorking,
  kindOf,
  monthsOf,
  weekdayName,
  weekdayOf,
  WEEKDAYS,
  type Days,
} from './days';
import { dayKinds, t } from './text';

const ARROWS: Record<string, number | undefined> = {
  ArrowLeft: -1,
  ArrowRight: 1,
  ArrowUp: -7,
  ArrowDown: 7,
};

interface Props {
  days: Days;
  /** Makes each day a button. */
  onToggle?: (date: string) => void;
}

/** The year is one stop for the Tab key, and the arrow keys move within it. */
function moveFocus(event: KeyboardEvent, date: string) {
  const step = ARROWS[event.key];
  if (!step) return;
  event.preventDefault();
  document.querySelector<HTMLElement>(`button[data-date="${addDays(date, step)}"]`)?.focus();
}

function Day({ date, days, onToggle }: Props & { date: string }) {
  const kind = kindOf(days, date);
  const label = `${formatDay(date)}: ${dayKinds[kind]}`;
  const shared = {
    class: `day ${kind}`,
    style: { gridColumn: String(weekdayOf(date) + 1) },
    title: label,
    'aria-label': label,
    children: Number(date.slice(-2)),
  };
  if (!onToggle) return <span role="img" {...shared} />;
  return (
    <button
      {...shared}
      type="button"
      data-date={date}
      tabIndex={date.endsWith('-01-01') ? 0 : -1}
      onClick={() => onToggle(date)}
      onKeyDown={(event) => moveFocus(event, date)}
    />
  );
}

function Month({ dates, ...props }: Props & { dates: string[] }) {
  const name = formatDay(dates[0] ?? '', { month: 'long' });
  return (
    <div class="month" role="group" aria-label={name}>
      <h3>{name}</h3>
      {WEEKDAYS.map((_, index) => (
        <span class="muted" aria-hidden="true">
          {weekdayName(index, 'narrow')}
        </span>
      ))}
      {dates.map((date) => (
        <Day {...props} date={date} />
      ))}
    </div>
  );
}

export function Year(props: Props) {
  const [year, setYear] = useState(new Date(now()).getFullYear());
  const months = monthsOf(year);
  const working = months.flat().filter((date) => isWorking(kindOf(props.days, date))).length;
  const actions = (
    <div class="row">
      <span class="muted small">{t.workingDays(working)}</span>
      <Button icon={ChevronLeft} label={t.previousYear} onClick={() => setYear(year - 1)} />
      <Button icon={ChevronRight} label={t.nextYear} onClick={() => setYear(year + 1)} />
    </div>
  );
  return (
    <Card title={t.year(year)} actions={actions} foot={props.onToggle && t.toggleHint}>
      <div class="row legend muted small">
        {Object.entries(dayKinds).map(([kind, name]) => (
          <span class="inline">
            <span class={`day ${kind}`} aria-hidden="true" children="1" />
            {name}
          </span>
        ))}
      </div>
      <div class="months">
        {months.map((dates) => (
          <Month {...props} dates={dates} />
        ))}
      </div>
    </Card>
  );
}
