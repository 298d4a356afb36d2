/** Where the steps of a Plan take effect. */

import PQueue from "p-queue";
import type { Backend, Reader, StateRecord, Transaction } from "../../backends/backend.js";
import { outputsOf } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import { hasTemplates } from "../../core/model/strategy.js";
import { isCompanion } from "../../core/relation.js";
import type { Workspace } from "../workspace.js";

/** The statements of one transaction. */
export interface Printed {
  readonly statements: readonly string[];
  /** What is checked on the way, and where a run may do less. */
  readonly comments: readonly string[];
}

export interface Transcript {
  comment(text: string): void;
  /** Undefined where the answer depends on rows that are not computed. */
  ask<T>(query: Query, question: (query: Query) => Promise<T>): Promise<T | undefined>;
  /** Takes what was noted since the last commit. */
  take(): Printed;
  /** A question stayed open, so the statements may not be all that a run sends. */
  readonly isPartial: boolean;
}

/** A transaction that begins when something needs it, and again after each commit. */
export interface Connection
  extends Pick<Transaction, "describe" | "rows" | "fingerprint" | "write" | "putState" | "script"> {
  stage(query: Query, name: string): Promise<Query>;
  /** The same for a query that runs on this machine. */
  upload(query: Query, name: string): Promise<Query>;
  /** The query as the target must be given it, to see what this connection has written. */
  over(query: Query): Promise<Query>;
  commitSoFar(): Promise<void>;
  commit(): Promise<void>;
  /** Ends the transaction even where commits are held back, for work that needs the target to be free. */
  readonly commitNow?: () => Promise<void>;
  rollBack(): Promise<void>;
  /** Where scripts are watched: the same connection, for a statement of ingot's own. */
  readonly unwatched?: Connection;
  /** For other work, which sees what this one does. */
  another(): Connection;
  /** Present in a dry run, which notes what it is to do and does none of it. */
  readonly transcript?: Transcript;
}

interface Begun {
  readonly transaction: Transaction;
  end(how: "commit" | "roll back"): Promise<void>;
}

/** A backend lends a transaction to a function. This keeps that function waiting until the transaction is to end. */
function begin(backend: Pick<Backend, "transaction">): Promise<Begun> {
  return new Promise((begun, fail) => {
    const done: Promise<void> = backend.transaction(
      (transaction) =>
        new Promise<void>((commit, rollBack) =>
          begun({
            transaction,
            end(how) {
              if (how === "commit") commit();
              else rollBack(new Error("Rolled back."));
              return how === "commit" ? done : done.catch(() => {});
            },
          }),
        ),
    );
    done.catch(fail);
  });
}

export function connect(ws: Workspace, backend: Reader & Pick<Backend, "transaction">): Connection {
  let begun: Begun | undefined;
  // A connection runs one statement at a time.
  const queue = new PQueue({ concurrency: 1 });
  const reading = <T>(work: (reader: Reader) => Promise<T>): Promise<T> =>
    queue.add(() => work(begun?.transaction ?? backend));
  const writing = <T>(work: (transaction: Transaction) => Promise<T>): Promise<T> =>
    queue.add(async () => {
      begun ??= await begin(backend);
      return work(begun.transaction);
    });
  const withMarking = (record: StateRecord): StateRecord =>
    record.table && hasTemplates(ws.project) && !isCompanion(record.table) ? { ...record, unmarked: true } : record;
  const end: Begun["end"] = (how) =>
    queue.add(async () => {
      const ending = begun;
      begun = undefined;
      await ending?.end(how);
    });
  return {
    describe: (relation) => reading((reader) => reader.describe(relation)),
    rows: (query) => reading((reader) => reader.rows(query)),
    fingerprint: (query, options) => reading((reader) => reader.fingerprint(query, options)),
    stage: (query) => writing((transaction) => transaction.stage(query)),
    upload: (query) =>
      writing(async (transaction) => transaction.stageBatches(outputsOf(query), (await ws.local()).batches(query))),
    write: (write) => writing((transaction) => transaction.write(write)),
    script: (sql, hints) => writing((transaction) => transaction.script(sql, hints)),
    putState: (key, record, hints) =>
      writing((transaction) => transaction.putState(key, record && withMarking(record), hints)),
    over: async (query) => query,
    commitSoFar: () => writing(async (transaction) => transaction.commitSoFar?.()),
    commit: () => end("commit"),
    commitNow: () => end("commit"),
    rollBack: () => end("roll back"),
    another: () => connect(ws, backend),
  };
}
