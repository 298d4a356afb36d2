/** Writes chunks of one unit's partitions, each in a transaction with the record of what it wrote. */
import type { Transaction } from "../../backends/backend.js";
import { IngotError } from "../../core/diagnostic.js";
import { type Fingerprints, sameFingerprint } from "../../core/fingerprint.js";
import { emptyQuery } from "../../core/ir/build.js";
import type { Unit } from "../../core/plan/unit.js";
import { clockField, NULL_PARTITION, windowQuery } from "../../core/plan/window-query.js";
import type { Verdict } from "../../core/plan/work.js";
import type { Write } from "../../core/plan/write.js";
import { noContent, type TableState } from "../../core/state/table.js";
import { type Instant, type Window, windowsOf } from "../../core/time.js";
import { fingerprintTable } from "../state/ledger.js";
import { checkAssumptions, refuseHour24, refuseNullPartitions } from "./guards.js";
import type { Session } from "./session.js";

export interface ChunkWrite {
  readonly windows: readonly Window[];
  /** Absent while there is no table. */
  readonly before: TableState | undefined;
  /** Makes the chunk's writes, and gives the record that will be stored. */
  write(): Promise<TableState>;
}

/** Lets a caller do its own work in each chunk's transaction. It must call `write` once, and return what that gave. */
export type AroundChunk = (transaction: Transaction, chunk: ChunkWrite) => Promise<TableState>;

/** The writes of one transaction. `setup` is a migration, or "create" while there is no table. */
export function chunkWrites(
  unit: Unit,
  windows: readonly Window[],
  { setup, transactional, guarded = true, clears = false }: ChunkShape,
): Write[] {
  const { table, columns, clock } = unit;
  const query = clears || windows.length === 0 ? emptyQuery(columns) : windowQuery(unit, windows, guarded);
  const replace: Write[] =
    windows.length > 0 ? [{ kind: "replace-windows", table, query, clock: clockField(unit), windows }] : [];
  if (setup !== "create") return [...setup, ...replace];
  // Where each write commits alone, and costs seconds, the first rows create the table.
  if (!transactional && !unit.analysis.ordered) return [{ kind: "replace-table", table, query, layout: { clock } }];
  return [{ kind: "replace-table", table, query: emptyQuery(columns), layout: { clock } }, ...replace];
}

interface ChunkShape {
  readonly setup: readonly Write[] | "create";
  readonly transactional: boolean;
  readonly guarded?: boolean;
  /** The partitions are emptied, not computed. */
  readonly clears?: boolean;
}

const windowsOfChunk = (unit: Unit, chunk: readonly Verdict[]): Window[] =>
  windowsOf(
    chunk.map(({ start }) => start),
    unit.clock.grain,
  );

export class PartitionWriter {
  /** The partitions whose rows this run changed. */
  readonly changed = new Set<Instant>();
  private guarded = true;

  constructor(
    private readonly session: Session,
    private readonly unit: Unit,
    /** As it is stored now. */
    public state: TableState | undefined,
    private migration: readonly Write[],
    private readonly around: AroundChunk = (_, chunk) => chunk.write(),
  ) {}

  /** The table must still be created or altered, even if no partition is due. */
  get needsSetup(): boolean {
    return !this.state || this.migration.length > 0;
  }

  private writesOf(chunk: readonly Verdict[]): Write[] {
    return chunkWrites(this.unit, windowsOfChunk(this.unit, chunk), {
      setup: this.state ? this.migration : "create",
      transactional: this.session.backend.traits.transactional,
      guarded: this.guarded,
      clears: chunk.some(({ recipe }) => !recipe),
    });
  }

  /** For a dry run: goes on as if the chunk had been written. */
  rehearse(chunk: readonly Verdict[]): readonly string[] {
    const { backend, options } = this.session;
    const statements = options.statements ? backend.statements(this.writesOf(chunk)) : [];
    this.state ??= this.recordOf([], noContent);
    this.migration = [];
    return statements;
  }

  async commit(chunk: readonly Verdict[]): Promise<void> {
    const { backend } = this.session;
    const windows = windowsOfChunk(this.unit, chunk);
    if (windows.length > 0) await checkAssumptions(backend, this.unit, windows, this.state !== undefined);
    const state = await this.transact(chunk, windows).catch(async (error: unknown) => {
      if (!this.guarded || !(error instanceof IngotError) || !error.message.includes(NULL_PARTITION)) throw error;
      await refuseHour24(backend, this.unit, this.state !== undefined);
      await refuseNullPartitions(backend, this.unit, this.state !== undefined);
      // The whole query has no such row: the narrowed reads made it up, outside the windows.
      this.guarded = false;
      if (!backend.traits.transactional) this.migration = this.migration.filter(({ kind }) => kind !== "alter");
      return this.transact(chunk, windows);
    });
    for (const { start } of chunk) {
      if (!sameFingerprint(this.state?.content.partitions.get(start), state.content.partitions.get(start)))
        this.changed.add(start);
    }
    this.state = state;
    this.migration = [];
  }

  private transact(chunk: readonly Verdict[], windows: readonly Window[]): Promise<TableState> {
    const { backend, ledger } = this.session;
    const { table } = this.unit;
    return backend.transaction(async (transaction) => {
      const write = async (): Promise<TableState> => {
        for (const each of this.writesOf(chunk)) await transaction.write(each);
        const migrates = this.migration.length > 0;
        // A migration changes the rows of every partition.
        const found =
          migrates || windows.length > 0
            ? await fingerprintTable(transaction, table, this.unit, migrates ? undefined : windows)
            : noContent;
        return this.recordOf(chunk, migrates ? found : this.contentWith(chunk, found));
      };
      const state = await this.around(transaction, { windows, before: this.state, write });
      await ledger.put(transaction, table, state);
      return state;
    });
  }

  private contentWith(chunk: readonly Verdict[], written: Fingerprints): Fingerprints {
    const { partitions: before, unplaced } = this.state?.content ?? noContent;
    const partitions = new Map(before);
    for (const { start } of chunk) partitions.delete(start);
    for (const [start, fingerprint] of written.partitions) partitions.set(start, fingerprint);
    return { partitions, unplaced };
  }

  private recordOf(chunk: readonly Verdict[], content: Fingerprints): TableState {
    const partitions = new Map(this.state?.partitions);
    for (const { start, recipe } of chunk) {
      if (recipe) partitions.set(start, recipe);
      else partitions.delete(start);
    }
    return { kind: "table", columns: this.unit.columns, clock: this.unit.clock, partitions, content };
  }
}
