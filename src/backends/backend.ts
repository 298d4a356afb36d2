import type { RecordBatch } from "apache-arrow";
import type { Fingerprints } from "../core/fingerprint.js";
import type { Query, Scan } from "../core/ir/nodes.js";
import type { Write } from "../core/plan/write.js";
import type { Relation, TableName, Versions } from "../core/relation.js";
import type { TableInfo, TextResult } from "../core/result.js";
import type { Clock, Instant } from "../core/time.js";
import type { Field } from "../core/types.js";
import type { Remote } from "./remote/remote.js";

/** The code with which a target that is only described refuses a question about its rows. */
export const NO_ROWS = "no-rows";

/** Every failure of a statement is an `IngotError` with one message; a cancelled one has the code "cancelled". */
export interface Reader {
  /** Undefined only when it is certain that nothing is there. A catalog error throws. */
  describe(relation: Relation): Promise<TableInfo | undefined>;
  /** For small results. */
  rows(query: Query): Promise<TextResult>;
  /** Streams. The Arrow types follow from the query's types in the same way on every backend. */
  batches(query: Query): AsyncIterable<RecordBatch>;
  /** In one pass. With `countOnly`, every hash is "0". */
  fingerprint(
    query: Query,
    options?: { readonly clock?: Clock | undefined; readonly countOnly?: boolean },
  ): Promise<Fingerprints>;
}

/** A JSON document of the engine's. */
export interface StateRecord {
  readonly document: string;
  /** The table that it describes, if any. */
  readonly table?: TableName | undefined;
  /** The table's comment is its project's, so no mark goes there. */
  readonly unmarked?: boolean | undefined;
}

export interface StoredRecord extends StateRecord {
  /** The table is as it was when the record was put: not dropped, replaced or, as far as can be told cheaply, written. */
  readonly intact: boolean;
}

/** Its reads see its own writes. */
export interface Transaction extends Reader {
  write(write: Write): Promise<void>;
  /** Runs the query once and keeps its rows until the transaction ends. The result reads them. */
  stage(query: Query): Promise<Query>;
  /** The same for rows from elsewhere, in bounded memory. */
  stageBatches(columns: readonly Field[], batches: AsyncIterable<RecordBatch>): Promise<Query>;
  /**
   * Runs statements of the user's as they are written: hooks and scripts. Gives the last one's rows.
   * `isBareInsert` says that it is one INSERT, with no RETURNING and no semicolon.
   */
  script(sql: string, hints?: { readonly isBareInsert?: boolean }): Promise<TextResult>;
  /** Where scripts can be rolled back: makes those that have run final, and goes on in the same session. */
  readonly commitSoFar?: (() => Promise<void>) | undefined;
  /**
   * Stores or removes a record. Call it after the writes that it describes. One that `isPart` belongs to another of
   * this transaction, and need not be stored before that is.
   */
  putState(key: string, record: StateRecord | undefined, hints?: { readonly isPart?: boolean }): Promise<void>;
}

/** A piece of a relation that can be seen to have changed without fetching it: a file, or some pages of a PostgreSQL table. */
export interface Piece {
  readonly id: string;
  /** Changes whenever its rows do. */
  readonly stamp: string;
}

export interface PieceChoice {
  readonly ids: readonly string[];
  readonly columns: readonly Field[];
  readonly clock?: Clock | undefined;
}

/** A table as a run last saw it. */
export interface Since {
  readonly mark: string;
  readonly rows: number;
}

/** What a table's log says has become of its rows. */
export type Change =
  /** Only these partitions of its clock can differ. */
  | { readonly kind: "partitions"; readonly starts: readonly Instant[] }
  /** To be added to its old fingerprints. */
  | { readonly kind: "difference"; readonly rows: Fingerprints }
  /** Any row can differ. Of "rewritten" it is known that files were removed, and of "redefined" that it is another table. */
  | { readonly kind: "unknown" | "rewritten" | "redefined" };

