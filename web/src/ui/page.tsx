import { ChevronLeft } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useEffect } from 'preact/hooks';

interface Props {
  title: string;
  badge?: ComponentChildren;
  subtitle?: ComponentChildren;
  back?: { href: string; label: string };
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, badge, subtitle, back, actions, children }: Props) {
  useEffect(() => {
    document.title = `${title} · Rota`;
  }, [title]);
  return (
    <div class="page stack">
      <div class="page-header">
        <div>
          {back && (
            <a class="back inline" href={back.href}>
              <ChevronLeft />
              <span class="clip">{back.label}</span>
            </a>
          )}
          <div class="row">
            <h1>{title}</h1>
            {badge}
          </div>
          {subtitle && <p class="muted wrap">{subtitle}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </div>
      {children}
    </div>
  );
}

interface TabsProps {
  label: string;
  current: string;
  tabs: { id: string; label: string; href: string }[];
}

export function Tabs({ label, current, tabs }: TabsProps) {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map((tab) => (
        <a href={tab.href} aria-current={tab.id === current ? 'page' : undefined}>
          {tab.label}
        </a>
      ))}
    </nav>
  );
}
