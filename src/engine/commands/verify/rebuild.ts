/** Models rebuilt from their sources in scratch space, with no help from any stored rows but those that are history. */

import type { Transaction } from "../../../backends/backend.js";
import { columnNamed, conform, derived, isNull, not, or, scan, selectAll } from "../../../core/ir/build.js";
import { inWindows, standIn } from "../../../core/ir/clock.js";
import type { Query } from "../../../core/ir/nodes.js";
import { mapScans, scansOf } from "../../../core/ir/walk.js";
import { withSortedSets } from "../../../core/keys/sorted-sets.js";
import { components } from "../../../core/maintain/components.js";
import type { Partials } from "../../../core/maintain/partials/partials.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import type { Model } from "../../../core/model/project.js";
import type { Unit } from "../../../core/plan/unit.js";
import { edgesOf } from "../../../core/plan/unit.js";
import { keptPartitions, sameClock } from "../../../core/state/table.js";
import { windowsOf } from "../../../core/time.js";
import { maintenance } from "../../execute/compiled.js";
import { type Executor, executorIn } from "../../execute/executor.js";
import type { StateStore } from "../../state/store.js";
import type { Workspace } from "../../workspace.js";
import { type History, inOrder, unionOf } from "./in-order.js";

type Stored = Pick<Unit, "table" | "clock" | "columns">;

export class Scratch {
  /** For Plans that only read and stage. */
  readonly executor: Executor;
  private readonly rebuilt = new Map<string, Query>();

  constructor(
    private readonly ws: Workspace,
    readonly transaction: Transaction,
    /** Without it, no stored row is taken as history. */
    private readonly store?: StateStore,
  ) {
    this.executor = executorIn(ws, transaction);
  }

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
    const { partials, unit: kept } = await maintenance(this.ws, model);
    const unit = partials ? undefined : kept;
    const plain = maintainerOf(model).method === "partials" ? withSortedSets(query) : query;
    const whole = conform(this.over(plain), columns);
    const given =
      unit && scansOf(query).some(({ input }) => input === model.name)
        ? await this.inOrder(model, unit)
        : unit
          ? await this.withHistory(unit, whole)
          : ((partials && (await this.foldedHistory(partials))) ?? whole);
    const { executor } = this;
    const rows =
      model.derivation?.kind === "components"
        ? executor.resolved(await executor.run(components(this.ws.sql, given)))
        : given;
    if (!keep) return rows;
    const staged = await this.transaction.stage(rows);
    this.rebuilt.set(model.name, staged);
    return staged;
  }

  /** The partitions whose source rows had expired by the last run. Nothing can check them, so they are taken as stored. */
  private async historyOf({ table, clock, columns }: Stored): Promise<History> {
    const state = await this.store?.recordedWithProvenances(table);
    const stored = state && sameClock(state.clock, clock) ? await this.transaction.describe(table) : undefined;
    return {
      starts: state && stored ? keptPartitions(state) : [],
      within: (within) => conform(selectAll(scan(table, stored?.columns ?? [], { clock, within })), columns),
    };
  }

  private async withHistory(unit: Stored, rebuilt: Query): Promise<Query> {
    const history = await this.historyOf(unit);
    if (history.starts.length === 0) return rebuilt;
    const windows = windowsOf(history.starts, unit.clock.grain);
    const from = derived(rebuilt, "rebuilt");
    const time = columnNamed(from, unit.clock.column);
    return unionOf(unit.columns, [
      selectAll(from, or([isNull(time), not(inWindows(time, windows, unit.clock))])),
      history.within(windows),
    ]);
  }

  /** A key-grain model that has history is its stored partials of those partitions, and new ones of the others. */
  private async foldedHistory(plan: Partials): Promise<Query | undefined> {
    const fresh = conform(this.over(plan.unit.query), plan.unit.columns);
    const partials = await this.withHistory(plan.unit, fresh);
    return partials === fresh ? undefined : plan.finish(await plan.combine(conform(partials, plan.stateColumns)));
  }

  /** A model that reads itself has no whole query. */
  private async inOrder(model: Model, stored: Unit): Promise<Query> {
    return inOrder(this.transaction, {
      name: model.name,
      query: await this.ws.compiler.expanded(model.name),
      columns: stored.columns,
      clock: stored.clock,
      history: await this.historyOf(stored),
      bounded: edgesOf(stored).filter(({ input, reaches }) => input !== model.name && reaches.length > 0),
      over: (query) => this.over(query),
    });
  }
}
