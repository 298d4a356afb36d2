/** A target on which the real builders can write, and that is left as it was. */

import type { Backend, Reader, StoredRecord, Transaction } from "../../../backends/backend.js";
import { failure } from "../../../core/diagnostic.js";
import { scan, selectAll } from "../../../core/ir/build.js";
import type { Query } from "../../../core/ir/nodes.js";
import { mapScans } from "../../../core/ir/walk.js";
import type { Write } from "../../../core/plan/write.js";
import { mapQueries } from "../../../core/plan/write.js";
import { companionTable, type Relation, type TableName, tableKey } from "../../../core/relation.js";

/** Records are kept in memory, over the target's own. */
export function withRecords(backend: Backend, reader: Reader, within: Backend["transaction"]): Backend {
  const records = new Map<string, StoredRecord | undefined>();
  const putState: Transaction["putState"] = async (key, record) =>
    void records.set(key, record && { ...record, intact: true });
  return {
    ...backend,
    ...reader,
    transaction: (work) => within((transaction) => work({ ...transaction, putState })),
    async readState(keys) {
      const stored = await backend.readState(keys.filter((key) => !records.has(key)));
      return new Map([...stored, ...[...records].flatMap(([key, record]) => (record ? [[key, record] as const] : []))]);
    },
  };
}

/** A connection runs one statement at a time. */
function oneAtATime(transaction: Transaction): Reader {
  let last: Promise<unknown> = Promise.resolve();
  const inTurn = <T>(work: () => Promise<T>): Promise<T> => {
    const result = last.then(work);
    last = result.catch(() => {});
    return result;
  };
  return {
    describe: (relation) => inTurn(() => transaction.describe(relation)),
    rows: (query) => inTurn(() => transaction.rows(query)),
    fingerprint: (query, options) => inTurn(() => transaction.fingerprint(query, options)),
    batches: (query) => transaction.batches(query),
  };
}

class RolledBack<T> extends Error {
  constructor(readonly result: T) {
    super("The sandbox was rolled back.");
  }
}

/** On DuckDB: everything happens in one transaction, which never commits. */
export async function rolledBack<T>(backend: Backend, work: (sandbox: Backend) => Promise<T>): Promise<T> {
  return backend
    .transaction(async (transaction): Promise<T> => {
      const within: Backend["transaction"] = (inner) => inner({ ...transaction, commitSoFar: undefined });
      throw new RolledBack(await work(withRecords(backend, oneAtATime(transaction), within)));
    })
    .catch((error: unknown) => {
      if (error instanceof RolledBack) return error.result;
      throw error;
    });
}

/** Elsewhere: a table is copied when it is first written, and the copies are dropped afterwards. */
export async function onCopies<T>(backend: Backend, work: (sandbox: Backend) => Promise<T>): Promise<T> {
  const copies = new Map<string, TableName>();
  const moved = <R extends Relation>(relation: R): R | TableName =>
    relation.kind === "table" ? (copies.get(tableKey(relation)) ?? relation) : relation;
  const redirected = (query: Query): Query => mapScans(query, (each) => ({ ...each, relation: moved(each.relation) }));
  const readerOn = (reader: Reader): Reader => ({
    describe: (relation) => reader.describe(moved(relation)),
    rows: (query) => reader.rows(redirected(query)),
    batches: (query) => reader.batches(redirected(query)),
    fingerprint: (query, options) => reader.fingerprint(redirected(query), options),
  });

  async function write(transaction: Transaction, asked: Write): Promise<void> {
    if (!copies.has(tableKey(asked.table))) {
      const [copy, stored] = [companionTable(asked.table, "replay"), await transaction.describe(asked.table)];
      copies.set(tableKey(asked.table), copy);
      if (stored)
        await transaction.write({
          kind: "replace-table",
          table: copy,
          query: selectAll(scan(asked.table, stored.columns)),
        });
    }
    await transaction.write({
      ...mapQueries(asked, redirected),
      table: moved(asked.table),
      ...("from" in asked && { from: moved(asked.from) }),
    });
  }

  const within: Backend["transaction"] = (inner) =>
    backend.transaction((transaction) =>
      inner({
        ...transaction,
        ...readerOn(transaction),
        write: (asked) => write(transaction, asked),
        stage: (query) => transaction.stage(redirected(query)),
        async script() {
          throw failure({
            code: "no-replay",
            message: "A hook or a script cannot be replayed on this target without changing it.",
            help: "Use --repeat on a DuckDB target, or leave this model out with --exclude.",
          });
        },
      }),
    );
  try {
    return await work(withRecords(backend, readerOn(backend), within));
  } finally {
    for (const table of copies.values())
      await backend.transaction((transaction) => transaction.write({ kind: "drop", table }));
  }
}
