/** The generated site, as it runs in the browser. */
import { counted } from "../core/counted.js";
import { showCalendar } from "./calendar.js";
import { showDetail } from "./detail.js";
import { button, h, onKeys } from "./dom.js";
import { showGraph } from "./graph.js";
import { Store } from "./state.js";
import { statusOf } from "./strip.js";
import { showWhatIf } from "./what-if.js";

const store = new Store(JSON.parse(document.getElementById("site")?.textContent ?? ""));

function totals(): HTMLElement[] {
  const models = store.site.pages.filter(({ kind }) => kind === "model");
  const counts = ["fresh", "stale", "missing", "refused"].flatMap((status) => {
    const count = models.filter((page) => statusOf(page) === status).length;
    return count === 0 ? [] : h("span", { class: `pill ${status}` }, `${count} ${status}`);
  });
  return [h("span", { class: "hint" }, `${counted(models.length, "model")} on ${store.site.target}`), ...counts];
}

/** The page follows the system until the reader says otherwise. */
function switchTheme(): void {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

const search = h("input", { type: "search", placeholder: "Filter models  /", "aria-label": "Filter models" });
const panes = {
  graph: h("section", { class: "graph", "aria-label": "Graph" }),
  whatIf: h("section", { class: "what-if", "aria-label": "What a change would dirty" }),
  calendar: h("section", { class: "calendar", "aria-label": "Partitions" }),
  detail: h("aside", { class: "detail", tabindex: 0, "aria-label": "Details" }),
};

document.body.append(
  h(
    "header",
    {},
    h("i", { class: "logo" }),
    h("h1", {}, store.site.project),
    totals(),
    h("span", { class: "tools" }, search, button("◐", switchTheme, { "aria-label": "Switch between light and dark" })),
  ),
  h("main", {}, Object.values(panes)),
);
// The graph is last, because it fits itself into the room that the others leave.
showDetail(store, panes.detail);
showWhatIf(store, panes.whatIf);
showCalendar(store, panes.calendar);
showGraph(store, panes.graph);

store.watch(["filter"], ({ filter }) => {
  search.value = filter;
});
search.addEventListener("input", () => store.update({ filter: search.value }));
onKeys(search, {
  Enter() {
    const found = store.pages.get(search.value) ?? store.site.pages.find((page) => store.matches(page));
    if (found) store.open(found.name);
  },
  ArrowDown: () => panes.calendar.querySelector<HTMLElement>(".row:not([hidden]) a")?.focus(),
});
onKeys(document.body, {
  Escape() {
    const { filter, choice, trace, selected } = store.state;
    if (filter) store.update({ filter: "" });
    else if (choice) store.choose(undefined);
    else if (trace) store.open(trace.column.node);
    else if (selected) store.open(undefined);
  },
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  search.focus();
});
