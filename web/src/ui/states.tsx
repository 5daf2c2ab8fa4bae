import { Inbox, LoaderCircle, type LucideIcon } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import type { Query } from '../api/query';
import { Notice } from './notice';
import { common } from './text';

interface EmptyProps {
  icon?: LucideIcon;
  title: string;
  children?: ComponentChildren;
}

export function Empty({ icon: Icon = Inbox, title, children }: EmptyProps) {
  return (
    <div class="empty">
      <Icon />
      <strong>{title}</strong>
      {children}
    </div>
  );
}

export function Loading() {
  return (
    <div class="loading" role="status" aria-label={common.loading}>
      <LoaderCircle />
    </div>
  );
}

interface LoadedProps<T> {
  query: Query<T>;
  /** It stands for a whole page, so an error needs the page's margins. */
  page?: boolean;
  children: (data: T) => ComponentChildren;
}

/** Shows a query's data, or else why there is none. */
export function Loaded<T>({ query, page, children }: LoadedProps<T>) {
  if (query.data !== undefined) return <>{children(query.data)}</>;
  if (!query.error) return <Loading />;
  const notice = <Notice tone="bad">{query.error.message}</Notice>;
  return page ? <div class="page">{notice}</div> : notice;
}
