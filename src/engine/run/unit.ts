/** Builds a unit: in place where its table allows that, and otherwise beside it, so that the old table stays until the new one is whole. */

import { failure, present } from "../../core/diagnostic.js";
import type { Model } from "../../core/model/project.js";
import { basisOf } from "../../core/plan/basis.js";
import { isNoMigration, migrationOf } from "../../core/plan/migration.js";
import { isMarked } from "../../core/plan/staleness.js";
import { edgesOf, type Unit } from "../../core/plan/unit.js";
import { type Scope, writeWindow } from "../../core/plan/work.js";
import { companionTable } from "../../core/relation.js";
import type { TableState } from "../../core/state/table.js";
import { foreign, keptPartitions, withBasis } from "../../core/state/table.js";
import { contains, formatWindow, type Instant, type Window, widen, windowsOf } from "../../core/time.js";
import { amended, type Found } from "../state/ledger.js";
import type { Workspace } from "../workspace.js";
import { surveyUnit } from "./guards.js";
import {
  keepsOtherFold,
  keptRows,
  type Reading,
  refuseMissedChanges,
  refuseRebuild,
  warnOfKept,
  warnOfUnfollowed,
  withKept,
  withoutStrays,
} from "./kept.js";
import type { AroundChunk } from "./partition-writer.js";
import { type Built, isOneChunk, type Job, writePartitions } from "./partitions.js";
import { type Evolution, refuseColumnRemoval, schemaChange } from "./schema-change.js";
import type { Session } from "./session.js";
import { marksBetween, tableCode } from "./whole.js";

/** A window as the user gave it is first extended by the unit's own reach and lateness. */
export type Asked = Scope | { readonly kind: "window"; readonly window: Window };

export async function unitOf(ws: Workspace, model: Model): Promise<Unit> {
  const { compiler } = ws;
  const { name, span, table, assumptions } = model;
  const [{ columns }, { query, clock }, analysis] = [
    await compiler.model(name),
    await compiler.subject(name),
    await compiler.analysis(name),
  ];
  const code = await tableCode(ws, model);
  return {
    name,
    span,
    table,
    columns,
    query,
    analysis,
    code,
    clock: present(clock, "clock"),
    ignored: assumptions.ignoreChanges,
  };
}

function scopeOf({ ws }: Session, unit: Unit, asked: Asked): Scope {
  if (asked.kind !== "window") return asked;
  const [given, whole] = [asked.window, widen(asked.window, unit.clock.grain)].map(formatWindow);
  if (given !== whole)
    ws.emit({ kind: "note", message: `${unit.name}: ${given} is widened to whole partitions, ${whole}.` });
  return { kind: "forced", windows: [writeWindow(unit, asked.window)] };
}

async function rebuild(session: Session, job: Job, old: TableState, resumes: boolean): Promise<Built> {
  const { backend, ledger, options } = session;
  const { unit } = job;
  const anew: Job = { ...job, scope: { kind: "stale" }, stored: undefined, migration: [] };
  if (options.dryRun) return writePartitions(session, anew);

  let built: Built;
  if (isOneChunk(session, anew)) built = await writePartitions(session, anew);
  else {
    const next = companionTable(unit.table, "next");
    const begun = resumes ? await ledger.find(next, unit.clock, unit.columns) : undefined;
    const stored = begun && isNoMigration(migrationOf(begun.columns, unit.columns)) ? begun : undefined;
    built = await writePartitions(session, { ...anew, unit: { ...unit, table: next }, stored, around: undefined });
    await backend.transaction(async (transaction) => {
      await transaction.write({ kind: "swap", table: unit.table, from: next });
      await ledger.put(transaction, unit.table, built.state);
      await ledger.put(transaction, next, undefined);
    });
  }
  const { content } = built.state;
  const changed = marksBetween({ ...old.content, unplaced: content.unplaced }, content);
  const outcome = {
    ...built.outcome,
    status: "ran",
    changed: changed === "all" ? content.partitions.size : changed.size,
  } as const;
  return { ...built, outcome, published: { content, changed } };
}

export interface UnitOptions extends Evolution {
  /** Is not called for a rebuild that takes several chunks, which are written to another table. */
  readonly around?: AroundChunk | undefined;
  /** Of partials: a digest of their keys and aggregates. */
  readonly fold?: string;
}

/** Rows that no partition's recipe covers, as in a table that was built whole, are not known to be right. */
function withRecipes({ code }: Unit, found: Found, basis: string, fold: string | undefined): Found {
  const unknown = [...found.content.partitions.keys()].filter((start) => !found.partitions.has(start));
  const partitions = new Map([...unknown.map((start) => [start, foreign] as const), ...found.partitions]);
  return amended({ ...found, partitions }, (recipe) =>
    withBasis(recipe.code === code && recipe.fold !== fold ? { ...recipe, fold } : recipe, basis),
  );
}

