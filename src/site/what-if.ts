/** Asks which day of which input changes, and sums up what that would dirty. */
import { formatInstant, parseInstant } from "../core/time.js";
import { currentDay } from "./calendar.js";
import { button, counted, fill, h } from "./dom.js";
import type { Store } from "./state.js";
import { dirtyCount } from "./strip.js";

function summaryOf({ site, state: { choice, dirty } }: Store): string {
  if (!choice) return "Choose a day here, or on a strip.";
  const extents = site.pages.map((page) => [page, dirty.get(page.name)] as const);
  const counts = extents.flatMap(([page, extent]) => (extent && extent !== "all" ? dirtyCount(page, extent) : []));
  const whole = extents.filter(([, extent]) => extent === "all").length;
  const total = counts.reduce((sum, count) => sum + count, 0);
  const parts = [
    ...(total > 0 ? [`${counted(total, "partition")} of ${counted(counts.length, "model")}`] : []),
    ...(whole > 0 ? [`all of ${counted(whole, "model")}`] : []),
  ];
  return `it dirties ${parts.join(", and ") || "nothing"}.`;
}

export function showWhatIf(store: Store, parent: HTMLElement): void {
  const origins = store.site.pages
    .filter(({ kind, grain }) => kind !== "model" || grain)
    .sort((a, b) => Number(!a.grain) - Number(!b.grain));
  const options = origins.map(({ name }) => h("option", { value: name }, name));
  const source = h("select", { "aria-label": "Input that changes" }, options);
  const day = h("input", { type: "date", min: "1000-01-01", max: "9999-12-31", "aria-label": "Day that changes" });
  const summary = h("output");
  const clear = button("Clear", () => store.choose(undefined));
  source.addEventListener("change", () => store.choose({ source: source.value, day: currentDay(store.state) }));
  day.addEventListener("change", () => {
    // A date that is still being typed is not valid yet.
    const chosen = day.validity.valid ? parseInstant(day.value) : undefined;
    if (chosen !== undefined) store.choose({ source: source.value, day: chosen });
  });
  parent.hidden = origins.length === 0;
  fill(parent, "If", source, "changes on", day, summary, clear);
  store.watch(["choice"], ({ choice }) => {
    const text = choice ? formatInstant(choice.day) : "";
    if (choice) source.value = choice.source;
    if (day.value !== text) day.value = text;
    summary.textContent = summaryOf(store);
    clear.hidden = !choice;
    parent.classList.toggle("lit", choice !== undefined);
  });
}
