/** The graph of models, with each edge's reach. */
import type { Point } from "@dagrejs/dagre";
import { ancestors, descendants } from "../core/graph.js";
import { boxOf, sizeOf } from "./box.js";
import type { SitePage } from "./data.js";
import { button, fill, h, onKeys, reveal, set, svg } from "./dom.js";
import { LARGE, type Layout, type Line, layOut } from "./layout.js";
import type { Store } from "./state.js";
import { hasClocks } from "./strip.js";
import type { Trace } from "./trace.js";
import { Viewport } from "./viewport.js";

/** The smallest scale at which a graph opens: names are still readable there. */
const READABLE = 0.8;

const pathOf = (points: readonly Point[]): string =>
  points
    .map(({ x, y }, at) => {
      const last = points[at - 1];
      return last ? `C${(last.x + x) / 2} ${last.y} ${(last.x + x) / 2} ${y} ${x} ${y}` : `M${x} ${y}`;
    })
    .join("");

function lineOf({ points, label, labelAt }: Line): SVGElement {
  const tip = points.at(-1) ?? labelAt;
  return svg(
    "g",
    { class: label === "whole" ? "edge whole" : "edge" },
    svg("path", { d: pathOf(points) }),
    svg("path", { class: "tip", d: `M${tip.x} ${tip.y}l-6 -3.5v7z` }),
    svg("text", { x: labelAt.x, y: labelAt.y }, label),
  );
}

/** Left and right follow an edge; up and down stay in the column. */
function neighbours({ graph }: Store, { boxes }: Layout, name: string): Record<string, string | undefined> {
  const { x = 0, y = 0 } = boxes.get(name) ?? {};
  const nearest = (names: readonly string[]): string | undefined => {
    const away = (other: string): number => Math.hypot((boxes.get(other)?.x ?? 0) - x, (boxes.get(other)?.y ?? 0) - y);
    return names.filter((other) => boxes.has(other)).sort((a, b) => away(a) - away(b))[0];
  };
  const column = (sign: number): string[] =>
    [...boxes].flatMap(([other, box]) => (box.x === x && Math.sign(box.y - y) === sign ? other : []));
  return {
    ArrowLeft: nearest(graph.inputsOf(name)),
    ArrowRight: nearest(graph.readersOf(name)),
    ArrowUp: nearest(column(-1)),
    ArrowDown: nearest(column(1)),
  };
}

function draw(store: Store, viewport: Viewport, pages: readonly SitePage[]) {
  const layout = layOut(pages, (page) => sizeOf(store, page));
  const nodes = new Map(
    pages.flatMap((page) => {
      const box = layout.boxes.get(page.name);
      return box ? [[page.name, boxOf(store, page, box)] as const] : [];
    }),
  );
  const lines = layout.lines.map((line) => ({ ...line, element: lineOf(line) }));
  for (const [name, { element }] of nodes) {
    const step = (key: string) => () => {
      const next = neighbours(store, layout, name)[key];
      if (next !== undefined) store.open(next);
    };
    const arrows = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"];
    onKeys(element, Object.fromEntries(arrows.map((key) => [key, step(key)])));
  }
  const edges = lines.map(({ element }) => element);
  const boxes = [...nodes.values()].map(({ element }) => element);
  fill(viewport.drawing, svg("svg", { width: layout.width, height: layout.height }, edges), boxes);
  viewport.fit(READABLE, layout);
  const first = layout.boxes.get((store.state.selected ?? pages[0])?.name ?? "");
  if (first) viewport.centre(first);
  return { nodes, lines };
}

export function showGraph(store: Store, parent: HTMLElement): void {
  const { site, graph } = store;
  const viewport = new Viewport();
  let onlyLineage = site.pages.length > LARGE;
  const lineage = button(
    "Lineage only",
    () => {
      onlyLineage = !onlyLineage;
      set(lineage, { "aria-pressed": onlyLineage });
      redraw();
    },
    { "aria-pressed": onlyLineage, title: "Show only what the open model or column comes from, and what rests on it" },
  );
  const tools = [
    lineage,
    button("−", () => viewport.zoomBy(0.8), { "aria-label": "Zoom out" }),
    button("+", () => viewport.zoomBy(1.25), { "aria-label": "Zoom in" }),
    button("Fit", () => viewport.fit()),
  ];
  const meaning = hasClocks(site) ? "how far a partition reads: − before it, + after it" : "how a change is followed";
  const key = h("span", { class: "hint" }, `An edge shows ${meaning}.`);
  fill(
    parent,
    h("div", { class: "toolbar" }, h("h2", {}, "Graph"), key, h("span", { class: "tools" }, tools)),
    viewport.element,
  );
  let drawn = draw(store, viewport, []);
  let drawnFor: Trace | undefined;

  function paint(): void {
    const { selected, trace, choice, dirty } = store.state;
    const stop = selected && drawn.nodes.has(selected.name) ? selected : drawn.nodes.values().next().value?.page;
    // What the open model is joined to stays readable, whatever the filter.
    const near = new Set(
      selected && [selected.name, ...graph.inputsOf(selected.name), ...graph.readersOf(selected.name)],
    );
    for (const { page, element, show } of drawn.nodes.values()) {
      show();
      set(element, { "aria-current": page === selected || undefined, tabindex: page === stop ? 0 : -1 });
      element.classList.toggle(
        "faded",
        trace ? !trace.columns.has(page.name) : !store.matches(page) && !near.has(page.name),
      );
    }
    for (const { from, to, element } of drawn.lines) {
      const isNear = trace?.passes(from, to) ?? (from === selected?.name || to === selected?.name);
      element.classList.toggle("near", isNear);
      element.classList.toggle("faded", trace !== undefined && !isNear);
      element.classList.toggle("lit", dirty.has(to) && (dirty.has(from) || from === choice?.source));
    }
  }

  function shownPages(): readonly SitePage[] {
    const { selected, trace } = store.state;
    if (!onlyLineage || !selected) return site.pages;
    const open = [selected.name];
    const related = trace?.columns ?? new Set([...ancestors(graph, open), ...descendants(graph, open)]);
    return site.pages.filter(({ name }) => related.has(name));
  }

  function redraw(): void {
    drawn = draw(store, viewport, shownPages());
    drawnFor = store.state.trace;
    paint();
  }

  store.watch(["selected", "trace"], ({ selected, trace }) => {
    const hadFocus = viewport.drawing.contains(document.activeElement);
    // The boxes of a trace are taller, since they list its columns.
    if (onlyLineage || trace !== drawnFor || drawn.nodes.size === 0) redraw();
    const { element } = drawn.nodes.get(selected?.name ?? "") ?? {};
    if (hadFocus) element?.focus({ preventScroll: true });
  });
  store.watch(["selected", "tab"], ({ selected }) =>
    reveal(drawn.nodes.get(selected?.name ?? "")?.element, viewport.element, 40),
  );
  store.watch(["selected", "dirty", "view", "filter"], paint);
}
