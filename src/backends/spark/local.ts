import type { RecordBatch } from "apache-arrow";
import type { Query } from "../../core/ir/nodes.js";
import type { Field } from "../../core/types.js";
import type { Backend, OpenOptions, Transaction } from "../backend.js";

/** An in-memory DuckDB, opened on first use. It gives values their text and writes Parquet. */
export class LocalEngine {
  private backend: Promise<Backend> | undefined;

  constructor(private readonly options: OpenOptions) {}

  async withRows<T>(
    columns: readonly Field[],
    batches: AsyncIterable<RecordBatch>,
    work: (rows: Query, transaction: Transaction) => Promise<T>,
  ): Promise<T> {
    const target = { type: "duckdb", name: "local", schema: "main", database: ":memory:" } as const;
    this.backend ??= import("../duckdb/backend.js").then(({ openDuckDb }) =>
      openDuckDb(target, { ...this.options, access: "read" }),
    );
    return (await this.backend).transaction(async (transaction) =>
      work(await transaction.stageBatches(columns, batches), transaction),
    );
  }

  async close(): Promise<void> {
    await (await this.backend)?.close();
  }
}