/** Where some partitions are history, the table is never built anew: the others are written in place. */
async function aroundHistory(session: Session, job: Job, stored: TableState, how: UnitOptions): Promise<Job> {
  const { ws, options } = session;
  const { unit } = job;
  if (how.fold && keepsOtherFold(unit, stored, how.fold))
    refuseRebuild(unit, keptRows(stored), ["its keys or aggregates have changed"]);
  const change = await schemaChange(ws, unit, stored.columns, { columns: how.columns });
  if (change.obstacles.length > 0) refuseRebuild(unit, keptRows(stored), change.obstacles);
  if (!options.allowColumnRemoval) refuseColumnRemoval(unit, change);
  const strays = stored.content.unplaced.rows > 0 ? [withoutStrays(unit, stored)] : [];
  const scope: Scope = options.fullRefresh ? { kind: "stale", again: true } : job.scope;
  return { ...job, scope, migration: [...strays, ...change.writes] };
}

/** The job that writes the table in place, or undefined where it is to be built anew. */
async function inPlace(session: Session, job: Job, stored: TableState, how: UnitOptions): Promise<Job | undefined> {
  const { ws, options } = session;
  const { unit, scope } = job;
  if (keptRows(stored).length > 0) return aroundHistory(session, job, stored, how);
  if (options.fullRefresh) return undefined;
  const change = await schemaChange(ws, unit, stored.columns, how);
  if (!options.allowColumnRemoval) refuseColumnRemoval(unit, change);
  if (change.obstacles.length > 0 && scope.kind !== "stale" && !options.allowFullRefresh) {
    throw failure({
      code: "needs-rebuild",
      span: unit.span,
      message: `${unit.name} must be rebuilt over all of history, because ${change.obstacles.join(", and ")}.`,
      help: "Run it with no window, or pass --allow-full-refresh. The old table stays until the new one is whole.",
    });
  }
  // No window holds a stored row that has no time, so only a rebuild removes it.
  const hasStrays = stored.content.unplaced.rows > 0 && scope.kind === "stale";
  return change.obstacles.length > 0 || hasStrays ? undefined : { ...job, migration: change.writes };
}

export async function buildUnit(session: Session, unit: Unit, asked: Asked, how: UnitOptions): Promise<Built> {
  const { ws, backend, ledger, options } = session;
  const edges = edgesOf(unit).filter(({ input }) => input !== unit.name);
  const scans = unit.analysis.references
    .map(({ scan }) => scan)
    .filter(({ input }) => edges.some((edge) => edge.input === input));
  const [found, inputs, shortfall] = await Promise.all([
    ledger.find(unit.table, unit.clock, unit.columns),
    session.inputs.of(scans),
    session.expiry.shortfall(unit.clock.grain, edges),
  ]);
  const basis = basisOf(unit.query, ws.project.target, unit.ignored);
  const scope = scopeOf(session, unit, asked);
  const isInScope = (start: Instant): boolean =>
    scope.kind === "stale" || scope.windows.some((window) => contains(window, start));
  const reading: Reading = {
    inputs,
    shortfall,
    discards: (start) => session.allowed.discards(unit) && isInScope(start),
  };
  const stored =
    found?.kind === "table" ? withKept(unit, withRecipes(unit, found, basis, how.fold), reading) : undefined;
  if (stored) {
    refuseMissedChanges(unit, stored, shortfall);
    warnOfUnfollowed(session, unit, stored, reading);
  }
  // In a dry run the tables that these queries read may not be there yet.
  const waits = [...inputs.values()].some(({ pending }) => isMarked(pending));
  const unfed = waits ? [] : await surveyUnit(backend, unit, inputs, stored !== undefined);
  const { expired, revised } = shortfall;
  const extrasOf: Job["extrasOf"] = (start) => ({
    basis,
    fold: how.fold,
    expired: expired.get(start),
    revised: revised.get(start),
  });
  const job: Job = { unit, scope, inputs, unfed, stored, extrasOf, migration: [], around: how.around };
  const work = stored ? await inPlace(session, job, stored, how) : job;
  session.expiry.kept.set(unit.name, stored && work ? keptPartitions(stored) : []);
  if (!work) return rebuild(session, job, present(stored, "table"), !options.fullRefresh);

  const built = await writePartitions(session, work);
  if (stored?.repaired && built.outcome.status === "fresh" && !options.dryRun) {
    await backend.transaction((transaction) => ledger.put(transaction, unit.table, stored));
  }
  const kept = stored ? keptRows(stored) : [];
  warnOfKept(session, unit, kept, built.outcome);
  return { ...built, outcome: { ...built.outcome, kept: windowsOf(kept, unit.clock.grain) } };
}
