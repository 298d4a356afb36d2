/** A database in memory, for working on rows that come from elsewhere. */
import type { Query } from "../../core/ir/nodes.js";
import { printQuery } from "../../dialects/duckdb/print.js";
import type { OpenOptions, Transaction } from "../backend.js";
import { openDatabase } from "./database.js";
import { queryReader } from "./reader.js";
import { runScript } from "./script.js";
import { onlySession, SessionPool } from "./session.js";
import { stageBatches } from "./staging.js";

export type ScratchSession = Pick<Transaction, "rows" | "stageBatches" | "script">;

export interface Scratch {
  /** What the work stages goes when it ends. */
  use<T>(work: (session: ScratchSession) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

export async function openScratch(options: OpenOptions): Promise<Scratch> {
  const target = { type: "duckdb", name: "local", schema: "main", database: ":memory:" } as const;
  const database = await openDatabase(target, options);
  const pool = new SessionPool(database.instance, options.signal);
  const print = async (query: Query): Promise<string> => printQuery(query);
  return {
    use: (work) =>
      pool.fresh((session) =>
        work({
          rows: queryReader(onlySession(session), print).rows,
          stageBatches: (columns, batches) => stageBatches(session, columns, batches),
          script: (sql) => runScript(session, sql),
        }),
      ),
    async close() {
      await pool.close();
      await database.release();
    },
  };
}
