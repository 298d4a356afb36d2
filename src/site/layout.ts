/** Where the boxes and edges of the graph go, from left to right. */
import { Graph, layout, type Point } from "@dagrejs/dagre";
import type { Page } from "./data.js";

export interface Size {
  readonly width: number;
  readonly height: number;
}

export interface Box extends Point, Size {}

export interface Line {
  readonly from: string;
  readonly to: string;
  readonly label: string;
  readonly points: readonly Point[];
  readonly labelAt: Point;
}

export interface Layout extends Size {
  /** By their centres. */
  readonly boxes: ReadonlyMap<string, Box>;
  readonly lines: readonly Line[];
}

/** dagre's time grows with the columns that edges cross. Past this many in all, the longest edges go straight. */
const MOST_CROSSED = 1500;
/** Above this many boxes, dagre's quicker methods are used, and an open model is drawn with only its lineage. */
export const LARGE = 120;
const CHARACTER = 6.7;

type Edge = Pick<Line, "from" | "to" | "label">;

function routable(pages: readonly Page[], edges: readonly Edge[]): Set<Edge> {
  const depths = new Map<string, number>();
  for (const { name, inputs } of pages)
    depths.set(name, Math.max(0, ...inputs.map((input) => (depths.get(input.name) ?? -1) + 1)));
  const crossedBy = ({ from, to }: Edge): number => (depths.get(to) ?? 0) - (depths.get(from) ?? 0) - 1;
  let crossed = 0;
  return new Set(
    edges
      .toSorted((a, b) => crossedBy(a) - crossedBy(b))
      .filter((edge) => {
        crossed += crossedBy(edge);
        return crossed <= MOST_CROSSED;
      }),
  );
}

/** `pages` are in dependency order. */
export function layOut<P extends Page>(pages: readonly P[], sizeOf: (page: P) => Size): Layout {
  // dagre keeps its nodes in plain objects, where a name such as `constructor` is taken.
  const ids = new Map(pages.map(({ name }, at) => [name, `n${at}`]));
  const idOf = (name: string): string => ids.get(name) ?? "";
  const edges = pages.flatMap(({ name: to, inputs }) =>
    inputs.filter(({ name }) => ids.has(name)).map(({ name: from, label }) => ({ from, to, label })),
  );
  const routed = routable(pages, edges);
  const isLarge = pages.length > LARGE;
  const spacing = { nodesep: 18, edgesep: 14, ranksep: 44, marginx: 20, marginy: 20 };
  const graph = new Graph().setGraph({ rankdir: "LR", ranker: isLarge ? "tight-tree" : "network-simplex", ...spacing });
  for (const page of pages) graph.setNode(idOf(page.name), { ...sizeOf(page) });
  for (const { from, to, label } of routed)
    graph.setEdge(idOf(from), idOf(to), { width: label.length * CHARACTER + 1, height: 14, labelpos: "c" });
  layout(graph, { disableOptimalOrderHeuristic: isLarge });

  // The boxes of a column are made equally wide, so that no edge of a narrow one cuts through its neighbour.
  const widths = new Map<number, number>();
  for (const { x, width } of graph.nodes().map((id): Box => graph.node(id)))
    widths.set(x, Math.max(width, widths.get(x) ?? 0));
  const boxOf = (name: string): Box => {
    const { x, y, width, height } = graph.node(idOf(name));
    return { x, y, height, width: widths.get(x) ?? width };
  };
  const lines = edges.map((edge): Line => {
    const [from, to] = [boxOf(edge.from), boxOf(edge.to)];
    const start = { x: from.x + from.width / 2, y: from.y };
    const end = { x: to.x - to.width / 2, y: to.y };
    if (!routed.has(edge))
      return { ...edge, points: [start, end], labelAt: { x: end.x - 24, y: end.y - to.height / 2 } };
    const { points, x, y } = graph.edge(idOf(edge.from), idOf(edge.to));
    return { ...edge, points: [start, ...points.slice(1, -1), end], labelAt: { x, y } };
  });
  const { width = 0, height = 0 } = pages.length > 0 ? graph.graph() : {};
  return { width, height, boxes: new Map(pages.map(({ name }) => [name, boxOf(name)])), lines };
}
