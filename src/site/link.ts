import { type Child, h } from "./dom.js";
import type { Store } from "./state.js";

/** Opens a page and keeps the chosen day. In a new tab it opens the page alone. */
export function pageLink(store: Store, name: string, className: string, ...children: Child[]): HTMLAnchorElement {
  const link = h("a", { class: className, href: `#${new URLSearchParams({ model: name })}` }, children);
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    store.open(name);
    // On a narrow screen the details have just taken the lower half of it.
    link.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
  return link;
}

export const nameLink = (store: Store, name: string): Child =>
  store.pages.has(name) ? pageLink(store, name, "name", name) : h("span", { class: "name" }, name);
