/** A model's SQL, with a tab for each engine. */
import { engineNames, type Mark, type SitePage } from "./data.js";
import { button, type Child, fill, h, onKeys, set } from "./dom.js";

function coloured(sql: string, marks: readonly Mark[]): Child[] {
  let done = 0;
  const pieces = marks.map(([start, length, tone]) => {
    const before = sql.slice(done, start);
    done = start + length;
    return [before, h("span", { class: tone }, sql.slice(start, done))];
  });
  return [pieces, sql.slice(done)];
}

export function listingsOf({ listings, marks }: SitePage): Child {
  if (listings.length === 0) return undefined;
  const panel = h("pre", { role: "tabpanel", tabindex: 0, "aria-label": "SQL" });
  const tabs = listings.map(({ engine }, at) => button(engineNames[engine], () => show(at), { role: "tab" }));
  function show(shown: number): void {
    const { sql, problem } = listings[shown] ?? {};
    for (const [at, tab] of tabs.entries())
      set(tab, { "aria-selected": at === shown, tabindex: at === shown ? 0 : -1 });
    fill(panel, sql === undefined ? h("span", { class: "unavailable" }, problem) : coloured(sql, marks[shown] ?? []));
  }
  for (const [at, tab] of tabs.entries()) {
    const step = (by: number) => (): void => {
      const next = (at + by + tabs.length) % tabs.length;
      show(next);
      tabs[next]?.focus();
    };
    onKeys(tab, { ArrowLeft: step(-1), ArrowRight: step(1) });
  }
  show(0);
  return [h("div", { role: "tablist", "aria-label": "Engine" }, tabs), panel];
}
