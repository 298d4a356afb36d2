/** Models rebuilt from their sources in scratch space, with no help from any stored rows but those that are history. */

import type { Transaction } from "../../../backends/backend.js";
import { keyPlan } from "../../../compiler/partials.js";
import {
  columnNamed,
  conform,
  derived,
  inWindows,
  isNull,
  not,
  or,
  scan,
  selectAll,
  standIn,
} from "../../../core/ir/build.js";
import type { Query } from "../../../core/ir/nodes.js";
import { mapScans, scansOf } from "../../../core/ir/walk.js";
import { withSortedSets } from "../../../core/keys/sorted-sets.js";
import type { Model } from "../../../core/model/project.js";
import type { Unit } from "../../../core/plan/unit.js";
import { keptPartitions, sameClock } from "../../../core/state/table.js";
import { windowsOf } from "../../../core/time.js";
import { components } from "../../profiles/components.js";
import { isPartitioned } from "../../run/build-node.js";
import { unitOf } from "../../run/unit.js";
import type { Ledger } from "../../state/ledger.js";
import type { Workspace } from "../../workspace.js";
import { type History, inOrder, unionOf } from "./in-order.js";

type Stored = Pick<Unit, "table" | "clock" | "columns">;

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
    const given =
      unit && scansOf(query).some(({ input }) => input === model.name)
        ? await this.inOrder(model, unit)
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
  private async historyOf({ table, clock, columns }: Stored): Promise<History> {
    const state = await this.ledger?.recorded(table);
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

  /** A model that reads itself has no whole query. */
  private async inOrder(model: Model, stored: Stored): Promise<Query> {
    return inOrder(this.transaction, {
      name: model.name,
      query: await this.ws.compiler.expanded(model.name),
      columns: stored.columns,
      clock: stored.clock,
      history: await this.historyOf(stored),
      readWhole: model.assumptions.fullScan,
      over: (query) => this.over(query),
    });
  }
}
