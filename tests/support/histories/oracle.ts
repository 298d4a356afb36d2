/** Plain DuckDB, with its own copy of the sources. It knows nothing of ingot. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { type DuckDBConnection, DuckDBInstance } from "@duckdb/node-api";
import type { Model } from "./history.js";

let shared: Promise<DuckDBInstance> | undefined;

/** An instance costs more than a history's queries, so all share one. */
export async function connect(): Promise<DuckDBConnection> {
  shared ??= DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false", threads: "1" });
  const connection = await (await shared).connect();
  await connection.run("SET TimeZone = 'UTC'");
  return connection;
}

/** Each row of a table as one text, with the names of its columns. */
export const wholeRows = (name: string): string => `SELECT '${name} ' || CAST(r AS VARCHAR) FROM ${name} AS r`;

const FILES = 3;

export class Oracle {
  private readonly written = new Map<string, unknown>();

  private constructor(private readonly connection: DuckDBConnection) {}

  static async open(): Promise<Oracle> {
    const oracle = new Oracle(await connect());
    await oracle.rows("ATTACH ':memory:' AS oracle; USE oracle; CREATE SCHEMA seeds");
    return oracle;
  }

  async close(): Promise<void> {
    await this.rows("USE memory; DETACH oracle");
    this.connection.closeSync();
  }

  async rows(sql: string): Promise<unknown[][]> {
    return (await this.connection.runAndReadAll(sql)).getRowsJson();
  }

  /** Makes a table of each model. */
  async rebuild(models: Iterable<Model>): Promise<void> {
    for (const model of models) {
      if (model.until) await this.settle(model);
      else await this.rows(`CREATE OR REPLACE TABLE ${model.name} AS ${model.sql}`);
    }
  }

  /** A model that reads only its earlier rows has one fixed point, and each round gets one more partition right. */
  private async settle({ name, sql, until }: Model): Promise<void> {
    await this.rows(`CREATE OR REPLACE TABLE ${name} (t TIMESTAMP, k INTEGER, v BIGINT)`);
    const round = `CREATE OR REPLACE TABLE ${name} AS FROM (${sql}) WHERE ${until}; ${wholeRows(name)} ORDER BY 1`;
    for (let [before, now] = [undefined, ""]; before !== now; ) [before, now] = [now, String(await this.rows(round))];
  }

  /** Writes a source as a few Parquet files, and leaves alone those whose rows are the same. */
  async export(name: string, folder: string): Promise<void> {
    mkdirSync(folder, { recursive: true });
    for (let part = 0; part < FILES; part++) {
      const [file, query] = [join(folder, `${part}.parquet`), `FROM ${name} WHERE id % ${FILES} = ${part} ORDER BY id`];
      const rows = JSON.stringify(await this.rows(query));
      if (this.written.get(file) !== rows) await this.rows(`COPY (${query}) TO '${file}'`);
      this.written.set(file, rows);
    }
  }
}
