import { button, h, onKeys, set } from "./dom.js";

/** A row of tabs that is one stop of the Tab key. `mark` shows which is chosen. */
export function tabsOf(label: string, titles: readonly string[], onChoice: (at: number) => void) {
  const tabs = titles.map((title, at) => button(title, () => onChoice(at), { role: "tab" }));
  for (const [at, tab] of tabs.entries()) {
    const step = (by: number) => (): void => {
      const next = (at + by + tabs.length) % tabs.length;
      onChoice(next);
      tabs[next]?.focus();
    };
    onKeys(tab, { ArrowLeft: step(-1), ArrowRight: step(1) });
  }
  function mark(chosen: number): void {
    for (const [at, tab] of tabs.entries())
      set(tab, { "aria-selected": at === chosen, tabindex: at === chosen ? 0 : -1 });
  }
  return { element: h("div", { role: "tablist", "aria-label": label }, tabs), mark };
}
