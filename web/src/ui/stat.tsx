import type { LucideIcon } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { classes } from '../lib/classes';
import { formatCount } from '../lib/format';
import type { Tone } from './notice';

interface Props {
  label: string;
  value: ComponentChildren;
  note?: ComponentChildren;
  icon?: LucideIcon;
  tone?: Tone | false;
  href?: string;
}

export function Stat({ label, value, note, icon: Icon, tone, href }: Props) {
  const shared = {
    class: classes('card stat', tone),
    children: [
      <span class="inline muted small">
        {Icon && <Icon />}
        {label}
      </span>,
      <span class="stat-value clip">{typeof value === 'number' ? formatCount(value) : value}</span>,
      note && <span class="muted small clip">{note}</span>,
    ],
  };
  return href ? <a href={href} {...shared} /> : <div {...shared} />;
}

export function Meter({ fraction, label }: { fraction: number; label: string }) {
  const percent = Math.min(100, fraction * 100);
  return (
    <span class="meter" role="progressbar" aria-label={label} aria-valuenow={Math.round(percent)}>
      <span style={{ width: `${percent}%` }} />
    </span>
  );
}
