import type { LucideIcon } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { classes } from '../lib/classes';
import { reportError } from './toast';

interface ButtonProps {
  children?: ComponentChildren;
  icon?: LucideIcon;
  /** The name of a button that shows only its icon. */
  label?: string;
  kind?: 'primary' | 'destructive' | 'plain';
  class?: string;
  /** Makes it a link. */
  href?: string;
  download?: string;
  /** While a returned promise is pending, further clicks are ignored. A rejection is shown. */
  onClick?: () => unknown;
  submit?: boolean;
  busy?: boolean;
  disabled?: boolean;
  pressed?: boolean;
  expanded?: boolean;
}

export function Button({ children, icon: Icon, label, href, onClick, ...props }: ButtonProps) {
  const [working, setWorking] = useState(false);
  const shared = {
    class: classes('button', props.kind, !children && 'icon-only', props.class),
    title: label,
    'aria-label': label,
    children: [Icon && <Icon />, children],
  };
  if (href) return <a href={href} download={props.download} {...shared} />;

  async function click() {
    const result = working ? undefined : onClick?.();
    if (!(result instanceof Promise)) return;
    setWorking(true);
    await result.catch(reportError);
    setWorking(false);
  }

  return (
    <button
      type={props.submit ? 'submit' : 'button'}
      disabled={props.disabled}
      aria-busy={working || props.busy}
      aria-pressed={props.pressed}
      aria-expanded={props.expanded}
      onClick={click}
      {...shared}
    />
  );
}
