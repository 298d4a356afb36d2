/** A model's box in the graph. */
import type { SitePage } from "./data.js";
import { h, set } from "./dom.js";
import type { Box, Size } from "./layout.js";
import { pageLink } from "./link.js";
import { widthOf } from "./measure.js";
import type { Store } from "./state.js";
import { dirtyText, grainOf, statusOf, stripOf } from "./strip.js";

const HEIGHT = 54;
/** The border, the padding and the dot. */
const FRAME = 38;
/** The note can change to this without a new layout. */
const LONGEST_COUNT = "000 partitions or more";

/** Of a traced column's name. */
const LINE = 16;
const MOST_LINES = 6;

/** The columns of the trace that this model has. The details list them all. */
function linesOf({ state }: Store, { name }: SitePage): readonly string[] {
  const names = state.trace?.columns.get(name) ?? [];
  const shown = MOST_LINES - 1;
  return names.length > MOST_LINES ? [...names.slice(0, shown), `and ${names.length - shown} more`] : names;
}

const noteOf = ({ kind, upkeep, ordered }: SitePage): string =>
  (kind === "model" ? (upkeep?.method ?? "refused") : kind) + (ordered ? " ↻ reads itself" : "");

export function sizeOf(store: Store, page: SitePage): Size {
  const lines = linesOf(store, page);
  const small = [noteOf(page), grainOf(page) ? LONGEST_COUNT : "", ...lines].map((text) => widthOf(text, 11));
  return { width: FRAME + Math.max(widthOf(page.name, 12), ...small), height: HEIGHT + lines.length * LINE };
}

export function boxOf(store: Store, page: SitePage, { x, y, width, height }: Box) {
  const strip = stripOf(page);
  const note = h("span", { class: "note" });
  const title = h("span", { class: "title" }, h("i", { class: `dot ${statusOf(page)}` }), h("b", {}, page.name));
  const lines = linesOf(store, page).map((line) => h("span", { class: "column" }, line));
  const element = set(pageLink(store, page.name, "node", title, note, lines, grainOf(page) && strip.element), {
    title: `${page.name}: ${page.nature}`,
    draggable: false,
    "data-kind": page.kind,
    style: `left:${x - width / 2}px;top:${y - height / 2}px;width:${width}px;height:${height}px`,
  });
  function show(): void {
    const { state } = store;
    const dirty = dirtyText(store, page);
    strip.show(state);
    note.textContent = dirty?.brief ?? noteOf(page);
    element.classList.toggle("lit", dirty !== undefined || state.choice?.source === page.name);
  }
  return { page, element, show };
}
