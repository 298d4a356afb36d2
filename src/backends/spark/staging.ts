/**
 * Rows kept until a transaction ends, in plain Parquet tables. Spark's cache would not do: it computes its rows
 * again when a table that they came from is written.
 */

import { randomUUID } from "node:crypto";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import type { RecordBatch } from "apache-arrow";
import { failure, present } from "../../core/diagnostic.js";
import { heldType } from "../../core/held-types.js";
import { cast, derived, emptyQuery, outputsOf, ref, scan, selectAll } from "../../core/ir/build.js";
import type { Query, Select } from "../../core/ir/nodes.js";
import { quoteText } from "../../core/quote.js";
import { type TableName, tableName } from "../../core/relation.js";
import { type Field, type SqlType, storedType } from "../../core/types.js";
import { printQuery } from "../../dialects/duckdb/print.js";
import { sparkQuery } from "../../dialects/spark/print.js";
import { escapeGlob, quoteTable } from "../../dialects/spark/quote.js";
import { drop } from "../../dialects/spark/statements.js";
import { containsType, sparkHolds, unheldType } from "../../dialects/spark/types.js";
import { errorClassOf, isStatementFailure } from "./errors.js";
import { checkFinite } from "./from-arrow.js";
import { inGroups } from "./groups.js";
import type { LocalEngine } from "./local.js";
import type { Runner } from "./pool.js";

const UPLOAD_BYTES = 16_000_000;
const FILE_BYTES = 64_000_000;

export interface StagingContext {
  readonly runner: Runner;
  /** Runs after a cancel too. */
  readonly chores: Runner;
  readonly local: LocalEngine;
  /** A folder that the server can see. */
  readonly folder: string | undefined;
  /** An unused name, in a schema that exists. */
  newTable(): Promise<TableName>;
}

/** Stored columns go by position, since a query may repeat a name. */
function byPosition(query: Query, stored: (type: SqlType) => SqlType): Select {
  const from = derived(query, "_rows");
  const items = from.columns.map((column, index) => ({
    name: `c${index}`,
    expr: cast(ref(column), stored(column.type)),
  }));
  return { ...selectAll(from), items };
}

const creating = (table: TableName, rows: string): string =>
  `CREATE TABLE ${quoteTable(table)} USING parquet AS\n${rows}`;

function readBack(table: TableName, columns: readonly Field[]): Query {
  const stored = columns.map(({ type }, index) => ({ name: `c${index}`, type: storedType(type) }));
  const from = scan(table, stored, { alias: "_staged" });
  const items = columns.map(({ name }, index) => ({ name, expr: ref(present(from.columns[index])) }));
  return { ...selectAll(from), items };
}

async function* checked(batches: AsyncIterable<RecordBatch>, columns: readonly Field[]): AsyncGenerator<RecordBatch> {
  for await (const batch of batches) {
    checkFinite(batch, columns);
    if (batch.numRows > 0) yield batch;
  }
}

export class Staging {
  private readonly tables: TableName[] = [];
  private readonly folders: string[] = [];

  constructor(private readonly context: StagingContext) {}

  async stage(query: Query): Promise<Query> {
    const rows = sparkQuery(byPosition(query, storedType));
    const table = await this.newTable();
    await this.context.runner.run(creating(table, rows));
    return readBack(table, outputsOf(query));
  }

  /**
   * A table of the query's rows as c0, c1, with a number `n` that rises in their order. It is made empty first, so that
   * undefined can mean that the user may create none, and an error that the query failed.
   */
  async numbered(query: Query): Promise<TableName | undefined> {
    const { runner } = this.context;
    const rows = `SELECT monotonically_increasing_id() AS n, * FROM (\n${sparkQuery(byPosition(query, storedType))}\n)`;
    let table: TableName;
    try {
      table = await this.newTable();
      await runner.run(creating(table, `${rows} LIMIT 0`));
    } catch (error) {
      if (isStatementFailure(error)) return undefined;
      throw error;
    }
    await runner.run(`INSERT INTO ${quoteTable(table)}\n${rows}`);
    return table;
  }

  async stageBatches(columns: readonly Field[], batches: AsyncIterable<RecordBatch>): Promise<Query> {
    const unheld = columns.find(({ type }) => !sparkHolds(type));
    if (unheld) throw failure(unheldType(unheld.type));
    const { folder } = this.context;
    // Spark cannot read Parquet's intervals.
    const fitsParquet = !columns.some(({ type }) => containsType(type, ({ kind }) => kind === "INTERVAL"));
    const table =
      folder !== undefined && fitsParquet
        ? await this.throughFiles(folder, columns, checked(batches, columns))
        : await this.throughStatements(columns, checked(batches, columns));
    return table ? readBack(table, columns) : emptyQuery(columns);
  }

  /** What cannot be dropped now is dropped by the next writer. */
  async clear(): Promise<void> {
    await Promise.all([
      ...this.tables.map((table) => this.context.chores.run(drop("table", table)).catch(() => {})),
      ...this.folders.map((folder) => rm(folder, { recursive: true, force: true })),
    ]);
  }

  private async newTable(): Promise<TableName> {
    const table = await this.context.newTable();
    this.tables.push(table);
    return table;
  }

  private async throughStatements(
    columns: readonly Field[],
    batches: AsyncIterable<RecordBatch>,
  ): Promise<TableName | undefined> {
    let table: TableName | undefined;
    let statements = 0;
    for await (const group of inGroups(batches, (batch) => batch.data.byteLength, UPLOAD_BYTES)) {
      const into = table ?? (await this.newTable());
      table = into;
      const statement = (rows: string): string =>
        statements++ === 0 ? creating(into, rows) : `INSERT INTO ${quoteTable(into)}\n${rows}`;
      await this.context.runner.upload({ columns, batches: group, statement });
    }
    return table;
  }

  private async throughFiles(
    parent: string,
    columns: readonly Field[],
    batches: AsyncIterable<RecordBatch>,
  ): Promise<TableName | undefined> {
    const folder = join(parent, `ingot-${randomUUID()}`);
    this.folders.push(folder);
    await mkdir(folder, { recursive: true }).catch((error: Error) => {
      throw badFolder(`Cannot write to the staging folder: ${error.message}.`);
    });
    let files = 0;
    for await (const group of inGroups(batches, (batch) => batch.data.byteLength, FILE_BYTES)) {
      const path = quoteText(join(folder, `${files++}.parquet`));
      await this.context.local.withRows(columns, Readable.from(group), (rows, engine) =>
        engine.script(
          `COPY (${printQuery(byPosition(rows, (type) => heldType(storedType(type))))}) TO ${path} (FORMAT parquet)`,
        ),
      );
    }
    if (files === 0) return undefined;
    const table = tableName("parquet", `file:${escapeGlob(folder)}`);
    await this.context.runner.run(`DESCRIBE QUERY SELECT * FROM ${quoteTable(table)}`).catch((error) => {
      throw errorClassOf(error)
        ? badFolder(`The server cannot read the staging folder ${parent}. ${error.message}`)
        : error;
    });
    return table;
  }
}

const badFolder = (message: string): Error =>
  failure({
    code: "bad-staging",
    message,
    help: "Set the target's staging to a folder that ingot and the server see under the same path, or remove it.",
  });
