/** Which rows have expired from each source, and what each model lacks for that. */

import { present as known } from "../../core/diagnostic.js";
import { digest } from "../../core/fingerprint.js";
import { partitionCoding } from "../../core/ir/clock.js";
import { memoized } from "../../core/lazy.js";
import { maintainerOf } from "../../core/maintain/table.js";
import type { Model, ProjectNode, Source } from "../../core/model/project.js";
import { type Edge, edgesOf } from "../../core/plan/unit.js";
import type { Parted } from "../../core/state/document.js";
import {
  type Census,
  type Contents,
  commonFloor,
  cutoffsOf,
  drivingEdges,
  type Expiry,
  entriesOf,
  expiryOf,
  nextCensus,
  noExpiry,
  recutCensus,
  type Shortfall,
  shortfallOf,
} from "../../core/state/expiry.js";
import { sourceKey } from "../../core/state/keys.js";
import { keptPartitions } from "../../core/state/table.js";
import { formatWindow, type Grain, type Instant, windowsOf } from "../../core/time.js";
import { sameName } from "../../core/types.js";
import type { Workspace } from "../workspace.js";
import { type CensusJson, censusKey, censusKeyFor, contentsCutBy, decodeCensus, encodeCensus } from "./census.js";
import type { InputBook } from "./inputs.js";
import type { SignalJson } from "./signals.js";
import { signalledContent } from "./signals.js";
import type { StateStore } from "./store.js";

export class ExpiryBook {
  /** The partitions that each model of this run keeps. */
  readonly kept = new Map<string, readonly Instant[]>();
  /** Censuses in a new zone, to be stored once no model has refused it. Until then, undoing the edit leaves no trace. */
  readonly recut = new Map<string, Parted>();

  constructor(
    private readonly ws: Workspace,
    private readonly store: StateStore,
    private readonly inputs: InputBook,
    private readonly dryRun: boolean,
  ) {}

  /** Of a table of this grain that has these edges. Its inputs must be built. */
  async shortfall(grain: Grain, edges: readonly Edge[]): Promise<Shortfall> {
    const inputs = drivingEdges(edges).map(async (edge) => [edge, await this.of(edge.input)] as const);
    return shortfallOf(grain, await Promise.all(inputs));
  }

  private readonly of: (name: string) => Promise<Expiry> = memoized(async (name: string) => {
    // A record may still call an input by the address that it had.
    const isHeir = (each: ProjectNode): boolean =>
      each.kind === "model" && (each.renamedFrom ?? []).some((former) => sameName(former.name, name));
    const node = this.ws.compiler.find(name) ?? this.ws.project.nodes.find(isHeir);
    if (!node || node.kind === "seed" || !(await this.mayExpire(node.name))) return noExpiry;
    return node.kind === "source" ? this.ofSource(node) : this.ofModel(node);
  });

  /** It rests on a source whose rows expire, or once did. */
  private readonly mayExpire: (name: string) => Promise<boolean> = memoized(async (name: string) => {
    const node = this.ws.compiler.node(name);
    if (node.kind !== "source")
      return (await Promise.all(this.ws.graph.inputsOf(name).map(this.mayExpire))).includes(true);
    if (!node.clock) return false;
    return Boolean(node.retention ?? node.changesWithin ?? (await this.store.record(censusKey(this.ws, node))));
  });

  private async ofSource(source: Source): Promise<Expiry> {
    const { ws, store } = this;
    const [backend, scan] = [await ws.backend(), await ws.compiler.scanOf(source.name)];
    const [{ grain }, coding] = [known(source.clock, "clock"), partitionCoding(scan)];
    const key = await censusKeyFor(ws, store, source, coding);
    const [sensed] = (await this.inputs.of([scan])).values();
    const contents = {
      present: known(sensed, "source").content.partitions,
      basis: digest([backend.traits.hashName, scan.columns]),
    };
    const stored = await store.open<CensusJson>(key, true);
    // Before a source has a census, its change signal may show what it held.
    const signal = stored ? undefined : await store.open<SignalJson>(sourceKey(source.name), true);
    const present = signal ? signalledContent(signal, scan.clock).partitions : contents.present;
    const blank = { present, expired: new Map(), revised: new Map(), coding: signal ? signal.head.coding : coding };
    const before: Census = stored ? decodeCensus(stored) : blank;
    const cutoffsFor = (held: Contents) => cutoffsOf(source, grain, held, ws.startedAt);
    const cutoffs = cutoffsFor(contents);
    // What has expired since the last run shows only when the rows are cut as they were then.
    const asBefore = await contentsCutBy(ws, scan, before, contents);
    const aged = nextCensus(before, asBefore ?? contents, cutoffsFor(asBefore ?? contents), Date.now());
    const census: Census = asBefore
      ? recutCensus(aged, contents, coding ?? {}, grain, Date.now())
      : { ...aged, coding };
    this.warnOfLateRows(source, grain, before, census);
    const isKept = !this.dryRun && (source.retention ?? source.changesWithin);
    const waits = asBefore !== undefined && census.recut?.expired !== 0;
    if (isKept && waits) this.recut.set(key, encodeCensus(census, grain));
    // At once, and not with the signals: a partition must be in the census before a model is built from it.
    const record = encodeCensus(waits ? aged : census, grain);
    if (isKept && (await store.differs(key, record)))
      await backend.transaction((transaction) => store.put(transaction, key, record));
    return expiryOf(census, grain, cutoffs);
  }

  private warnOfLateRows({ name, span }: Source, grain: Grain, before: Census, now: Census): void {
    const grown = [...now.expired].flatMap(([start, rows]) =>
      rows > 0 && rows < (before.expired.get(start) ?? 0) ? start : [],
    );
    if (grown.length === 0) return;
    this.ws.warn({
      code: "late-after-expiry",
      span,
      message: `${name} has new rows in ${windowsOf(grown, grain).map(formatWindow).join(" ")}, where others have expired. Models keep what they hold there.`,
      help: "Put the expired rows back too, and those partitions are computed again.",
    });
  }

  /** A model passes on the losses of its inputs, but for the partitions that it keeps itself. */
  private async ofModel(model: Model): Promise<Expiry> {
    const { name, clock, assumptions } = model;
    const { passesOnExpiry, isIncremental } = maintainerOf(model);
    if (model.body.kind === "template" || !passesOnExpiry) return noExpiry;
    if (!clock) {
      const inputs = await Promise.all(this.ws.graph.inputsOf(name).map(this.of));
      return {
        expired: inputs.flatMap(({ expired }) => expired),
        revised: inputs.flatMap(({ revised }) => revised),
        floor: commonFloor(inputs.map(({ floor }) => floor)),
      };
    }
    const analysis = await this.ws.compiler.analysis(name);
    const edges =
      analysis.refusals.length === 0
        ? edgesOf({ analysis, ignored: assumptions.ignoreChanges }).filter(({ input }) => input !== name)
        : this.ws.graph.inputsOf(name).map((input) => ({ input, reaches: [] }));
    const { expired, revised, floors } = await this.shortfall(clock.grain, edges);
    const stored =
      isIncremental && !this.kept.has(name) ? await this.store.recordedWithProvenances(model.table) : undefined;
    const kept = new Set(this.kept.get(name) ?? (stored && keptPartitions(stored)));
    const lacking = new Map([...expired].filter(([start]) => !kept.has(start)));
    return {
      expired: entriesOf(lacking, clock.grain),
      revised: entriesOf(revised, clock.grain),
      floor: commonFloor([...floors.values()]),
    };
  }
}
