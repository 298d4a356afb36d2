/**
 * The engine's records, in a Delta table that is only appended to, which is Delta's cheapest commit and never
 * conflicts. The row with the highest serial number under a key counts. One that describes a table is stored with
 * that table's seal, so a run that dies between a write and its record leaves a record that is not intact. Losing
 * such a record costs only work, so it may wait to share a commit with others.
 */

import PQueue from "p-queue";
import { failure, present } from "../../core/diagnostic.js";
import { type TableName, tableKey } from "../../core/relation.js";
import { STATE_FORMAT } from "../../core/state/document.js";
import { quoteTable, quoteText } from "../../dialects/spark/quote.js";
import type { StateRecord, StoredRecord } from "../backend.js";
import { ifMissing } from "./catalog.js";
import { LOOKUPS_AT_ONCE, type Runner } from "./pool.js";
import type { Seals } from "./seals.js";

/** Each append leaves a file, and every run reads them all. */
const MAX_SUPERSEDED_ROWS = 50;
const WAIT_MILLISECONDS = 30_000;

interface Row extends StateRecord {
  readonly seal: string | undefined;
}

const columns = "key, serial, format, document, table_name, seal";
const textOrNull = (value: string | undefined): string =>
  value === undefined ? "CAST(NULL AS STRING)" : quoteText(value);
const sameRow = (a: Row | undefined, b: Row | undefined): boolean =>
  a?.document === b?.document && a?.seal === b?.seal && JSON.stringify(a?.table) === JSON.stringify(b?.table);

interface Log {
  readonly rows: Map<string, Row>;
  exists: boolean;
  serial: number;
  /** With those that are superseded. */
  size: number;
}

type SealOf = (table: TableName) => Promise<string | undefined>;

/** The seal of each table that these records describe. */
async function lookUp(
  records: readonly (StateRecord | undefined)[],
  sealOf: SealOf,
): Promise<Map<string, string | undefined>> {
  const tables = new Map(
    records.flatMap((record) => (record?.table ? [[tableKey(record.table), record.table] as const] : [])),
  );
  const lookups = [...tables].map(
    ([key, table]) =>
      async () =>
        [key, await sealOf(table)] as const,
  );
  return new Map(await new PQueue({ concurrency: LOOKUPS_AT_ONCE }).addAll(lookups));
}

export class StateStore {
  private log: Promise<Log> | undefined;
  private readonly appends = new PQueue({ concurrency: 1 });
  /** The changes that `log` has and the table lacks. */
  private readonly waiting = new Map<string, Row | undefined>();
  private timer: NodeJS.Timeout | undefined;

  /**
   * `writer` runs for as long as the lock is held, after a cancel too. With it, nobody else changes the table,
   * so that is read once.
   */
  constructor(
    private readonly runner: Runner,
    private readonly table: TableName,
    private readonly writer: Runner | undefined,
    private readonly seals: Seals,
  ) {}

  async read(keys: readonly string[]): Promise<Map<string, StoredRecord>> {
    if (keys.length === 0) return new Map();
    const { rows } = await this.current();
    const found = keys.flatMap((key) => (rows.has(key) ? [[key, rows.get(key) as Row] as const] : []));
    const seals = await lookUp(
      found.map(([, row]) => row),
      (table) => this.seals.observe(table),
    );
    return new Map(
      found.map(([key, { document, table, seal }]) => {
        const intact = !table || (seal !== undefined && seal === seals.get(tableKey(table)));
        return [key, { document, table, intact }];
      }),
    );
  }

  /** The seals in the records that describe a table, under any key. */
  async sealsOf(table: TableName): Promise<Set<string>> {
    const rows = [...(await this.current()).rows.values()];
    return new Set(rows.flatMap((row) => (row.table && tableKey(row.table) === tableKey(table) && row.seal) || []));
  }

  /** Some record describes a table of this name, or is the receipt of a copy or a claim for it. */
  async mentions(table: TableName): Promise<boolean> {
    const name = tableKey(table);
    return [...(await this.current()).rows].some(([key, row]) =>
      row.table ? tableKey(row.table) === name : [`copy:${name}`, `owner:${name}`].includes(key),
    );
  }

