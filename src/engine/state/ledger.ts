/** The records of built tables, as far as the tables still bear them out. */

import type { Backend, Reader, StoredRecord, Transaction } from "../../backends/backend.js";
import type { Fingerprints } from "../../core/fingerprint.js";
import { heldType } from "../../core/held-types.js";
import { scan, selectAll } from "../../core/ir/build.js";
import type { TableName } from "../../core/relation.js";
import { stateKey } from "../../core/state/keys.js";
import type { Recipe } from "../../core/state/table.js";
import { decodeState, encodeState, noContent, reconcile, sameClock, type TableState } from "../../core/state/table.js";
import type { Clock, Instant, Window } from "../../core/time.js";
import { canHoldTime, type Field, findNamed, sameType } from "../../core/types.js";

/** Of all its rows, or of those in some windows. */
export function fingerprintTable(
  reader: Reader,
  table: TableName,
  { columns, clock }: Pick<TableState, "columns" | "clock">,
  within?: readonly Window[],
): Promise<Fingerprints> {
  return reader.fingerprint(selectAll(scan(table, columns, { clock, within })), { clock });
}

export interface Found extends TableState {
  /** It differs from the stored record, which should be written again. */
  readonly repaired?: boolean;
}

/** The table with each of its recipes amended. `amend` gives back the very recipe that needs no change. */
export function amended(found: Found, amend: (recipe: Recipe, start?: Instant) => Recipe): Found {
  const partitions = new Map([...found.partitions].map(([start, recipe]) => [start, amend(recipe, start)]));
  const whole = found.whole && amend(found.whole);
  const isSame =
    whole === found.whole && [...partitions].every(([start, each]) => each === found.partitions.get(start));
  return isSame ? found : { ...found, whole, partitions, repaired: true };
}

export class Ledger {
  private readonly records = new Map<string, Promise<StoredRecord | undefined>>();

  constructor(
    private readonly backend: Backend,
    /** The target stores types as Delta does, where HUGEINT is a DECIMAL and JSON is text. */
    private readonly onDelta: boolean,
    private readonly rescan: boolean,
  ) {}

  /** Reads these records in one request, since on Spark each costs seconds. */
  prefetch(keys: readonly string[]): void {
    const wanted = [...new Set(keys)].filter((key) => !this.records.has(key));
    if (wanted.length === 0) return;
    const all = this.backend.readState(wanted);
    for (const key of wanted) {
      const record = all.then((found) => found.get(key));
      // Whoever asks for the record hears of the failure.
      record.catch(() => {});
      this.records.set(key, record);
    }
  }

  /** As it was when the run began. */
  async record(key: string): Promise<StoredRecord | undefined> {
    this.prefetch([key]);
    return this.records.get(key);
  }

  /** What the record says, whatever has become of the table. */
  async recorded(table: TableName): Promise<TableState | undefined> {
    const record = await this.record(stateKey(table));
    return record && decodeState(record.document).state;
  }

  /** Undefined when there is no such table. `expected` are the columns of its model. */
  async find(table: TableName, clock: Clock | undefined, expected: readonly Field[]): Promise<Found | undefined> {
    const record = await this.record(stateKey(table));
    const { state, hashName } = record ? decodeState(record.document) : {};
    const comparable = hashName === this.backend.traits.hashName ? state : undefined;
    const trusted = record?.intact && (!this.rescan || state?.kind === "view");
    if (comparable && trusted && sameClock(comparable.clock, clock)) return comparable;

    const info = await this.backend.describe(table);
    if (!info) return undefined;
    const columns = info.columns.map((column) => this.asWritten(column, [...(state?.columns ?? []), ...expected]));
    if (info.kind === "view") return { kind: "view", columns, partitions: new Map(), content: noContent };
    const clockType = clock && findNamed(columns, clock.column)?.type;
    const shape = {
      columns,
      clock: clockType && canHoldTime(clockType) ? clock : undefined,
    };
    const content = await fingerprintTable(this.backend, table, shape);
    return {
      ...reconcile(comparable ?? (state && { ...state, content: noContent, whole: undefined }), {
        kind: "table",
        ...shape,
        content,
      }),
      repaired: true,
    };
  }

  private asWritten(column: Field, candidates: readonly Field[]): Field {
    if (!this.onDelta) return column;
    const held = heldType(column.type);
    return candidates.find(({ name, type }) => name === column.name && sameType(heldType(type), held)) ?? column;
  }

  put(transaction: Transaction, table: TableName, state: TableState | undefined): Promise<void> {
    const record = state && { document: encodeState(state, this.backend.traits.hashName), table };
    return transaction.putState(stateKey(table), record);
  }
}
