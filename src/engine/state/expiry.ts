/** Which rows have expired from each source, and what each model lacks for that. */
import { present as known } from "../../core/diagnostic.js";
import type { Fingerprints } from "../../core/fingerprint.js";
import type { Model, Source } from "../../core/model/project.js";
import {
  type Census,
  type Counts,
  cutoffsOf,
  drivingEdges,
  type Expiry,
  expiryOf,
  lossesOf,
  nextCensus,
  noExpiry,
  type Shortfall,
  shortfallOf,
} from "../../core/plan/expiry.js";
import { type ContentJson, keptPartitions, readDocument, writeDocument } from "../../core/plan/state.js";
import { type Edge, edgesOf } from "../../core/plan/unit.js";
import { tableKey } from "../../core/relation.js";
import { formatWindow, type Grain, type Instant, windowsOf } from "../../core/time.js";
import type { Workspace } from "../contracts.js";
import { memoized } from "../memo.js";
import type { InputBook } from "./inputs.js";
import { sourceKey } from "./keys.js";
import type { Ledger } from "./ledger.js";

type CensusJson = Readonly<Record<keyof Census, readonly (readonly [Instant, number])[]>>;

/** By the table, so that it outlasts the source's name. Two projects may each have files under one such name. */
export const censusKey = ({ project }: Workspace, { table, clock, files }: Source): string =>
  ["expiry", tableKey(table), clock?.column, clock?.grain, files && project.declaredName].join(":").toLowerCase();

const countsOf = ({ partitions }: Fingerprints): Counts =>
  new Map([...partitions].map(([start, { rows }]) => [start, rows] as const).sort(([a], [b]) => a - b));

/** Before a source has a census, its change signal may show what it held. */
function censusFromSignal(document: string | undefined): Census {
  type Part = { readonly content?: ContentJson };
  const signal = document === undefined ? {} : readDocument<Part & { readonly pieces?: readonly Part[] }>(document);
  const present = new Map<Instant, number>();
  for (const { content } of signal.pieces ?? [signal])
    for (const [start, rows] of content?.partitions ?? []) present.set(start, (present.get(start) ?? 0) + rows);
  return { present, expired: new Map() };
}

const encode = ({ present, expired }: Census): string =>
  writeDocument({ present: [...present], expired: [...expired] } satisfies CensusJson);

function decode(document: string): Census {
  const { present, expired } = readDocument<CensusJson>(document);
  return { present: new Map(present), expired: new Map(expired) };
}

const latest = (floors: Iterable<Instant>): Instant => Math.max(noExpiry.floor, ...floors);

export class ExpiryBook {
  /** The partitions that each model of this run keeps. */
  readonly kept = new Map<string, readonly Instant[]>();

  constructor(
    private readonly ws: Workspace,
    private readonly ledger: Ledger,
    private readonly inputs: InputBook,
    private readonly dryRun: boolean,
  ) {}

  /** Of a table of this grain that has these edges. Its inputs must be built. */
  async shortfall(grain: Grain, edges: readonly Edge[]): Promise<Shortfall> {
    const inputs = drivingEdges(edges).map(async (edge) => [edge, await this.of(edge.input)] as const);
    return shortfallOf(grain, await Promise.all(inputs));
  }

  private readonly of: (name: string) => Promise<Expiry> = memoized(async (name: string) => {
    const node = this.ws.compiler.find(name);
    if (!node || node.kind === "seed" || !(await this.mayExpire(node.name))) return noExpiry;
    return node.kind === "source" ? this.ofSource(node) : this.ofModel(node);
  });

  /** It rests on a source whose rows expire, or once did. */
  private readonly mayExpire: (name: string) => Promise<boolean> = memoized(async (name: string) => {
    const node = this.ws.compiler.node(name);
    if (node.kind !== "source")
      return (await Promise.all(this.ws.graph.inputsOf(name).map(this.mayExpire))).includes(true);
    if (!node.clock) return false;
    return Boolean(node.retention ?? node.changesWithin ?? (await this.ledger.record(censusKey(this.ws, node))));
  });

  private async ofSource(source: Source): Promise<Expiry> {
    const { ws, ledger } = this;
    const [key, { grain }] = [censusKey(ws, source), known(source.clock, "clock")];
    const stored = (await ledger.record(key))?.document;
    const before = stored ? decode(stored) : censusFromSignal((await ledger.record(sourceKey(source.name)))?.document);
    const [sensed] = (await this.inputs.of([await ws.compiler.scanOf(source.name)])).values();
    const present = countsOf(known(sensed, "source").content);
    const cutoffs = cutoffsOf(source, grain, present, ws.startedAt);
    const census = nextCensus(before, present, cutoffs);
    this.warnOfLateRows(source, grain, before, census);
    // At once, and not with the signals: a partition must be in the census before a model is built from it.
    const document = encode(census);
    if (document !== stored && !this.dryRun && (source.retention ?? source.changesWithin))
      await (await ws.backend()).transaction((transaction) => transaction.putState(key, { document }));
    return expiryOf(census, grain, cutoffs);
  }

  private warnOfLateRows({ name, span }: Source, grain: Grain, before: Census, now: Census): void {
    const grown = [...now.expired].flatMap(([start, rows]) => (rows < (before.expired.get(start) ?? 0) ? start : []));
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
    const { name, strategy, body, clock, assumptions } = model;
    // Their rows are not partitions of their input's, and they keep their own history.
    if (body.kind === "template" || strategy.kind === "load" || strategy.kind === "key") return noExpiry;
    if (!clock) {
      const inputs = await Promise.all(this.ws.graph.inputsOf(name).map(this.of));
      return { losses: inputs.flatMap(({ losses }) => losses), floor: latest(inputs.map(({ floor }) => floor)) };
    }
    const analysis = await this.ws.compiler.analysis(name);
    const edges =
      analysis.refusals.length === 0
        ? edgesOf({ analysis, ignored: assumptions.ignoreChanges }).filter(({ input }) => input !== name)
        : this.ws.graph.inputsOf(name).map((input) => ({ input, reaches: [] }));
    const { expired, floors } = await this.shortfall(clock.grain, edges);
    const stored = strategy.kind === "partition" ? await this.ledger.recorded(model.table) : undefined;
    const kept = new Set(this.kept.get(name) ?? (stored && keptPartitions(stored)));
    const lacking = new Map([...expired].filter(([start]) => !kept.has(start)));
    return { losses: lossesOf(lacking, clock.grain), floor: latest(floors.values()) };
  }
}
