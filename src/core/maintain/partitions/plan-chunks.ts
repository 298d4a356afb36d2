/** Brings the partitions of one table up to date: judges them, cuts the due ones into chunks, and commits each with its record. */

import { present } from "../../diagnostic.js";
import { sameFingerprint } from "../../fingerprint.js";
import { emptyQuery } from "../../ir/build.js";
import type { Planner } from "../../plan/plan.js";
import { writing } from "../../plan/plan.js";
import type { Unit } from "../../plan/unit.js";
import { edgesOf, readBy } from "../../plan/unit.js";
import type { Write } from "../../plan/write.js";
import { pageOf } from "../../state/pages.js";
import type { TableState } from "../../state/table.js";
import { blankState } from "../../state/table.js";
import type { Instant, Window } from "../../time.js";
import { windowsOf } from "../../time.js";
import type { Work } from "../maintainer.js";
import type { InputState } from "../staleness.js";
import type { ChunkLimits } from "./chunks.js";
import { backfillDays, chunksOf, withTailApart } from "./chunks.js";
import { assumptionChecks } from "./guards.js";
import type { Job } from "./job.js";
import { withSettled } from "./settled.js";
import { clockField, windowQuery } from "./window-query.js";
import type { PartitionStatus } from "./work.js";
import { statusesOf } from "./work.js";

export interface Written {
  readonly work: Work;
  readonly state: TableState;
  readonly output: InputState;
}

type Due = readonly PartitionStatus[];

const startsOf = (chunk: Due): Instant[] => chunk.map(({ start }) => start);

function limitsOf({ unit, scope, flags, abilities }: Job): ChunkLimits {
  // On one machine a chunk's rows bound its memory. A cluster has room, and pays seconds for each statement.
  const defaults = abilities.isEmbedded ? { days: 90, rows: 2_000_000 } : { days: 366, rows: Number.POSITIVE_INFINITY };
  if (flags.perPartition) return { ...defaults, days: 0 };
  if (flags.batchSize !== undefined) return { days: flags.batchSize, rows: Number.POSITIVE_INFINITY };
  // Ninety days would be three partitions of a monthly table.
  const scale = { week: 7, "sunday-week": 7, month: 31, quarter: 92, year: 366, day: 1, hour: 1 }[unit.clock.grain];
  return { ...defaults, days: scope.kind === "backfill" ? backfillDays(unit) : defaults.days * scale };
}

function inChunks(job: Job, judged: Due): Due[] {
  const due = new Map(judged.filter((status) => status.due).map((status) => [status.start, status]));
  const { unit, inputs, abilities, flags, scope } = job;
  const chunks = chunksOf([...due.keys()], unit, inputs, limitsOf(job));
  // A Delta table's partitions lie in files of their own anyway.
  const isOurChoice = abilities.isDatabase && scope.kind === "stale" && flags.batchSize === undefined;
  return (isOurChoice ? withTailApart(chunks, unit, inputs) : chunks).map((starts) =>
    starts.flatMap((start) => due.get(start) ?? []),
  );
}

/** Whether all the work is one atomic write, so that it can replace a table directly. */
export const isOneChunk = (job: Job): boolean =>
  !job.unit.analysis.ordered && inChunks(job, [...statusesOf(job)]).length <= 1;

/** `setup` is a migration, or "create" while there is no table. */
function writesOf({ unit, abilities, isGuarded }: Job, chunk: Due, setup: readonly Write[] | "create"): Write[] {
  const { table, columns, clock } = unit;
  const windows = windowsOf(startsOf(chunk), clock.grain);
  const clears = windows.length === 0 || chunk.some(({ provenance }) => !provenance);
  const query = clears ? emptyQuery(columns) : windowQuery(unit, windows, isGuarded);
  const replace: Write[] =
    windows.length > 0 ? [{ kind: "replace-windows", table, query, clock: clockField(unit), windows }] : [];
  if (setup !== "create") return [...setup, ...replace];
  // Where each write commits alone, and costs seconds, the first rows create the table.
  if (!abilities.transactional && !unit.analysis.ordered)
    return [{ kind: "replace-table", table, query, layout: { clock } }];
  return [{ kind: "replace-table", table, query: emptyQuery(columns), layout: { clock } }, ...replace];
}

