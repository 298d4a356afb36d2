/** Plans a unit: in place where its table allows that, and otherwise beside it, so that the old table stays until the new one is whole. */

import { failure } from "../../diagnostic.js";
import { selectAll } from "../../ir/build.js";
import { abilitiesOf } from "../../model/abilities.js";
import type { Model } from "../../model/project.js";
import { basisOf } from "../../plan/basis.js";
import { isNoMigration, migrationOf } from "../../plan/migration.js";
import type { Planner } from "../../plan/plan.js";
import { commit, measure, writing } from "../../plan/plan.js";
import type { Unit } from "../../plan/unit.js";
import { edgesOf } from "../../plan/unit.js";
import { companionTable } from "../../relation.js";
import { contentOf, contentTotal, differingPartitions } from "../../state/content.js";
import { stateKey } from "../../state/keys.js";
import type { Provenance } from "../../state/provenance.js";
import { foreign, withBasis } from "../../state/provenance.js";
import type { Found, TableState } from "../../state/table.js";
import { amended, keptPartitions } from "../../state/table.js";
import type { Instant } from "../../time.js";
import { contains, formatWindow, widen, windowsOf } from "../../time.js";
import type { Fallback } from "../keys/fallback.js";
import type { Outcome } from "../maintainer.js";
import type { Evolution } from "../schema-change.js";
import { refuseColumnRemoval, schemaChange } from "../schema-change.js";
import type { Compiled, Situation } from "../situation.js";
import { findWhole } from "../situation.js";
import type { Change, Inputs } from "../staleness.js";
import { hasChange } from "../staleness.js";
import { type Followed, followDimensions } from "./dimensions.js";
import { refuseStrayRows, surveyUnit } from "./guards.js";
import type { AroundChunk, Job } from "./job.js";
import {
  keepsOtherFold,
  keptRows,
  refuseMissedChanges,
  refuseRebuild,
  warningsOfKept,
  warningsOfUnfollowed,
  withKept,
  withoutStrays,
} from "./kept.js";
import type { Written } from "./plan-chunks.js";
import { isOneChunk, planChunks } from "./plan-chunks.js";
import { openWindows, partsInReach } from "./settled.js";
import { pastUnread } from "./unread.js";
import type { Scope } from "./work.js";
import { writeWindow } from "./work.js";

export interface UnitOptions extends Evolution {
  /** Whose unit it is. */
  readonly model: Model;
  readonly fallback: Fallback;
  /** Is not called for a rebuild that takes several chunks, which are written to another table. */
  readonly around?: AroundChunk | undefined;
  /** Of partials: a digest of their keys and aggregates. */
  readonly fold?: string;
}

async function* scopeOf({ asked }: Situation, unit: Unit): Planner<Scope> {
  if (asked.kind !== "window") return asked;
  const [given, whole] = [asked.window, widen(asked.window, unit.clock.grain)].map(formatWindow);
  if (given !== whole)
    yield [{ kind: "note", message: `${unit.name}: ${given} is widened to whole partitions, ${whole}.` }];
  return { kind: "forced", windows: [writeWindow(unit, asked.window)] };
}

/**
 * In a dry run, which partitions there are to write may depend on rows that are yet to be computed: where an input may
 * change anywhere, and where the table's own rows are carried forward to the input's last.
 */
async function* withForeseen(unit: Unit, inputs: Inputs, { state }: Situation): Planner<Inputs> {
  const foreseen = new Map(inputs);
  for (const { scan, reach } of unit.analysis.references) {
    const input = reach && foreseen.get(scan.input);
    if (!input || !(input.pending === "all" || (unit.analysis.ordered && hasChange(input.pending)))) continue;
    const found = yield* measure(selectAll({ ...scan, within: undefined }), { clock: scan.clock });
    if (!found) continue;
    const content = contentOf(found, scan.clock);
    await state.read(input.content.partitions.partsIn());
    foreseen.set(scan.input, { content, changed: new Set(differingPartitions(input.content, content)) });
  }
  return foreseen;
}

