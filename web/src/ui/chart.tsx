import { useEffect, useRef } from 'preact/hooks';
import { useModule } from '../lib/hooks';
import { language } from '../lib/i18n';
import { theme } from '../lib/theme';
import type { Plot, PlotSpec } from './plot';

const loadPlot = () => import('./plot');

/** Values over time, as stacked bars, lines or points. */
export function Chart({ label, ...spec }: PlotSpec & { label: string }) {
  const module = useModule(loadPlot);
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<Plot | undefined>(undefined);

  useEffect(() => {
    if (!module || !host.current) return;
    const made = (plot.current = new module.Plot(host.current, spec));
    return () => made.destroy();
  }, [module, theme.value, language.value]);
  useEffect(() => plot.current?.update(spec));

  return <div ref={host} class="chart" role="img" aria-label={label} />;
}
