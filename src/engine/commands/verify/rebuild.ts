/** Models rebuilt from their sources in scratch space, with no help from any stored rows but those that are history. */

import type { Transaction } from "../../../backends/backend.js";
import { keyPlan } from "../../../compiler/partials.js";
import { present } from "../../../core/diagnostic.js";
import type { Fingerprint } from "../../../core/fingerprint.js";
import {
  columnNamed,
  conform,
  derived,
  emptyQuery,
  inWindows,
  isNull,
  not,
  or,
  scan,
  selectAll,
  standIn,
} from "../../../core/ir/build.js";
import type { Query } from "../../../core/ir/nodes.js";
import { mapScans } from "../../../core/ir/walk.js";
import { withSortedSets } from "../../../core/keys/sorted-sets.js";
import type { Model } from "../../../core/model/project.js";
import type { InputState } from "../../../core/plan/staleness.js";
import { edgesOf, readBy, type Unit } from "../../../core/plan/unit.js";
import { unfedQuery, windowQuery } from "../../../core/plan/window-query.js";
import { verdicts } from "../../../core/plan/work.js";
import { foreign, keptPartitions, noContent, sameClock } from "../../../core/state/table.js";
import { type Instant, overlaps, partitionAt, type Window, windowsOf } from "../../../core/time.js";
import { components } from "../../profiles/components.js";
import { isPartitioned } from "../../run/build-node.js";
import { unitOf } from "../../run/unit.js";
import type { Ledger } from "../../state/ledger.js";
import type { Workspace } from "../../workspace.js";

const together = ({ columns, span }: Unit, queries: readonly Query[]): Query => ({
  kind: "set",
  op: "union",
  all: true,
  branches: [emptyQuery(columns), ...queries],
  columns,
  span,
});

interface History {
  readonly starts: readonly Instant[];
  within(windows: readonly Window[]): Query;
}

export class Scratch {
  private readonly rebuilt = new Map<string, Query>();

  constructor(
    private readonly ws: Workspace,
    readonly transaction: Transaction,
    /** Without it, no stored row is taken as history. */
    private readonly ledger?: Ledger,
  ) {}

  /** These rows stand for the input from now on. */
  provide(name: string, rows: Query): void {
    this.rebuilt.set(name, rows);
  }

  /** The query, reading what has been rebuilt in place of what is stored. */
  over(query: Query, own?: { readonly name: string; readonly rows: Query }): Query {
    return mapScans(query, (scan) => {
      const rows = scan.input === own?.name ? own.rows : this.rebuilt.get(scan.input);
      return rows ? standIn(scan, rows) : scan;
    });
  }

  /** Its inputs must have been rebuilt first. The rows are computed once if `keep`, and then serve its readers. */
  async rebuild(model: Model, keep: boolean): Promise<Query> {
    const { query, columns } = await this.ws.compiler.model(model.name);
    const unit = (await isPartitioned(this.ws, model)) ? await unitOf(this.ws, model) : undefined;
    const plain = model.strategy.kind === "key" ? withSortedSets(query) : query;
    const whole = conform(this.over(plain), columns);
    const given = unit?.analysis.ordered
      ? await this.inOrder(unit)
      : unit
        ? await this.withHistory(unit, whole)
        : ((await this.foldedHistory(model)) ?? whole);
    const rows = model.derivation?.kind === "components" ? await components(this.ws, this.transaction, given) : given;
    if (!keep) return rows;
    const kept = await this.transaction.stage(rows);
    this.rebuilt.set(model.name, kept);
    return kept;
  }

  /** The partitions whose source rows had expired by the last run. Nothing can check them, so they are taken as stored. */
  private async historyOf({ table, clock, columns }: Unit): Promise<History> {
    const state = await this.ledger?.recorded(table);
    const stored = state && sameClock(state.clock, clock) ? await this.transaction.describe(table) : undefined;
    return {
      starts: state && stored ? keptPartitions(state) : [],
      within: (within) => conform(selectAll(scan(table, stored?.columns ?? [], { clock, within })), columns),
    };
  }

  private async withHistory(unit: Unit, rebuilt: Query): Promise<Query> {
    const history = await this.historyOf(unit);
    if (history.starts.length === 0) return rebuilt;
    const windows = windowsOf(history.starts, unit.clock.grain);
    const from = derived(rebuilt, "rebuilt");
    const time = columnNamed(from, unit.clock.column);
    return together(unit, [
      selectAll(from, or([isNull(time), not(inWindows(time, windows))])),
      history.within(windows),
    ]);
  }

  /** A key-grain model that has history is its stored partials of those partitions, and new ones of the others. */
  private async foldedHistory(model: Model): Promise<Query | undefined> {
    const plan = model.strategy.kind === "key" ? await keyPlan(this.ws, model) : undefined;
    if (!plan || !("unit" in plan)) return undefined;
    const fresh = conform(this.over(plan.unit.query), plan.unit.columns);
    const partials = await this.withHistory(plan.unit, fresh);
    return partials === fresh ? undefined : plan.finish(await plan.combine(conform(partials, plan.stateColumns)));
  }

  /** A model that reads itself has no whole query: it means its partitions, each computed after the earlier ones. */
  private async inOrder(unit: Unit): Promise<Query> {
    const { name, clock } = unit;
    const history = await this.historyOf(unit);
    const { transaction } = this;
    const pieces = new Map<Instant, Query>();
    const own = new Map<Instant, Fingerprint>();
    const inputs = new Map<string, InputState>([[name, { content: { ...noContent, partitions: own } }]]);
    for (const { scan, reach } of unit.analysis.references) {
      if (!reach || inputs.has(scan.input)) continue;
      const content = await transaction.fingerprint(this.over(selectAll(scan)), { clock: scan.clock, countOnly: true });
      inputs.set(scan.input, { content });
    }
    const unfed = unit.analysis.anchored
      ? noContent
      : await transaction.fingerprint(this.over(unfedQuery(unit)), { clock, countOnly: true });
    const self = present(
      edgesOf(unit).find(({ input }) => input === name),
      "self-read",
    );

    for (const { start } of verdicts({
      unit,
      inputs,
      scope: { kind: "stale" },
      built: new Map(history.starts.map((start) => [start, { ...foreign, kept: true }])),
      unfed: [...unfed.partitions.keys()],
    })) {
      const window = partitionAt(start, clock.grain);
      const reads = readBy(self, [window]);
      const earlier = [...pieces].flatMap(([at, rows]) =>
        reads.some((read) => overlaps(read, partitionAt(at, clock.grain))) ? rows : [],
      );
      const rows = await transaction.stage(
        history.starts.includes(start)
          ? history.within([window])
          : this.over(windowQuery(unit, [window], false), { name, rows: together(unit, earlier) }),
      );
      const { unplaced: count } = await transaction.fingerprint(rows, { countOnly: true });
      if (count.rows === 0) continue;
      own.set(start, count);
      pieces.set(start, rows);
    }
    return together(unit, [...pieces.values()]);
  }
}