/** Rows that no partition's provenance covers, as in a table that was built whole, are not known to be right. */
function withProvenances(found: Found, { unit, basis, fold, open }: Job): Found {
  const unknown = found.content.partitions.within(open).filter(([start]) => !found.partitions.has(start));
  const partitions = found.partitions.with(
    unknown.map(([start]) => [start, foreign] as const),
    unit.clock.grain,
  );
  const amend = (built: Provenance): Provenance =>
    withBasis(built.code === unit.code && built.fold !== fold ? { ...built, fold } : built, basis);
  return amended({ ...found, partitions }, amend, open);
}

/** Where some partitions are history, the table is never built anew: the others are written in place. */
async function aroundHistory(compiled: Compiled, job: Job, stored: TableState, how: UnitOptions): Promise<Job> {
  const { unit, flags } = job;
  if (how.fold && keepsOtherFold(unit, stored, how.fold))
    refuseRebuild(unit, keptRows(stored), ["its keys or aggregates have changed"]);
  const change = await schemaChange(compiled, unit, stored.columns, { columns: how.columns });
  if (change.obstacles.length > 0) refuseRebuild(unit, keptRows(stored), change.obstacles);
  if (!flags.allowColumnRemoval) refuseColumnRemoval(unit, change);
  const strays = stored.content.unplaced.rows > 0 ? [withoutStrays(unit, stored)] : [];
  const scope: Scope = flags.fullRefresh ? { kind: "stale", again: true } : job.scope;
  return { ...job, scope, migration: [...strays, ...change.writes] };
}

