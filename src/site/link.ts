import type { ColumnName } from "../core/algebra/column-graph.js";
import { type Child, h } from "./dom.js";
import type { Store } from "./state.js";

/** A click keeps the chosen day. A new tab has only what `parts` name. */
function linkTo(
  parts: Record<string, string>,
  className: string,
  children: Child,
  open: () => void,
): HTMLAnchorElement {
  const link = h("a", { class: className, href: `#${new URLSearchParams(parts)}` }, children);
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    open();
    // On a narrow screen the details have just taken the lower half of it.
    link.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
  return link;
}

export const pageLink = (store: Store, name: string, className: string, ...children: Child[]): HTMLAnchorElement =>
  linkTo({ model: name }, className, children, () => store.open(name));

const unlinked = (name: string): HTMLElement => h("span", { class: "name" }, name);

export const nameLink = (store: Store, name: string): HTMLElement =>
  store.pages.has(name) ? pageLink(store, name, "name", name) : unlinked(name);

/** Choosing the chosen column lets go of it. */
export function columnLink(store: Store, { node, column }: ColumnName): HTMLElement {
  if (!store.pages.has(node)) return unlinked(column);
  return linkTo({ model: node, column }, "name", column, () => {
    const chosen = store.state.trace?.column;
    store.open(node, chosen?.node === node && chosen.column === column ? undefined : column);
  });
}
