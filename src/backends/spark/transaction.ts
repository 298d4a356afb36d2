/** Spark has no transactions. Each write commits alone, and the records follow in one commit at the end. */
import { failure } from "../../core/diagnostic.js";
import type { TextResult } from "../../core/result.js";
import { types } from "../../core/types.js";
import type { Write } from "../../core/write.js";
import { quoteName } from "../../dialects/spark/quote.js";
import { splitScript } from "../../dialects/spark/split-script.js";
import type { Reader, StateRecord, Transaction } from "../backend.js";
import { ifMissing } from "./catalog.js";
import type { Runner, SessionPool } from "./pool.js";
import { Staging, type StagingContext } from "./staging.js";
import type { StateStore } from "./state.js";
import type { Tables } from "./tables.js";
import type { RawResult, Session } from "./thrift/session.js";

export interface TransactionContext {
  readonly pool: SessionPool;
  readonly signal: AbortSignal;
  readonly schema: string;
  readonly tables: Tables;
  /** Absent when the target is open only for reading. */
  readonly state: StateStore | undefined;
  readonly staging: Omit<StagingContext, "runner">;
  readerOn(runner: Runner): Reader;
}

const readOnly = (): Error =>
  failure({
    code: "read-only",
    message: "This command opened the target for reading, so it cannot change it.",
    help: "Make the change in a model or a hook.",
  });

const asText = ({ names, rows }: RawResult): TextResult => {
  // A statement that is no query answers with one empty column.
  const columns =
    rows.length === 0 && names.join() === "Result" ? [] : names.map((name) => ({ name, type: types.VARCHAR }));
  return { columns, rows: rows.map((row) => row.map((cell) => (cell === null ? null : String(cell)))) };
};

export async function runTransaction<T>(
  context: TransactionContext,
  work: (transaction: Transaction) => Promise<T>,
): Promise<T> {
  const { pool, signal, tables, state } = context;
  const records = new Map<string, StateRecord | undefined>();
  // A script may set options or make temporary views, so from then on the transaction has a session to itself.
  let own: Session | undefined;
  const shared = pool.runner(signal);
  const runner: Runner = {
    run: (sql) => own?.run(sql, signal) ?? shared.run(sql),
    stream: (sql) => own?.stream(sql, signal) ?? shared.stream(sql),
  };
  const staging = new Staging({ ...context.staging, runner });

  async function script(sql: string): Promise<TextResult> {
    if (!state) throw readOnly();
    if (!own) {
      own = await pool.open(signal);
      await runner.run(`USE ${quoteName(context.schema)}`).catch(ifMissing);
    }
    let result: RawResult = { names: [], rows: [] };
    for (const statement of splitScript(sql)) result = await runner.run(statement);
    tables.forgetSchemas();
    return asText(result);
  }

  const transaction: Transaction = {
    ...context.readerOn(runner),
    write: (write: Write) => (state ? tables.write(runner, write) : Promise.reject(readOnly())),
    stage: (query) => staging.stage(query),
    stageBatches: (columns, batches) => staging.stageBatches(columns, batches),
    script,
    async putState(key, record) {
      if (!state) throw readOnly();
      records.set(key, record);
    },
  };

  try {
    const result = await work(transaction);
    await state?.save(records);
    return result;
  } finally {
    await Promise.all([staging.clear(), own && pool.discard(own)]);
  }
}
