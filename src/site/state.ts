/** What the reader has chosen. The model, its column and the day are kept in the address, so a view can be linked to. */
import type { ColumnEdge } from "../core/algebra/column-graph.js";
import { type Graph, graphOf } from "../core/graph.js";
import { floorTo, formatInstant, parseInstant, type Window } from "../core/time.js";
import { findNamed } from "../core/types.js";
import type { Site, SitePage } from "./data.js";
import { type Choice, type Dirt, dirtiedIn } from "./dirty.js";
import { unpack } from "./lineage.js";
import { type Trace, traceOf } from "./trace.js";
import { latestView, viewFor } from "./view.js";

export type Tab = "About" | "Columns" | "SQL";

export interface State {
  readonly selected: SitePage | undefined;
  /** Of a column of `selected`. */
  readonly trace: Trace | undefined;
  readonly choice: Choice | undefined;
  readonly dirty: ReadonlyMap<string, Dirt>;
  /** The days that every strip shows. */
  readonly view: Window;
  readonly filter: string;
  /** Of the details. It stays as one model after another is opened. */
  readonly tab: Tab;
}

export class Store {
  readonly pages: ReadonlyMap<string, SitePage>;
  readonly graph: Graph;
  state: State;
  private readonly edges: readonly ColumnEdge[];
  private readonly watchers: { readonly keys: readonly (keyof State)[]; readonly show: (state: State) => void }[] = [];

  constructor(readonly site: Site) {
    this.pages = new Map(site.pages.map((page) => [page.name, page]));
    const inputsOf = ({ inputs }: SitePage): string[] => inputs.flatMap(({ name }) => this.pages.get(name)?.name ?? []);
    this.graph = graphOf(new Map(site.pages.map((page) => [page.name, inputsOf(page)]))) as Graph;
    this.edges = unpack(site.lineage);
    this.state = {
      trace: undefined,
      selected: undefined,
      choice: undefined,
      dirty: new Map(),
      view: latestView(site),
      filter: "",
      tab: "About",
    };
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

  choose(choice: Choice | undefined): void {
    const { site, state } = this;
    if (choice) this.update({ choice, dirty: dirtiedIn(site, choice), view: viewFor(site, state.view, choice.day) });
    else this.update({ choice, dirty: new Map() });
    location.replace(this.address());
  }

  open(name: string | undefined, column?: string): void {
    this.select(name, column);
    location.assign(this.address());
  }

  matches({ name, tags }: SitePage): boolean {
    const text = [name, ...tags].join(" ").toLowerCase();
    return this.state.filter.split(" ").every((word) => text.includes(word.toLowerCase()));
  }

  private select(name: string | undefined, wanted: string | undefined): void {
    const selected = name === undefined ? undefined : this.pages.get(name);
    const column = wanted === undefined ? undefined : findNamed(selected?.columns ?? [], wanted)?.name;
    if (selected === this.state.selected && column === this.state.trace?.column.column) return;
    if (!selected || column === undefined) this.update({ selected, trace: undefined });
    else {
      const trace = traceOf(this.edges, this.site.untraced, { node: selected.name, column });
      this.update({ selected, trace, tab: "Columns" });
    }
  }

  private address(): string {
    const { selected, trace, choice } = this.state;
    const parts = {
      ...(selected && { model: selected.name }),
      ...(trace && { column: trace.column.column }),
      ...(choice && { source: choice.source, day: formatInstant(choice.day) }),
    };
    return `#${new URLSearchParams(parts)}`;
  }

  private readAddress(): void {
    const address = new URLSearchParams(location.hash.slice(1));
    const [source, day] = [address.get("source") ?? "", parseInstant(address.get("day") ?? "")];
    const { choice } = this.state;
    this.select(address.get("model") ?? undefined, address.get("column") ?? undefined);
    const next = this.pages.has(source) && day !== undefined ? { source, day: floorTo(day, "day") } : undefined;
    if (next?.source !== choice?.source || next?.day !== choice?.day) this.choose(next);
  }
}
