import type { RecordBatch } from "apache-arrow";
import type { Query } from "../../core/ir/nodes.js";
import type { Field } from "../../core/types.js";
import type { OpenOptions } from "../backend.js";
import type { Scratch, ScratchSession } from "../embedded/scratch.js";

/** An in-memory DuckDB, opened on first use. It gives values their text and writes Parquet. */
export class LocalEngine {
  private scratch: Promise<Scratch> | undefined;

  constructor(private readonly options: OpenOptions) {}

  async withRows<T>(
    columns: readonly Field[],
    batches: AsyncIterable<RecordBatch>,
    work: (rows: Query, session: ScratchSession) => Promise<T>,
  ): Promise<T> {
    this.scratch ??= import("../embedded/scratch.js").then(({ openScratch }) => openScratch(this.options));
    return (await this.scratch).use(async (session) => work(await session.stageBatches(columns, batches), session));
  }

  async close(): Promise<void> {
    const { scratch } = this;
    this.scratch = undefined;
    await (await scratch)?.close();
  }
}