function readsOf(unit: Unit, written: readonly Window[]): Map<string, readonly Window[]> {
  const bounded = edgesOf(unit).filter(({ clock }) => clock && written.length > 0);
  return new Map(bounded.map((edge) => [edge.input, readBy(edge, written)]));
}

export async function* planChunks(job: Job): Planner<Written> {
  const { unit, stored, around = ({ write }) => write() } = job;
  const { table, columns, clock } = unit;
  const blank = { ...blankState("table", columns, clock), readings: job.readings };
  const [changed, pending] = [new Set<Instant>(), new Set<Instant>()];
  const assumptions = assumptionChecks(unit);
  let [state, migration, index] = [stored, job.migration, 0];
  // What a dry run has recorded is made up, so its readers hear of the rows that are stored, and of what is pending.
  const output = (): InputState => ({
    content: ((pending.size > 0 ? stored : state) ?? blank).content,
    changed,
    pending,
  });
  const inputs = new Map(job.inputs).set(unit.name, output());

  /** `next` is where the work goes on after this chunk. */
  async function* commitChunk(chunk: Due, count: number, next: Instant): Planner<void> {
    const [before, windows] = [state, windowsOf(startsOf(chunk), clock.grain)];
    async function* write(): Planner<TableState> {
      const provenances = chunk.map(({ start, provenance }) => [start, provenance] as const);
      const partitions = (before ?? blank).partitions.with(provenances, clock.grain);
      const built = { ...(before ?? blank), columns, clock, whole: undefined, partitions };
      // Settling looks at every page, so it waits until the work leaves one.
      const leavesPage = pageOf(chunk[0]?.start ?? 0, clock.grain) !== pageOf(next, clock.grain);
      const answer = yield [
        ...writing(writesOf(job, chunk, before ? migration : "create")),
        // A migration changes the rows of every partition.
        {
          kind: "record",
          table,
          state: leavesPage ? withSettled(job, built, next) : built,
          rewritten: migration.length > 0 ? "all" : windows,
        },
      ];
      const after = present(answer.state, "record");
      for (const start of startsOf(chunk)) {
        if (answer.isRehearsed) pending.add(start);
        else if (!sameFingerprint(before?.content.partitions.get(start), after.content.partitions.get(start)))
          changed.add(start);
      }
      return after;
    }
    yield [{ kind: "progress", index: index++, count: Math.max(count, index), windows }];
    yield* assumptions(windows, before !== undefined);
    state = yield* around({ windows, before, write });
    yield [{ kind: "commit", chunk: windows }];
    migration = [];
    inputs.set(unit.name, output());
  }

  // An ordered table is judged again as it is written; this first pass only estimates its work.
  const judged = [...statusesOf({ ...job, inputs })];
  if (unit.analysis.ordered) {
    const expected = judged.splice(0).filter(({ due }) => due).length;
    let previous = Number.NaN;
    for (const status of statusesOf({ ...job, inputs })) {
      judged.push(status);
      if (!status.due) continue;
      if (state && pageOf(status.start, clock.grain) !== previous) state = withSettled(job, state, status.start);
      previous = pageOf(status.start, clock.grain);
      yield* commitChunk([status], expected, status.start);
    }
  } else {
    const chunks = inChunks(job, judged);
    for (const [at, chunk] of chunks.entries())
      yield* commitChunk(chunk, chunks.length, chunks[at + 1]?.[0]?.start ?? Number.POSITIVE_INFINITY);
  }
  // The table must be created or altered, even if no partition is due.
  if (!state || migration.length > 0) yield* commitChunk([], 1, Number.NEGATIVE_INFINITY);

  const due = judged.filter((status) => status.due);
  const written = windowsOf(startsOf(due), clock.grain);
  const last = present(state, "table");
  const rowsIn = (table: TableState | undefined): number =>
    due.reduce((sum, { start }) => sum + (table?.content.partitions.get(start)?.rows ?? 0), 0);
  return {
    work: {
      status: index > 0 || job.isBlind ? "ran" : "fresh",
      computed: due.length,
      changed: changed.size,
      ...(!job.flags.dryRun && { deleted: rowsIn(stored), inserted: rowsIn(last) }),
      written,
      read: readsOf(unit, written),
      partitions: { grain: clock.grain, statuses: judged },
    },
    state: index === 0 && "repaired" in last && last.repaired ? withSettled(job, last, Number.POSITIVE_INFINITY) : last,
    output: { ...output(), ...(job.isBlind && { pending: "all" }) },
  };
}
