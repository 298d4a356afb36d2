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

const noteOf = ({ nature, ordered }: SitePage): string => nature.split(",")[0] + (ordered ? " ↻ reads itself" : "");

export function sizeOf(page: SitePage): Size {
  const notes = [noteOf(page), grainOf(page) ? LONGEST_COUNT : ""].map((note) => widthOf(note, 11));
  return { width: FRAME + Math.max(widthOf(page.name, 12), ...notes), height: HEIGHT };
}

export function boxOf(store: Store, page: SitePage, { x, y, width, height }: Box) {
  const strip = stripOf(page);
  const note = h("span", { class: "note" });
  const title = h("span", { class: "title" }, h("i", { class: `dot ${statusOf(page)}` }), h("b", {}, page.name));
  const element = set(pageLink(store, page.name, "node", title, note, grainOf(page) && strip.element), {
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
