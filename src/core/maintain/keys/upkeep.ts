/** Brings the tables of a model's stages up to date in turn. Each tells the later ones what has changed in it. */
import { scan, selectAll } from "../../ir/build.js";
import type { Query } from "../../ir/nodes.js";
import { scansOf } from "../../ir/walk.js";
import type { Stage } from "../../links/stages.js";
import type { Planner } from "../../plan/plan.js";
import { measure, writing } from "../../plan/plan.js";
import type { Layout } from "../../plan/write.js";
import type { TableName } from "../../relation.js";
import { contentTotal } from "../../state/content.js";
import type { Spread } from "../../state/provenance.js";
import type { Field } from "../../types.js";
import type { Blame } from "../maintainer.js";
import { prices } from "./allowance.js";
import { BREAK_EVEN, FEW_ROWS } from "./cost.js";
import { changedRows, isEmptyPatch, type Patch, patching } from "./difference.js";
import type { Fallback } from "./fallback.js";
import type { Job } from "./job.js";
import { type Attempt, brokenBy, byCost, byKeys, compared, type Stored } from "./refresh.js";
import type { Delta, Sensed } from "./sense.js";
import { linkColumnsOf, spreadOf } from "./spread.js";
import { uncomparable } from "./watch.js";

export interface Destination {
  readonly table: TableName;
  readonly columns: readonly Field[];
  readonly query: Query;
  /** Present where its rows can be compared with new ones. */
  readonly stored: Stored | undefined;
  /** The rows that differ are worth finding after a rebuild too, as they are for its readers. */
  readonly isFollowed: boolean;
  /** The query is the model's own, so that a failure of it is the model's. */
  readonly isOwnQuery?: boolean;
  readonly isOrdered?: boolean;
  readonly layout?: Layout | undefined;
}

/** What became of one table. */
export interface Refreshed {
  readonly stage: Stage;
  readonly how: "untouched" | "by key" | "rebuilt";
  readonly why?: string | undefined;
  readonly blame?: Blame | undefined;
  /** The rows that differ, where they are known. */
  readonly patch?: Patch | undefined;
  /** It was written anew, and not patched. */
  readonly isReplaced: boolean;
}

export class Upkeep {
  /** Of the inputs and stages that have changed. */
  readonly deltas = new Map<string, Delta>();
  readonly spreads: Map<string, Spread>;
  readonly refreshed: Refreshed[] = [];
  private readonly counts = new Map<string, number>();

  constructor(
    private readonly job: Job,
    sensed: readonly Sensed[],
    private readonly fallback: Fallback,
  ) {
    const { keyed } = job.built ?? {};
    this.spreads = new Map(keyed?.code === job.code ? Object.entries(keyed.spreads) : []);
    for (const { watch, delta, now } of sensed) {
      if (delta) this.deltas.set(watch.scan.input, delta);
      this.counts.set(watch.scan.input, contentTotal(now.content).rows);
    }
  }

  rowsOf(input: string): number {
    return this.counts.get(input) ?? 0;
  }

  async *refresh(stage: Stage, destination: Destination): Planner<Refreshed> {
    const { built, isKeyed } = this.job;
    const isDisturbed = isKeyed
      ? scansOf(stage.query).some(({ input }) => this.deltas.has(input))
      : this.deltas.size > 0;
    const isSpared = built && destination.stored && !isDisturbed;
    const done: Refreshed = isSpared
      ? { stage, how: "untouched", isReplaced: false }
      : yield* this.write(stage, destination);
    const { patch, isReplaced } = done;
    const rows = yield* this.rowsAfter(done, destination);
    if (patch ? !isEmptyPatch(patch) : isReplaced) {
      const share = patch ? (patch.inserted + patch.deleted) / (2 * rows + 1) : 1;
      this.deltas.set(stage.id, { rows: patch && changedRows(patch), share, onlyGains: patch?.deleted === 0 });
    }
    this.counts.set(stage.id, rows);
    this.refreshed.push(done);
    if (!isSpared) yield* this.survey(stage, destination);
    return done;
  }

