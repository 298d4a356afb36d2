/** Makes a backend's statements read a list of files in place of a glob, and fail if one of those changes meanwhile. */

import type { Query, Scan } from "../../core/ir/nodes.js";
import { mapScans, scansOf } from "../../core/ir/walk.js";
import type { Write } from "../../core/plan/write.js";
import { mapQueries } from "../../core/plan/write.js";
import type { Backend, Piece, Reader, Transaction } from "../backend.js";
import { allFiles, changedFile, isGlob, isLocalGlob, isUnchanged } from "./listing.js";

export interface FileRead {
  /** What the statement reads in place of the scan. */
  readonly scan: Scan;
  /** Throws if the files are no longer as they were listed. */
  check(): void;
}

/** Undefined for a scan that is left as it is. */
export type ReadOf = (scan: Scan) => FileRead | undefined;

export function readOfFiles(scan: Scan, files: readonly Piece[]): FileRead {
  const { relation } = scan;
  return {
    scan: isGlob(relation) ? { ...scan, relation: { ...relation, listed: files.map(({ id }) => id) } } : scan,
    check() {
      const changed = files.find((file) => !isUnchanged(file));
      if (changed) throw changedFile(changed.id);
    },
  };
}

/** Each statement reads the local files that are there when it starts. */
export const listAnew: ReadOf = (scan) =>
  isLocalGlob(scan.relation) && !scan.relation.listed ? readOfFiles(scan, allFiles(scan.relation.path)) : undefined;

class Statement {
  private readonly reads = new Map<Scan, FileRead>();

  constructor(private readonly readOf: ReadOf) {}

  query(query: Query): Query {
    for (const scan of scansOf(query)) {
      const read = this.reads.get(scan) ?? this.readOf(scan);
      if (read) this.reads.set(scan, read);
    }
    return this.reads.size === 0 ? query : mapScans(query, (scan) => this.reads.get(scan)?.scan ?? scan);
  }

  /** A view keeps its glob, so that it sees the files that arrive later. */
  write(write: Write): Write {
    return write.kind === "view" ? write : mapQueries(write, (query) => this.query(query));
  }

  check(): void {
    for (const read of this.reads.values()) read.check();
  }
}

export function withListedReads(backend: Backend, readOf: ReadOf): Backend {
  /** A changed file is also the better explanation of a statement that failed. */
  async function checked<T>(run: (statement: Statement) => Promise<T>): Promise<T> {
    const statement = new Statement(readOf);
    return run(statement).finally(() => statement.check());
  }

  const readerOn = (reader: Reader): Omit<Reader, "describe"> => ({
    rows: (query) => checked((statement) => reader.rows(statement.query(query))),
    fingerprint: (query, options) => checked((statement) => reader.fingerprint(statement.query(query), options)),
    async *batches(query) {
      const statement = new Statement(readOf);
      yield* reader.batches(statement.query(query));
      statement.check();
    },
  });

  const within = (transaction: Transaction): Transaction => ({
    ...transaction,
    ...readerOn(transaction),
    stage: (query) => checked((statement) => transaction.stage(statement.query(query))),
    write: (write) => checked((statement) => transaction.write(statement.write(write))),
  });

  return {
    ...backend,
    ...readerOn(backend),
    transaction: (work) => backend.transaction((transaction) => work(within(transaction))),
  };
}
