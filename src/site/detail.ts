/** The pane that describes the open model, or the project while none is open. */
import { formatInstant } from "../core/time.js";
import { columnsOf } from "./columns.js";
import type { Evidence, Figure, SitePage } from "./data.js";
import { button, type Child, fill, h, reveal, set } from "./dom.js";
import { nameLink } from "./link.js";
import { listingsOf } from "./listing.js";
import { placeOf, section, terms } from "./parts.js";
import type { Store, Tab } from "./state.js";
import { dirtyText, standingText, statusOf } from "./strip.js";
import { tabsOf } from "./tabs.js";
import { upkeepOf } from "./upkeep.js";

const evidenceOf = ({ says, place, sql }: Evidence): Child =>
  h(
    "li",
    {},
    sql === undefined ? h("span", { class: "pill assumed" }, "assumed") : h("code", {}, sql),
    h("span", { class: "says" }, says, " ", placeOf(place)),
  );

const figureOf = ({ label, clauses }: Figure): Child =>
  h("details", { open: "" }, h("summary", {}, label), h("ul", { class: "clauses" }, clauses.map(evidenceOf)));

const problemOf = ({ severity, message, help, place }: SitePage["problems"][number]): Child =>
  h("div", { class: `callout ${severity}` }, h("p", {}, message), h("p", { class: "says" }, help), placeOf(place));

function headingOf(store: Store, page: SitePage): Child {
  const { name, nature, tags, standing } = page;
  const status = statusOf(page);
  return [
    h(
      "div",
      { class: "heading" },
      h("h2", {}, name),
      button("×", () => store.open(undefined), { "aria-label": "Close" }),
    ),
    h(
      "p",
      { class: "nature" },
      (standing || status === "refused") &&
        h("span", { class: `pill ${status}` }, standing ? standingText(page) : status),
      nature,
      tags.map((tag) => h("span", { class: "pill" }, tag)),
    ),
  ];
}

function aboutOf(store: Store, page: SitePage): Child {
  const { name, facts, inputs, reads, lateness, windows, assumptions, aggregates, problems, standing } = page;
  const lineage = Object.entries({ Inputs: inputs.map((input) => input.name), Readers: store.graph.readersOf(name) })
    .filter(([, names]) => names.length > 0)
    .map(([label, names]) => [label, names.map((each) => nameLink(store, each))] as const);
  const lines = (texts: readonly string[] = []): Child => texts.map((text) => h("p", {}, text));
  return [
    page.description && h("p", { class: "description" }, page.description),
    problems.map(problemOf),
    section("Why it is not fresh", lines(standing?.reasons)),
    upkeepOf(store, page),
    section(
      "Reach",
      reads.map(({ input, reach, figures }) => [
        h("h4", {}, nameLink(store, input), h("span", { class: "pill reach" }, reach)),
        figures.map(figureOf),
      ]),
    ),
    section("Lateness", lateness && figureOf(lateness)),
    section(
      "Assumptions",
      assumptions.map(({ says, checked, place }) =>
        h(
          "div",
          { class: "callout" },
          h("p", {}, says),
          h("p", { class: "says" }, checked.replaceAll("`", "")),
          placeOf(place),
        ),
      ),
    ),
    section("Windows", lines(windows)),
    section(
      "Decomposition",
      aggregates.map(({ sql, steps }) => [h("h4", {}, h("code", {}, sql)), terms(steps)]),
    ),
    section("Details", terms([...facts, ...lineage])),
  ];
}

const keys = [
  ["/", "Filter by name or tag"],
  ["↑ ↓", "The next row, or the next box of a column"],
  ["← →", "On a strip, choose a day. In the graph, follow an edge"],
  ["Enter", "Open a model, or trace a column"],
  ["Esc", "Clear the filter, then the day, the column and the model"],
] as const;

function projectOf(store: Store): Child {
  const { project, target, generatedAt, pages } = store.site;
  const troubled = pages.filter((page) => page.problems.length > 0 || ["stale", "missing"].includes(statusOf(page)));
  const rows = troubled.map((page) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, nameLink(store, page.name)),
      h("td", {}, page.problems[0]?.severity ?? statusOf(page)),
    ),
  );
  return [
    h("div", { class: "heading" }, h("h2", {}, project)),
    h("p", { class: "nature" }, `Target ${target}, as of ${formatInstant(generatedAt)} UTC`),
    h(
      "p",
      { class: "description" },
      "Open a model to see how it is kept up to date, what that last cost, and where its columns come from.",
    ),
    section("Keys", terms(keys.map(([key, action]) => [h("kbd", {}, key), action]))),
    section("Needs attention", rows.length > 0 && h("table", {}, rows)),
  ];
}

/** The tabs that a page has something for. */
const tabsFor = ({ columns, listings }: SitePage): Tab[] => [
  "About",
  ...(columns.length > 0 ? (["Columns"] as const) : []),
  ...(listings.length > 0 ? (["SQL"] as const) : []),
];

/** Gives the page, and a function that turns it to a tab. */
function pageOf(store: Store, page: SitePage, dirtied: Child) {
  const titles = tabsFor(page);
  const tabs = tabsOf("Details", titles, (at) => store.update({ tab: titles[at] ?? "About" }));
  const body = h("div");
  const contents = {
    About: () => aboutOf(store, page),
    Columns: () => columnsOf(store, page),
    SQL: () => listingsOf(page),
  };
  function turnTo(wanted: Tab): void {
    const tab = titles.includes(wanted) ? wanted : "About";
    tabs.mark(titles.indexOf(tab));
    fill(set(body, { "data-tab": tab }), contents[tab]());
  }
  return { content: [headingOf(store, page), dirtied, tabs.element, body], turnTo };
}

export function showDetail(store: Store, parent: HTMLElement): void {
  const dirtied = h("p", { class: "callout lit" });
  let open: ReturnType<typeof pageOf> | undefined;
  store.watch(["selected"], ({ selected }) => {
    const hadFocus = parent.contains(document.activeElement);
    open = selected && pageOf(store, selected, dirtied);
    fill(parent, open?.content ?? projectOf(store));
    parent.scrollTop = 0;
    if (hadFocus) parent.focus({ preventScroll: true });
    document.title = [selected?.name ?? [], store.site.project].flat().join(" · ");
  });
  store.watch(["selected", "tab", "trace"], ({ tab }) => {
    // The list is made anew, so the focus is handed on: to the chosen column, or else to the one that had it.
    const hadFocus = parent.contains(document.activeElement) && document.activeElement?.role !== "tab";
    const links = (): HTMLElement[] => [...parent.querySelectorAll<HTMLElement>(".columns > li > a")];
    const place = links().findIndex((link) => link.parentElement?.contains(document.activeElement));
    open?.turnTo(tab);
    const link = links().find((each) => each.ariaExpanded === "true") ?? links()[place];
    reveal(link?.parentElement ?? undefined, parent, 52);
    if (hadFocus) (link ?? parent).focus({ preventScroll: true });
  });
  store.watch(["selected", "dirty"], ({ selected }) => {
    const dirty = selected && dirtyText(store, selected);
    dirtied.hidden = !dirty;
    dirtied.textContent = dirty ? `The chosen day dirties ${dirty.full}.` : "";
  });
}