/** The job that writes the table in place, or undefined where it is to be built anew. */
async function inPlace(compiled: Compiled, job: Job, stored: TableState, how: UnitOptions): Promise<Job | undefined> {
  const { unit, scope, flags } = job;
  if (keptRows(stored).length > 0) return aroundHistory(compiled, job, stored, how);
  if (flags.fullRefresh) return undefined;
  const change = await schemaChange(compiled, unit, stored.columns, how);
  if (!flags.allowColumnRemoval) refuseColumnRemoval(unit, change);
  if (change.obstacles.length > 0 && scope.kind !== "stale" && !flags.allowFullRefresh) {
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

/** A rebuild that was cut short goes on where it stopped. */
async function* beside(job: Job, situation: Situation): Planner<Written> {
  const { table, columns, clock } = job.unit;
  const next = companionTable(table, "next");
  const begun = job.flags.fullRefresh ? undefined : await findWhole(situation, next, { kind: "table", columns, clock });
  const stored = begun && isNoMigration(migrationOf(begun.columns, columns)) ? begun : undefined;
  const written = yield* planChunks({ ...job, unit: { ...job.unit, table: next }, stored, around: undefined });
  yield [
    ...writing([{ kind: "swap", table, from: next }]),
    { kind: "record", table, state: written.state },
    { kind: "forget", key: stateKey(next) },
    commit,
  ];
  return written;
}

async function* rebuild(job: Job, situation: Situation, old: TableState): Planner<Written> {
  const anew: Job = { ...job, scope: { kind: "stale" }, stored: undefined, migration: [] };
  const written = yield* isOneChunk(anew) ? planChunks(anew) : beside(anew, situation);
  const work = { ...written.work, status: "ran" } as const;
  if (job.flags.dryRun) return { ...written, work };
  const { content } = written.state;
  const changed = new Set(differingPartitions(old.content, content));
  return {
    ...written,
    work: { ...work, changed: changed.size, deleted: contentTotal(old.content).rows },
    output: { content, changed },
  };
}

/** What the chunks did, together with what was done by key before them. */
function withFollowed(
  written: Written,
  { why, patch, stored }: Followed,
  before: TableState,
  isDryRun = false,
): Written & Pick<Outcome, "method"> {
  const { work, output } = written;
  if (why === undefined || !stored) return written;
  const patched = differingPartitions(before.content, stored.content);
  const also = (change: Change | undefined): Change =>
    change === "all" ? change : new Set([...(change ?? []), ...patched]);
  const changed = also(output.changed);
  return {
    ...written,
    ...(work.computed === 0 && { method: "keys" }),
    work: {
      ...work,
      status: "ran",
      why,
      changed: changed === "all" ? patched.length : changed.size,
      deleted: (work.deleted ?? 0) + (patch?.deleted ?? 0),
      inserted: (work.inserted ?? 0) + (patch?.inserted ?? 0),
    },
    output: isDryRun ? { ...output, pending: also(output.pending) } : { ...output, changed },
  };
}

export async function* planUnit(
  compiled: Compiled,
  unit: Unit,
  situation: Situation,
  how: UnitOptions,
): Planner<Outcome & Written> {
  const { flags, state, isRetry } = situation;
  const edges = edgesOf(unit).filter(({ input }) => input !== unit.name);
  const scans = unit.analysis.references
    .map(({ scan }) => scan)
    .filter(({ input }) => edges.some((edge) => edge.input === input));
  const [record, told, shortfall] = await Promise.all([
    state.find(unit.table, unit.clock, unit.columns),
    situation.inputs(scans),
    situation.shortfall(unit.clock.grain, edges),
  ]);
  const found = record?.kind === "table" ? record : undefined;
  const [scope, inputs] = [yield* scopeOf(situation, unit), yield* withForeseen(unit, told, situation)];
  if (isRetry) yield* refuseStrayRows(unit, found !== undefined);
  const inputless = yield* surveyUnit(unit, inputs, found !== undefined);
  const { target } = compiled.project;
  const basis = basisOf(unit.query, target, unit.ignored);
  const whole: Job = {
    unit,
    scope,
    inputs,
    inputless: inputless ?? [],
    isBlind:
      !inputless || edges.some(({ input, reaches }) => reaches.length > 0 && inputs.get(input)?.pending === "all"),
    shortfall,
    basis,
    fold: how.fold,
    flags,
    abilities: abilitiesOf(target),
    isGuarded: !isRetry,
    stored: found,
    migration: [],
    around: how.around,
  };
  const opened = { ...whole, open: found && openWindows(whole, found) };
  await state.read(partsInReach(opened));

  const discards = (start: Instant): boolean =>
    situation.discardsHistory && (scope.kind === "stale" || scope.windows.some((window) => contains(window, start)));
  const judged = found && withKept(unit, withProvenances(found, opened), { inputs, shortfall, discards });
  const { stored, readings } = yield* pastUnread(compiled, how.model, situation, { ...opened, stored: judged });
  const job = { ...opened, readings };
  async function* follow(table: Found | undefined): Planner<Followed> {
    how.fallback.isArmed = true;
    const followed = yield* followDimensions(compiled, how.model, situation, job, table);
    how.fallback.isArmed = false;
    return followed;
  }
  if (!stored) return { helpers: (yield* follow(undefined)).helpers, ...(yield* planChunks(job)), keeps: [] };
  refuseMissedChanges(unit, stored, shortfall);
  yield warningsOfUnfollowed(unit, stored, { inputs, shortfall });
  const amending = await inPlace(compiled, { ...job, stored }, stored, how);
  if (!amending)
    return { helpers: (yield* follow(undefined)).helpers, ...(yield* rebuild(job, situation, stored)), keeps: [] };

  const followed = yield* follow(amending.migration.length === 0 ? stored : undefined);
  const written = yield* planChunks({ ...amending, stored: followed.stored ?? stored });
  if (stored.repaired && written.work.status === "fresh")
    yield [{ kind: "record", table: unit.table, state: written.state }, commit];
  const kept = keptRows(stored);
  yield warningsOfKept(unit, kept, written.work);
  const { work, output, ...rest } = withFollowed(written, followed, stored, flags.dryRun);
  return {
    ...rest,
    work: { ...work, why: work.why ?? how.fallback.why, kept: windowsOf(kept, unit.clock.grain) },
    // The attempt before may have committed chunks.
    output: isRetry ? { ...output, changed: "all" } : output,
    helpers: followed.helpers,
    keeps: keptPartitions(stored),
  };
}
