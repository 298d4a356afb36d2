/** Asks which day of which input changes, and sums up what that would dirty. */
import { counted } from "../core/counted.js";
import { contains, formatInstant, parseInstant } from "../core/time.js";
import { button, fill, h } from "./dom.js";
import type { Store } from "./state.js";
import { dirtyCount, hasClocks } from "./strip.js";
import { middleOf } from "./view.js";

function summaryOf({ site, state: { choice, dirty, view } }: Store): string {
  if (!choice) return "Choose a day here, or on a strip.";
  const dirtied = site.pages.flatMap((page) => {
    const dirt = dirty.get(page.name);
    return dirt ? { page, ...dirt } : [];
  });
  const partly = dirtied.flatMap(({ page, extent, carriedBy }) =>
    extent === "all" ? [] : { count: dirtyCount(page, extent), isOpen: carriedBy !== undefined },
  );
  const whole = dirtied.length - partly.length;
  const total = partly.reduce((sum, { count }) => sum + count, 0);
  const orMore = partly.some(({ isOpen }) => isOpen) ? " or more" : "";
  const parts = [
    ...(total > 0 ? [`${counted(total, "partition")}${orMore} of ${counted(partly.length, "model")}`] : []),
    ...(whole > 0 ? [`all of ${counted(whole, "model")}`] : []),
  ];
  const aside = contains(view, choice.day) ? "" : " That day is not among those shown.";
  return `it dirties ${parts.join(", and ") || "nothing"}.${aside}`;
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
  source.addEventListener("change", () => {
    const { choice, view } = store.state;
    store.choose({ source: source.value, day: choice?.day ?? middleOf(view) });
  });
  let isTyping = false;
  day.addEventListener("change", () => {
    // A date that is half typed chooses nothing, and must stay in the field to be finished.
    const chosen = day.validity.valid ? parseInstant(day.value) : undefined;
    isTyping = true;
    store.choose(chosen === undefined ? undefined : { source: source.value, day: chosen });
    isTyping = false;
  });
  parent.hidden = origins.length === 0 || !hasClocks(store.site);
  fill(parent, "If", source, "changes on", day, clear, summary);
  store.watch(["choice"], ({ choice }) => {
    if (choice) source.value = choice.source;
    if (!isTyping) day.value = choice ? formatInstant(choice.day) : "";
    clear.hidden = !choice;
    parent.classList.toggle("lit", choice !== undefined);
  });
  store.watch(["choice", "view"], () => fill(summary, summaryOf(store)));
}