  private async *attempt(stage: Stage, stored: Stored | undefined): Planner<Attempt | undefined> {
    const { built, whyWhole, isSmall, layout, allowance, placed } = this.job;
    if (!built) return undefined;
    const broken = brokenBy(stage, this.deltas);
    if (broken) return broken;
    if (whyWhole)
      return { why: whyWhole, blame: whyWhole === uncomparable ? { on: "sql" } : byCost, share: isSmall ? 0 : 1 };
    if (!stored) return { why: "a helper table had to be made anew", share: 1 };
    const setting = {
      collates: layout.collates,
      allowance,
      placed,
      deltas: this.deltas,
      rowsOf: (input: string) => this.rowsOf(input),
    };
    return yield* byKeys(stage, { ...stored, spread: this.spreads.get(stage.id) }, setting);
  }

  private async *write(stage: Stage, destination: Destination): Planner<Refreshed> {
    const { table, query, stored, isFollowed, isOwnQuery, isOrdered, layout } = destination;
    const { built, allowance, findsRows } = this.job;
    const attempt = yield* this.attempt(stage, stored);
    const why = attempt?.why;
    if (attempt && "patch" in attempt) {
      if (attempt.patch) yield writing(patching(table, attempt.patch));
      return { stage, how: "by key", why, patch: attempt.patch, isReplaced: false };
    }
    const isFew = (rows: number): boolean =>
      allowance.isForced || rows <= Math.max(FEW_ROWS, (stored?.count ?? 0) * BREAK_EVEN);
    // Comparing costs as much again as a rebuild.
    const compares =
      stored && isFollowed && findsRows && !allowance.isLimited && isFew((attempt?.share ?? 0) * stored.count * 2);
    this.fallback.isArmed = !isOwnQuery || Boolean(compares);
    const { rows, patch: found } = compares ? yield* compared(query, stored) : { rows: query, patch: undefined };
    const patch = found && isFew(found.inserted + found.deleted) ? found : undefined;
    const isReplaced = !patch || !built || isOrdered === true;
    yield writing(isReplaced ? [{ kind: "replace-table", table, query: rows, layout }] : patching(table, patch));
    this.fallback.isArmed = true;
    return { stage, how: "rebuilt", why, blame: attempt?.blame, patch, isReplaced };
  }

  /** Only the cost rule needs it, so a table that was replaced is counted only if that will be asked. */
  private async *rowsAfter(
    { stage, patch, isReplaced }: Refreshed,
    { table, columns, stored }: Destination,
  ): Planner<number> {
    const { isKeyed, isSmall, isDryRun, last, allowance } = this.job;
    const isCounted = isReplaced && !patch && isKeyed && !isDryRun && (stage !== last || (this.isLarge(0) && !isSmall));
    // A guess will do to decide on a survey, which counts the rows too.
    if (isCounted && stage === last && allowance.isLimited) return stored?.count ?? Math.max(...this.counts.values());
    const found = isCounted ? yield* measure(selectAll(scan(table, columns)), { countOnly: true }) : undefined;
    return found?.unplaced.rows ?? (stored?.count ?? 0) + (patch ? patch.inserted - patch.deleted : 0);
  }

  private isLarge(rows: number): boolean {
    return Math.max(rows, ...this.counts.values()) > FEW_ROWS;
  }

  /** A spread only guides the cost rule, so it is taken again only once the table has doubled or halved. */
  private async *survey(stage: Stage, { table, columns }: Destination): Planner<void> {
    const [rows, before] = [this.rowsOf(stage.id), this.spreads.get(stage.id)?.rows ?? 0];
    const isCurrent = rows === 0 || (rows < 2 * before && before < 2 * rows);
    if (isCurrent || !this.isLarge(rows) || !this.job.isKeyed || this.job.isDryRun) return;
    if (!this.job.allowance.spend(prices.survey(rows, linkColumnsOf(stage).length))) return;
    const spread = yield* spreadOf(stage, selectAll(scan(table, columns)));
    if (spread) this.spreads.set(stage.id, spread);
  }
}