  /** They are stored in one commit. `parts` are the keys of those that belong to another. */
  async save(
    records: ReadonlyMap<string, StateRecord | undefined>,
    parts: ReadonlySet<string>,
    sealOf: SealOf,
  ): Promise<void> {
    if (records.size === 0) return;
    const [log, seals] = await Promise.all([this.current(), lookUp([...records.values()], sealOf)]);
    const changes = [...records]
      .map(
        ([key, record]) =>
          [key, record && { ...record, seal: record.table && seals.get(tableKey(record.table)) }] as const,
      )
      .filter(([key, row]) => !sameRow(row, log.rows.get(key)));
    if (changes.length === 0) return;
    for (const [key, row] of changes) {
      this.waiting.set(key, row);
      if (row) log.rows.set(key, row);
      else log.rows.delete(key);
    }
    // The first commit shows that the table can be made. A failed one leaves its changes to the next.
    if (!log.exists || changes.some(([key, row]) => !row?.table && !parts.has(key))) await this.flush(log);
    else this.timer ??= setTimeout(() => this.flush(log).catch(() => {}), WAIT_MILLISECONDS).unref();
  }

  /** Stores what waits, and rewrites the table without its superseded rows if there are many. */
  async close(): Promise<void> {
    const log = await this.log;
    if (!log) return;
    await this.flush(log);
    if (log.size - log.rows.size <= MAX_SUPERSEDED_ROWS) return;
    const table = quoteTable(this.table);
    await this.runner.run(
      `INSERT OVERWRITE ${table} SELECT ${columns} FROM (${this.latest()}) WHERE document IS NOT NULL`,
    );
  }

  private flush(log: Log): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    return this.appends.add(async () => {
      const changes = [...this.waiting];
      if (changes.length > 0) await this.append(log, changes);
      for (const [key, row] of changes) if (this.waiting.get(key) === row) this.waiting.delete(key);
    });
  }

  private latest(): string {
    const ranked = `SELECT *, row_number() OVER (PARTITION BY key ORDER BY serial DESC) AS place,
      count(*) OVER (PARTITION BY key) AS copies FROM ${quoteTable(this.table)}`;
    return `SELECT ${columns}, copies FROM (${ranked}) WHERE place = 1`;
  }

  private current(): Promise<Log> {
    if (!this.writer) return this.load();
    this.log ??= this.load().catch((error) => {
      this.log = undefined;
      throw error;
    });
    return this.log;
  }

  private async load(): Promise<Log> {
    const result = await this.runner.run(this.latest()).catch(ifMissing);
    const log: Log = { rows: new Map(), exists: result !== undefined, serial: 0, size: 0 };
    for (const [key, serial, format, document, table, seal, copies] of result?.rows ?? []) {
      if (Number(format) > STATE_FORMAT) {
        throw failure({
          code: "newer-state",
          message: `This target was written by a newer ingot (state format ${format}; this one reads ${STATE_FORMAT}).`,
          help: "Upgrade ingot.",
        });
      }
      log.serial = Math.max(log.serial, Number(serial));
      log.size += Number(copies);
      if (document === null) continue;
      log.rows.set(String(key), {
        document: String(document),
        table: table === null ? undefined : (JSON.parse(String(table)) as TableName),
        seal: seal === null ? undefined : String(seal),
      });
    }
    return log;
  }

  private async append(log: Log, changes: readonly (readonly [string, Row | undefined])[]): Promise<void> {
    const values = changes.map(([key, row]) => {
      const texts = [row?.document, row?.table && JSON.stringify(row.table), row?.seal].map(textOrNull);
      return `(${quoteText(key)}, ${++log.serial}L, ${STATE_FORMAT}, ${texts.join(", ")})`;
    });
    const table = quoteTable(this.table);
    // Statistics would copy the start of every document into the Delta log.
    const head = log.exists
      ? `INSERT INTO ${table}`
      : `CREATE TABLE ${table} USING delta TBLPROPERTIES ('delta.dataSkippingNumIndexedCols' = '0') AS`;
    const rows = `SELECT /*+ COALESCE(1) */ * FROM VALUES ${values.join(",\n")} AS state(${columns})`;
    await present(this.writer, "lock").run(`${head} ${rows}`);
    log.exists = true;
    log.size += changes.length;
  }
}
