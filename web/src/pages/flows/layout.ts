import dagre from '@dagrejs/dagre';
import type { Schemas } from '../../api/types';

const STEP = { width: 170, height: 56 };
const FAN_OUT = { width: 200, height: 78 };
const LABEL = { width: 64, height: 14, labelpos: 'c' };

interface Point {
  x: number;
  y: number;
}

/** A smooth line through the points that leaves and meets each one level. */
function curveThrough(points: Point[]): string {
  return points
    .map(({ x, y }, index) => {
      const before = points[index - 1];
      if (!before) return `M${x},${y}`;
      const middle = (before.x + x) / 2;
      return `C${middle},${before.y} ${middle},${y} ${x},${y}`;
    })
    .join(' ');
}

/** Places the steps from left to right. */
export function layOut(steps: Schemas['FlowStep'][]) {
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ rankdir: 'LR', nodesep: 22, ranksep: 64 });
  const links = steps.flatMap(({ position, after }) =>
    after.map(({ from, on }) => ({ from: String(from), to: String(position), on })),
  );
  for (const { position, fan_out: fanOut } of steps)
    graph.setNode(String(position), { ...(fanOut ? FAN_OUT : STEP) });
  for (const { from, to, on } of links)
    graph.setEdge(from, to, on === 'success' ? {} : { ...LABEL });
  dagre.layout(graph);

  const side = (name: string, direction: number) => {
    const { x, y, width } = graph.node(name);
    return { x: x + (direction * width) / 2, y };
  };
  return {
    width: graph.graph().width ?? 0,
    height: graph.graph().height ?? 0,
    boxes: steps.map(({ position }) => {
      const { x, y, width, height } = graph.node(String(position));
      return {
        left: `${x - width / 2}px`,
        top: `${y - height / 2}px`,
        width: `${width}px`,
        height: `${height}px`,
      };
    }),
    edges: links.map(({ from, to, on }) => {
      const bends = graph.edge(from, to).points.slice(1, -1);
      // Between neighbouring columns, one curve reads better than two.
      const via = bends.length > 1 || on !== 'success' ? bends : [];
      return {
        on,
        label: bends[bends.length >> 1],
        path: curveThrough([side(from, 1), ...via, side(to, -1)]),
      };
    }),
  };
}
