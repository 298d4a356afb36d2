/** What the reader has chosen. The model and the day are kept in the address, so a view can be linked to. */
import { type Graph, graphOf } from "../core/graph.js";
import type { Extent } from "../core/plan/spread.js";
import {
  ceilTo,
  contains,
  DAY,
  floorTo,
  formatInstant,
  type Instant,
  parseInstant,
  type Window,
} from "../core/time.js";
import type { Site, SitePage } from "./data.js";
import { type Choice, dirtiedIn } from "./dirty.js";

export interface State {
  readonly selected: SitePage | undefined;
  readonly choice: Choice | undefined;
  readonly dirty: ReadonlyMap<string, Extent>;
  /** The days that every strip shows. */
  readonly view: Window;
  readonly filter: string;
}

const [FEWEST_DAYS, MOST_DAYS] = [14, 186];

/** The latest days that have partitions. One stray date in the future must not take the view with it. */
function firstView({ pages, generatedAt }: Site): Window {
  const all = pages.flatMap(({ standing }) => standing?.runs ?? []);
  const past = all.filter(({ start }) => start <= generatedAt + MOST_DAYS * DAY);
  const runs = past.length > 0 ? past : all;
  if (runs.length === 0) return { start: ceilTo(generatedAt, "day") - 30 * DAY, end: ceilTo(generatedAt, "day") };
  const end = runs.reduce((latest, run) => Math.max(latest, ceilTo(run.end, "day")), -Infinity);
  const start = runs.reduce((earliest, run) => Math.min(earliest, floorTo(run.start, "day")), end - FEWEST_DAYS * DAY);
  return { start: Math.max(start, end - MOST_DAYS * DAY), end };
}

export class Store {
  readonly pages: ReadonlyMap<string, SitePage>;
  readonly graph: Graph;
  state: State;
  private readonly watchers: { readonly keys: readonly (keyof State)[]; readonly show: (state: State) => void }[] = [];

  constructor(readonly site: Site) {
    this.pages = new Map(site.pages.map((page) => [page.name, page]));
    const inputsOf = ({ inputs }: SitePage): string[] => inputs.flatMap(({ name }) => this.pages.get(name)?.name ?? []);
    this.graph = graphOf(new Map(site.pages.map((page) => [page.name, inputsOf(page)]))) as Graph;
    this.state = { selected: undefined, choice: undefined, dirty: new Map(), view: firstView(site), filter: "" };
    this.readAddress();
    addEventListener("hashchange", () => this.readAddress());
  }

  /** Calls `show` now, and whenever one of these parts changes. */
  watch(keys: readonly (keyof State)[], show: (state: State) => void): void {
    this.watchers.push({ keys, show });
    show(this.state);
  }

  update(change: Partial<State>): void {
    const before = this.state;
    this.state = { ...before, ...change };
    for (const { keys, show } of this.watchers)
      if (keys.some((key) => before[key] !== this.state[key])) show(this.state);
  }

  /** The view follows a day that lies outside it. */
  choose(choice: Choice | undefined): void {
    this.update({ choice, dirty: choice ? dirtiedIn(this.site, choice) : new Map() });
    const { view } = this.state;
    if (choice && !contains(view, choice.day)) this.pan(choice.day - floorTo((view.start + view.end) / 2, "day"));
    location.replace(this.addressOf(this.state.selected?.name));
  }

  pan(by: Instant): void {
    const { start, end } = this.state.view;
    this.update({ view: { start: start + by, end: end + by } });
  }

  open(name: string | undefined): void {
    this.update({ selected: name === undefined ? undefined : this.pages.get(name) });
    location.assign(this.addressOf(name));
  }

  matches({ name, tags }: SitePage): boolean {
    const text = [name, ...tags].join(" ").toLowerCase();
    return this.state.filter.split(" ").every((word) => text.includes(word.toLowerCase()));
  }

  private addressOf(model: string | undefined): string {
    const { choice } = this.state;
    const parts = { ...(model && { model }), ...(choice && { source: choice.source, day: formatInstant(choice.day) }) };
    return `#${new URLSearchParams(parts)}`;
  }

  private readAddress(): void {
    const address = new URLSearchParams(location.hash.slice(1));
    const [source, day] = [address.get("source") ?? "", parseInstant(address.get("day") ?? "")];
    const { choice } = this.state;
    this.update({ selected: this.pages.get(address.get("model") ?? "") });
    const next = this.pages.has(source) && day !== undefined ? { source, day: floorTo(day, "day") } : undefined;
    if (next?.source !== choice?.source || next?.day !== choice?.day) this.choose(next);
  }
}
