import { ChevronRight } from 'lucide-preact';
import type { ComponentChildren } from 'preact';

interface Props {
  title?: string;
  actions?: ComponentChildren;
  /** For tables and lists, which run from edge to edge. */
  flush?: boolean;
  foot?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, actions, flush, foot, children }: Props) {
  return (
    <section class="card" aria-label={title}>
      {title && (
        <div class="card-header">
          <h2>{title}</h2>
          {actions}
        </div>
      )}
      {flush ? children : <div class="card-body stack">{children}</div>}
      {foot && <div class="card-foot">{foot}</div>}
    </section>
  );
}

interface FoldProps {
  title: string;
  summary: string;
  children: ComponentChildren;
}

/** A card that starts closed. A form opens it when an error lies inside. */
export function Fold({ title, summary, children }: FoldProps) {
  return (
    <details class="card">
      <summary class="card-header">
        <ChevronRight />
        <h2>{title}</h2>
        <span class="muted small clip">{summary}</span>
      </summary>
      <div class="card-body stack">{children}</div>
    </details>
  );
}

/** Pairs of a term and its value. Those without a value are left out. */
export function Facts({ items }: { items: [string, ComponentChildren][] }) {
  return (
    <dl class="facts">
      {items
        .filter(([, value]) => value || value === 0)
        .map(([term, value]) => [<dt>{term}</dt>, <dd>{value}</dd>])}
    </dl>
  );
}
