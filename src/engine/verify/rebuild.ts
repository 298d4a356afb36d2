/** Models rebuilt from their sources in scratch space, with no help from any record or any stored model. */
import type { Transaction } from "../../backends/backend.js";
import { present } from "../../core/diagnostic.js";
import type { Fingerprint } from "../../core/fingerprint.js";
import { conform, emptyQuery, selectAll, standIn } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import { mapScans } from "../../core/ir/walk.js";
import { withSortedSets } from "../../core/keys/sorted-sets.js";
import type { Model } from "../../core/model/project.js";
import type { InputState } from "../../core/plan/staleness.js";
import { noContent } from "../../core/plan/state.js";
import { edgesOf, readBy, type Unit } from "../../core/plan/unit.js";
import { unfedQuery, windowQuery } from "../../core/plan/window-query.js";
import { verdicts } from "../../core/plan/work.js";
import { type Instant, overlaps, partitionAt } from "../../core/time.js";
import type { Workspace } from "../contracts.js";
import { components } from "../profiles/components.js";
import { isPartitioned } from "../run/build-node.js";
import { unitOf } from "../run/unit.js";

export class Scratch {
  private readonly rebuilt = new Map<string, Query>();

  constructor(
    private readonly ws: Workspace,
    readonly transaction: Transaction,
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
    const given = unit?.analysis.ordered ? await this.inOrder(unit) : conform(this.over(plain), columns);
    const rows = model.derivation?.kind === "components" ? await components(this.ws, this.transaction, given) : given;
    if (!keep) return rows;
    const kept = await this.transaction.stage(rows);
    this.rebuilt.set(model.name, kept);
    return kept;
  }

  /** A model that reads itself has no whole query: it means its partitions, each computed after the earlier ones. */
  private async inOrder(unit: Unit): Promise<Query> {
    const { name, clock, columns } = unit;
    const { transaction } = this;
    const pieces = new Map<Instant, Query>();
    const together = (queries: readonly Query[]): Query => ({
      kind: "set",
      op: "union",
      all: true,
      branches: [emptyQuery(columns), ...queries],
      columns,
      span: unit.span,
    });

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
      built: new Map(),
      unfed: [...unfed.partitions.keys()],
    })) {
      const window = partitionAt(start, clock.grain);
      const reads = readBy(self, [window]);
      const earlier = [...pieces].flatMap(([at, rows]) =>
        reads.some((read) => overlaps(read, partitionAt(at, clock.grain))) ? rows : [],
      );
      const rows = await transaction.stage(
        this.over(windowQuery(unit, [window], false), { name, rows: together(earlier) }),
      );
      const { unplaced: count } = await transaction.fingerprint(rows, { countOnly: true });
      if (count.rows === 0) continue;
      own.set(start, count);
      pieces.set(start, rows);
    }
    return together([...pieces.values()]);
  }
}
