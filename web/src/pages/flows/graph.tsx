import { useMemo } from 'preact/hooks';
import type { Schemas } from '../../api/types';
import { classes } from '../../lib/classes';
import { useModule } from '../../lib/hooks';
import { Status, toneOf } from '../../parts/status';
import { conditions } from '../../parts/terms';
import { Loading } from '../../ui/states';
import { FanOutProgress, stepHref } from './fan-out';
import { t } from './text';

const loadLayout = () => import('./layout');

export function FlowGraph({ flow }: { flow: Schemas['FlowGraph'] }) {
  const module = useModule(loadLayout);
  // A flow keeps the graph that it started with. Only a step that fans out grows.
  const fanOuts = flow.steps.flatMap((step) => (step.fan_out ? step.position : [])).join();
  const layout = useMemo(() => module?.layOut(flow.steps), [module, flow.id, fanOuts]);
  if (!layout) return <Loading />;
  const { width, height, edges, boxes } = layout;
  return (
    <div class="graph-scroll" role="group" aria-label={t.graph} tabIndex={0}>
      <div class="graph" style={{ width: `${width}px`, height: `${height}px` }}>
        <svg width={width} height={height} aria-hidden="true">
          <marker id="arrow" markerWidth={6} markerHeight={6} refX={5} refY={3} orient="auto">
            <path d="M0,0.5 L5,3 L0,5.5 Z" />
          </marker>
          {edges.map(({ path, on, label }) => [
            <path
              d={path}
              class={classes(on !== 'success' && 'conditional')}
              marker-end="url(#arrow)"
            />,
            on !== 'success' && label && (
              <text x={label.x} y={label.y + 4}>
                {conditions[on]}
              </text>
            ),
          ])}
        </svg>
        {flow.steps.map((step, index) => {
          const box = {
            class: `graph-step ${toneOf(step.state)}`,
            style: boxes[index],
            title: [step.job_name, step.message].filter(Boolean).join('\n'),
            children: [
              <span class="name clip">{step.job_name || t.hiddenJob}</span>,
              <Status state={step.state} />,
              <FanOutProgress step={step} />,
            ],
          };
          return step.fire ? <a href={stepHref(step)} {...box} /> : <div {...box} />;
        })}
      </div>
    </div>
  );
}
