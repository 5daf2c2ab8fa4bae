import { CircleAlert, CircleCheck, Info, TriangleAlert } from 'lucide-preact';
import type { ComponentChildren } from 'preact';

export type Tone = 'good' | 'bad' | 'warn' | 'busy' | 'quiet';

const ICONS = { good: CircleCheck, bad: CircleAlert, warn: TriangleAlert, busy: Info, quiet: Info };

interface Props {
  tone: Tone;
  title?: string;
  children?: ComponentChildren;
  action?: ComponentChildren;
}

export function Notice({ tone, title, children, action }: Props) {
  const Icon = ICONS[tone];
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : undefined}>
      <Icon />
      <div class="grow stack tight">
        {title && <strong class="toned">{title}</strong>}
        {children}
      </div>
      {action}
    </div>
  );
}
