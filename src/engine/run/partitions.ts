/** Brings the partitions of one table up to date: judges them, cuts the due ones into chunks, and writes those. */
import { present } from "../../core/diagnostic.js";
import { backfillDays, type ChunkLimits, chunksOf } from "../../core/plan/chunks.js";
import type { InputState, Inputs } from "../../core/plan/staleness.js";
import { edgesOf, readBy, type Unit } from "../../core/plan/unit.js";
import { type Scope, type Situation, type Verdict, verdicts } from "../../core/plan/work.js";
import type { Write } from "../../core/plan/write.js";
import { noContent, type TableState } from "../../core/state/table.js";
import { type Instant, type Window, windowsOf } from "../../core/time.js";
import type { Outcome, PlannedChunk } from "../workspace.js";
import { type AroundChunk, PartitionWriter } from "./partition-writer.js";
import type { Session } from "./session.js";

export interface Job extends Pick<Situation, "extrasOf"> {
  readonly unit: Unit;
  readonly scope: Scope;
  readonly inputs: Inputs;
  readonly unfed: readonly Instant[];
  /** Absent when the table is to be created. */
  readonly stored: TableState | undefined;
  readonly migration: readonly Write[];
  readonly around?: AroundChunk | undefined;
}

export interface Built {
  readonly outcome: Outcome;
  readonly state: TableState;
  /** For the table's readers. */
  readonly published: InputState;
}

/** On one machine a chunk's rows bound its memory. A cluster has room, and pays seconds for each statement. */
const defaultLimits: Readonly<Record<"duckdb" | "spark", ChunkLimits>> = {
  duckdb: { days: 90, rows: 2_000_000 },
  spark: { days: 366, rows: Number.POSITIVE_INFINITY },
};

function limitsOf({ options, backend }: Session, { unit, scope }: Job): ChunkLimits {
  const defaults = defaultLimits[backend.traits.dialect];
  if (options.perPartition) return { ...defaults, days: 0 };
  if (options.batchSize !== undefined) return { days: options.batchSize, rows: Number.POSITIVE_INFINITY };
  // Ninety days would be three partitions of a monthly table.
  const scale = { week: 7, "sunday-week": 7, month: 31, quarter: 92, year: 366, day: 1, hour: 1 }[unit.clock.grain];
  return { ...defaults, days: scope.kind === "backfill" ? backfillDays(unit) : defaults.days * scale };
}

const situationOf = ({ unit, scope, unfed, stored, extrasOf }: Job, inputs: Inputs): Situation => ({
  unit,
  scope,
  inputs,
  unfed,
  extrasOf,
  built: stored?.partitions ?? new Map(),
});

function batches(session: Session, job: Job, judged: readonly Verdict[]): Verdict[][] {
  const due = new Map(judged.filter((verdict) => verdict.due).map((verdict) => [verdict.start, verdict]));
  return chunksOf([...due.keys()], job.unit, job.inputs, limitsOf(session, job)).map((starts) =>
    starts.flatMap((start) => due.get(start) ?? []),
  );
}

/** Whether all the work is one atomic write, so that it can replace a table directly. */
export const isOneChunk = (session: Session, job: Job): boolean =>
  !job.unit.analysis.ordered && batches(session, job, [...verdicts(situationOf(job, job.inputs))]).length <= 1;

const startsOf = (chunk: readonly Verdict[]): Instant[] => chunk.map(({ start }) => start);

function readsOf(unit: Unit, written: readonly Window[]): Map<string, readonly Window[]> {
  const bounded = edgesOf(unit).filter(({ clock }) => clock && written.length > 0);
  return new Map(bounded.map((edge) => [edge.input, readBy(edge, written)]));
}

export async function writePartitions(session: Session, job: Job): Promise<Built> {
  const { ws, options } = session;
  const { unit } = job;
  const { grain } = unit.clock;
  const writer = new PartitionWriter(session, unit, job.stored, job.migration, job.around);
  const pending = new Set<Instant>();
  const chunks: PlannedChunk[] = [];
  const own = (): InputState => ({ content: writer.state?.content ?? noContent, changed: writer.changed, pending });
  const inputs = new Map(job.inputs).set(unit.name, own());
  const hadSetup = writer.needsSetup;

  async function write(chunk: readonly Verdict[], count: number): Promise<void> {
    const windows = windowsOf(startsOf(chunk), grain);
    if (options.dryRun) for (const { start } of chunk) pending.add(start);
    else ws.emit({ kind: "chunk", model: unit.name, index: chunks.length, count, windows });
    chunks.push({ windows, statements: options.dryRun ? writer.rehearse(chunk) : [] });
    if (!options.dryRun) await writer.commit(chunk);
    inputs.set(unit.name, own());
  }

  const situation = situationOf(job, inputs);
  // An ordered table is judged again as it is written; this first pass only estimates its work.
  const judged = [...verdicts(situation)];
  if (unit.analysis.ordered) {
    const expected = judged.splice(0).filter(({ due }) => due).length;
    for (const verdict of verdicts(situation)) {
      judged.push(verdict);
      if (verdict.due) await write([verdict], Math.max(expected, chunks.length + 1));
    }
  } else {
    const all = batches(session, job, judged);
    for (const chunk of all) await write(chunk, all.length);
  }
  if (writer.needsSetup) await write([], 1);

  const due = judged.filter((verdict) => verdict.due);
  const written = windowsOf(startsOf(due), grain);
  const isBlind = [...job.inputs.values()].some((input) => input.pending === "all");
  const outcome: Outcome = {
    status: due.length > 0 || hadSetup || isBlind ? "ran" : "fresh",
    computed: due.length,
    changed: writer.changed.size,
    written,
    read: readsOf(unit, written),
    partitions: { grain, verdicts: judged },
    chunks,
  };
  return {
    outcome,
    state: present(writer.state, "table"),
    published: { ...own(), ...(isBlind && { pending: "all" }) },
  };
}
