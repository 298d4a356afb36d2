/** A model's SQL, with a tab for each engine. */
import { engineNames, type Mark, type SitePage } from "./data.js";
import { type Child, fill, h } from "./dom.js";
import { tabsOf } from "./tabs.js";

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
  const titles = listings.map(({ engine }) => engineNames[engine]);
  const tabs = tabsOf("Engine", titles, show);
  function show(shown: number): void {
    const { sql, problem } = listings[shown] ?? {};
    tabs.mark(shown);
    fill(panel, sql === undefined ? h("span", { class: "unavailable" }, problem) : coloured(sql, marks[shown] ?? []));
  }
  show(0);
  return [tabs.element, panel];
}