export interface Changes {
  /** Names the table's rows now. */
  readonly mark: string;
  /** Reads those very rows. */
  readonly relation: Relation;
  readonly change: Change;
}

/** What stands under a name. "other" is, for one, a folder of files that is no table. */
export interface Occupant {
  readonly kind: "table" | "view" | "other";
  /** Present where ingot made this very object. `project` and `home`, its target's schema, are given where it names them. */
  readonly mark: { readonly project: string | undefined; readonly home?: string | undefined } | undefined;
}

export interface Backend extends Reader {
  readonly traits: {
    readonly dialect: "duckdb" | "spark";
    /** It scans `FileSet`s in place. */
    readonly readsFiles: boolean;
    /** A transaction is all or nothing. Otherwise each write commits alone, and state follows. */
    readonly transactional: boolean;
    /** Names the row hash. Fingerprints under different names are not comparable. */
    readonly hashName: string;
    /** Of the server, such as `3.5.10`. An engine that is part of ingot has none. */
    readonly version?: string;
  };
  /** The tables and views of a schema; none if it does not exist. */
  tables(schema: string): Promise<readonly TableName[]>;
  schemas(): Promise<readonly string[]>;
  /** Where a view is not stored as SQL that names them: the tables and views that it reads. None for a table. */
  readonly inputsOfView?: ((view: TableName) => Promise<readonly TableName[]>) | undefined;
  /** Drops it with all that it holds, if it exists. */
  dropSchema(schema: string): Promise<void>;
  /** By `tableKey`. A free name has no entry. */
  occupants(tables: readonly TableName[]): Promise<ReadonlyMap<string, Occupant>>;
  /** Until `work` ends, a Delta table whose pieces were listed is read as it was then, unless the work writes it. */
  withPinnedInputs<T>(work: () => Promise<T>): Promise<T>;
  /** The pieces of files, Delta tables and foreign tables. Undefined for a relation that has no such signal. */
  pieces(relation: Relation): Promise<readonly Piece[] | undefined>;
  /** The fingerprints of the named pieces, in one pass. One without rows may be missing. */
  fingerprintPieces(relation: Relation, choice: PieceChoice): Promise<ReadonlyMap<string, Fingerprints>>;
  /** For a table with a log that the backend can read, and no pieces. It pins the table as listing pieces does. */
  readonly changes?: ((scan: Scan, since: Since | undefined) => Promise<Changes | undefined>) | undefined;
  readonly versions?: Versions | undefined;
  /** The record under each of these keys that has one. */
  readState(keys: readonly string[]): Promise<ReadonlyMap<string, StoredRecord>>;
  /** Several may run at once, on different tables and keys. */
  transaction<T>(work: (transaction: Transaction) => Promise<T>): Promise<T>;
  /** The statements that this write sends, by what `describe` last saw of its table. */
  statements(write: Write): readonly string[];
  /** Where the target is a file that only one process may have open. See `WorkContext`. */
  readonly unlocked?: (<T>(how: "exclusive" | "shared", work: () => Promise<T>) => Promise<T>) | undefined;
  /** Releases the lock too. */
  close(): Promise<void>;
}

export interface OpenOptions {
  /** The project's folder: relative paths in SQL start here. */
  readonly root: string;
  /** "write" takes the target's lock. "read" changes nothing but staged rows, and sees a missing database as empty. */
  readonly access: "read" | "write";
  /** The name that the project declares, for the mark on what it creates. */
  readonly project?: string | undefined;
  /** Who is asking, such as `ingot run`; a waiting process is shown this with the process id and host. */
  readonly holder: string;
  readonly lockTimeoutSeconds: number;
  onWait(holder: string): void;
  /** Reaches S3 and the project's connections. */
  readonly remote: Remote;
  /** Cancels running statements, which roll back. */
  readonly signal?: AbortSignal | undefined;
}
