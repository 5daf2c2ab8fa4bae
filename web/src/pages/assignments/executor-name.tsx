import type { Paint } from './model';
import { t } from './text';

export function ExecutorName({ id, paint }: { id: string | null; paint: Paint }) {
  if (id === null) return <span class="muted">{t.nobody}</span>;
  return (
    <span class="inline executor-name" title={id}>
      <span class="swatch" style={paint(id)} />
      <span class="clip">{id}</span>
    </span>
  );
}
