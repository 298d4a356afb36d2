/** A row for each model, with its strip on a shared axis. A day of any clocked row can be chosen. */
import { contains, countPartitions, DAY, floorTo, formatInstant, type Instant } from "../core/time.js";
import { ticksOf } from "./axis.js";
import type { SitePage } from "./data.js";
import { button, fill, h, onKeys, reveal, set } from "./dom.js";
import { pageLink } from "./link.js";
import { widthOf } from "./measure.js";
import type { State, Store } from "./state.js";
import { dirtyText, grainOf, hasClocks, standingText, statusOf, stripOf } from "./strip.js";
import { upkeepText } from "./upkeep.js";
import { latestView, middleOf, moved } from "./view.js";

/** The day that the arrow keys start from. */
const currentDay = ({ choice, view }: State): Instant =>
  choice && contains(view, choice.day) ? choice.day : middleOf(view);

function makeChoosable(store: Store, page: SitePage, strip: HTMLElement): void {
  const choose = (day: Instant): void => store.choose({ source: page.name, day });
  const move = (days: number) => (): void => choose(currentDay(store.state) + days * DAY);
  const dayAt = ({ clientX }: MouseEvent): Instant => {
    const [{ left, width }, { start, end }] = [strip.getBoundingClientRect(), store.state.view];
    return floorTo(start + Math.min(0.999, Math.max(0, (clientX - left) / width)) * (end - start), "day");
  };
  set(strip, { role: "slider", "aria-label": `Day that changes in ${page.name}` });
  strip.addEventListener("click", (event) => choose(dayAt(event)));
  strip.addEventListener("pointermove", (event) => {
    const day = dayAt(event);
    const run = page.standing?.runs.findLast((each) => contains(each, day));
    strip.title = `${formatInstant(day)}${run ? `: ${run.status}` : ""}`;
  });
  onKeys(strip, {
    ArrowLeft: move(-1),
    ArrowRight: move(1),
    PageUp: move(-7),
    PageDown: move(7),
    Enter: move(0),
    " ": move(0),
    Home: () => choose(store.state.view.start),
    End: () => choose(store.state.view.end - DAY),
  });
}

function rowOf(store: Store, page: SitePage) {
  const link = pageLink(store, page.name, "label", h("i", { class: `dot ${statusOf(page)}` }), h("b", {}, page.name));
  const strip = stripOf(page);
  const note = h("span", { class: "note" });
  const middle = grainOf(page) ? strip.element : h("span", { class: "unclocked" }, upkeepText(page));
  const element = h("li", { class: "row", "data-name": page.name }, link, middle, note);
  if (page.grain) makeChoosable(store, page, strip.element);
  function show(state: State): void {
    const dirty = dirtyText(store, page);
    const day = currentDay(state);
    const isOrigin = state.choice?.source === page.name;
    strip.show(state);
    note.textContent = isOrigin ? formatInstant(state.choice.day) : (dirty?.brief ?? standingText(page));
    set(note, { title: dirty?.full });
    element.classList.toggle("lit", dirty !== undefined || isOrigin);
    if (!page.grain) return;
    const [min, max] = [state.view.start / DAY, state.view.end / DAY - 1];
    set(strip.element, { "aria-valuemin": min, "aria-valuemax": max, "aria-valuenow": day / DAY });
    set(strip.element, { "aria-valuetext": formatInstant(day) });
  }
  return { page, element, show, stops: page.grain ? [link, strip.element] : [link] };
}

export function showCalendar(store: Store, parent: HTMLElement): void {
  const rows = store.site.pages.map((page) => rowOf(store, page));
  const [axis, range] = [h("span", { class: "axis" }), h("span", { class: "range" })];
  const none = h("p", { class: "none" }, "No model matches.");
  const latest = latestView(store.site);
  const turn = (sign: number) => (): void => {
    const { view } = store.state;
    store.update({ view: moved(view, sign * Math.ceil(countPartitions(view, "day") / 2) * DAY) });
  };
  const legend = ["fresh", "stale", "missing", "dirty"].map((kind) =>
    h("span", { class: "key" }, h("i", { class: `swatch ${kind}` }), kind === "dirty" ? "would be dirtied" : kind),
  );
  const tools = [
    button("‹", turn(-1), { "aria-label": "Earlier days" }),
    range,
    button("›", turn(1), { "aria-label": "Later days" }),
    button("Latest", () => store.update({ view: latest }), { title: "Back to the latest days that have partitions" }),
  ];
  const list = rows.map(({ element }) => element);
  const isTimed = hasClocks(store.site);
  const frame = h("div", { class: "rows" }, isTimed && h("div", { class: "row head" }, axis), h("ul", {}, list), none);
  frame.style.setProperty("--name", `${Math.max(0, ...rows.map(({ page }) => widthOf(page.name, 13)))}px`);
  const heading = isTimed
    ? [h("h2", {}, "Partitions"), h("span", { class: "hint legend" }, legend), h("span", { class: "tools" }, tools)]
    : h("h2", {}, "Models");
  fill(parent, h("div", { class: "toolbar" }, heading), frame);

  // One row is in the tab order, so that 500 models do not stand between the reader and the next pane.
  let current = rows[0];
  function makeCurrent(row: typeof current): void {
    for (const stop of current?.stops ?? []) stop.tabIndex = -1;
    for (const stop of row?.stops ?? []) stop.tabIndex = 0;
    current = row;
  }
  const shown = (): typeof rows => rows.filter(({ element }) => !element.hidden);
  for (const row of rows) {
    const step = (by: number) => (): void => {
      const next = shown()[shown().indexOf(row) + by];
      const column = document.activeElement === row.stops[0] ? 0 : -1;
      next?.stops.at(column)?.focus();
    };
    for (const stop of row.stops) stop.tabIndex = -1;
    onKeys(row.element, { ArrowUp: step(-1), ArrowDown: step(1) });
    row.element.addEventListener("focusin", () => makeCurrent(row));
  }

  const label = (): void =>
    fill(axis, ticksOf(store.state.view, axis.clientWidth / Number.parseFloat(getComputedStyle(axis).fontSize)));
  new ResizeObserver(label).observe(axis);
  store.watch(["view"], ({ view }) => {
    label();
    range.textContent = `${formatInstant(view.start)} to ${formatInstant(view.end - DAY)}`;
  });
  store.watch(["view", "dirty"], (state) => {
    for (const row of rows) row.show(state);
  });
  store.watch(["filter"], () => {
    for (const { page, element } of rows) element.hidden = !store.matches(page);
    none.hidden = shown().length > 0;
    makeCurrent(shown()[0]);
  });
  store.watch(["selected"], ({ selected }) => {
    for (const { page, element } of rows) set(element, { "aria-current": page === selected || undefined });
    reveal(rows.find(({ page }) => page === selected)?.element, frame, 24);
  });
}
