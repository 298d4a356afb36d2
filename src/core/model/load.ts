/** Strategies that write what the query gives on this run, so the table depends on the history of runs. */
import type { Grain, Instant } from "../time.js";

export type OnSchemaChange = "ignore" | "fail" | "append-new-columns" | "sync-all-columns";

export interface Merge {
  readonly kind: "merge";
  /** Columns or SQL expressions. */
  readonly keys: readonly string[];
  /** The columns that a matched row takes from the new one: all when absent. */
  readonly update?: readonly string[] | undefined;
  readonly exclude?: readonly string[] | undefined;
  /** Column to SQL over `aliases`; wins over `update`. */
  readonly expressions?: Readonly<Record<string, string>> | undefined;
  /** SQL over `aliases`, added to the match. */
  readonly predicates?: readonly string[] | undefined;
  /** SQL over `aliases`: a matched row is updated, and a new one inserted, only where it holds. */
  readonly updateIf?: string | undefined;
  readonly insertIf?: string | undefined;
  readonly aliases?: { readonly target: string; readonly source: string } | undefined;
  /** Only these columns are written: all when absent. */
  readonly columns?: readonly string[] | undefined;
}

export interface DeleteInsert {
  readonly kind: "delete-insert";
  /** Columns or SQL expressions, which need not be unique. */
  readonly keys: readonly string[];
  /** SQL over the stored row, which is called `alias`: only rows where all hold are deleted. */
  readonly predicates?: readonly string[] | undefined;
  readonly alias?: string | undefined;
}

export interface Scd2 {
  readonly kind: "scd2";
  /** Whose bookkeeping columns the table has. Native models use Bruin's. */
  readonly convention: "bruin" | "dbt";
  readonly keys: readonly string[];
  /** A new version starts when `time` is later, or when a compared column differs (all but the keys when absent). */
  readonly detect: "time" | "columns";
  readonly compared?: readonly string[] | undefined;
  /** The column that dates a version; the time of the run when absent. */
  readonly time?: string | undefined;
  /** What happens to a key that the snapshot lacks. */
  readonly missing: "close" | "keep" | "new-record";
  /** New names for bookkeeping columns, by their usual name. */
  readonly renamed?: Readonly<Record<string, string>> | undefined;
  /** SQL for the end of a current version, in place of the convention's. */
  readonly openEnd?: string | undefined;
}

export interface Microbatch {
  readonly kind: "microbatch";
  readonly column: string;
  readonly grain: Grain;
  readonly begin: Instant;
  readonly lookback: number;
}

export type LoadMethod =
  | { readonly kind: "append" | "truncate-insert" }
  /** The table is made anew on every run, since it rests on more than its SQL and its inputs. */
  | { readonly kind: "replace" }
  | Merge
  | Scd2
  | Microbatch
  | DeleteInsert
  | { readonly kind: "insert-overwrite"; readonly partitionBy: readonly string[] }
  | { readonly kind: "time-interval"; readonly column: string; readonly granularity: "date" | "timestamp" }
  /** An empty table from the declared columns, if there is none. */
  | { readonly kind: "ddl" }
  /** The statements run as they are written. */
  | { readonly kind: "script" };

export interface Load {
  readonly kind: "load";
  readonly method: LoadMethod;
  readonly onSchemaChange: OnSchemaChange;
  /** Overrides `--full-refresh` for this model, either way. */
  readonly fullRefresh?: boolean | undefined;
  /** Its rows come from a program, and not from a query. */
  readonly byProgram?: boolean | undefined;
}

/** It runs code of the user's that may write any table. */
export const writesAnywhere = ({ method, byProgram }: Load): boolean => method.kind === "script" || byProgram === true;
