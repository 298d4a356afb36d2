/** A model's columns. The chosen one unfolds into what it comes from and what rests on it. */
import type { SitePage } from "./data.js";
import { type Child, h, onKeys, set } from "./dom.js";
import { columnLink, nameLink } from "./link.js";
import type { Store } from "./state.js";
import type { Side, Trace } from "./trace.js";

function sideOf(store: Store, title: string, { columns, gaps }: Side, none: string): Child {
  const groups = [...columns].map(([node, names]) =>
    h(
      "li",
      {},
      h("span", { class: "says" }, node),
      h(
        "span",
        { class: "names" },
        names.map((column) => columnLink(store, { node, column })),
      ),
    ),
  );
  const lost = gaps.map((gap) =>
    h(
      "p",
      { class: "callout warning" },
      "The columns of ",
      nameLink(store, gap),
      " cannot be traced, so there may be more.",
    ),
  );
  return [
    h("h3", {}, title),
    groups.length > 0 && h("ul", { "aria-label": title }, groups),
    groups.length + lost.length === 0 && h("p", { class: "says" }, none),
    lost,
  ];
}

const unfolded = (store: Store, { upstream, downstream }: Trace): Child =>
  h(
    "div",
    { class: "trace" },
    sideOf(store, "Comes from", upstream, "No other column."),
    sideOf(store, "Goes into", downstream, "No other column. A join or a filter may still read it."),
  );

export function columnsOf(store: Store, page: SitePage): Child {
  const { trace } = store.state;
  const chosen = page.columns.findIndex(({ name }) => name === trace?.column.column);
  const rows = page.columns.map(({ name, type, description }, at) => {
    const link = columnLink(store, { node: page.name, column: name });
    set(link, { "aria-expanded": at === chosen, tabindex: at === Math.max(0, chosen) ? 0 : -1 });
    const element = h(
      "li",
      { "aria-current": at === chosen || undefined },
      link,
      h("span", { class: "says" }, type),
      description && h("p", { class: "says" }, description),
      at === chosen && trace && unfolded(store, trace),
    );
    return { link, element };
  });
  for (const [at, { link }] of rows.entries())
    onKeys(link, { ArrowUp: () => rows[at - 1]?.link.focus(), ArrowDown: () => rows[at + 1]?.link.focus() });
  return [
    h("p", { class: "says" }, "Choose a column to see where its values come from and go."),
    h(
      "ul",
      { class: "columns" },
      rows.map(({ element }) => element),
    ),
  ];
}
