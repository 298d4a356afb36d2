/** A history as plain data: a project, and what happens to it. Its SQL is plain, so DuckDB can run it unaided. */

export interface Source {
  readonly name: string;
  /** As in CREATE TABLE. One in files needs a number `id`, which picks a row's file. */
  readonly columns: string;
  /** Its YAML, but for where it is. */
  readonly settings: string;
  /** It is Parquet files, and not a table of the target. */
  readonly inFiles?: boolean;
}

export interface Model {
  readonly name: string;
  readonly frontmatter: string;
  readonly sql: string;
  /** What it leaves in the target. */
  readonly stored: "table" | "view" | undefined;
  /** For one that reads itself: a condition that holds up to its last partition. */
  readonly until?: string;
}

/** With `dies`, that statement and all later ones fail, so nothing more is committed and no clean-up runs. */
export interface Fault {
  readonly at: number;
  readonly counting: "statements" | "commits";
  readonly dies: boolean;
}

export type Step =
  | { readonly kind: "change"; readonly sql: string }
  /** The rows of `seeds.rates`, each a `k` and a `v`. */
  | { readonly kind: "seed"; readonly rows: readonly (readonly [number | null, number])[] }
  | { readonly kind: "edit"; readonly model: Model }
  /** Another program's statement on a model's table, which may not be there. */
  | { readonly kind: "tamper"; readonly sql: string }
  | { readonly kind: "forget-caches" }
  | { readonly kind: "command"; readonly args: readonly string[]; readonly fault?: Fault }
  /** A run with no window or selection, after which every table must equal its rebuild. */
  | { readonly kind: "run"; readonly flags: readonly string[] }
  /** The same, and the SQL that a dry run printed before it must do as much on a copy. */
  | { readonly kind: "printed-run"; readonly flags?: readonly string[] }
  /** A build with a check that no row of this table meets the condition. */
  | { readonly kind: "checked-build"; readonly model: string; readonly offending: string }
  /** After a run: another finds nothing to do. */
  | { readonly kind: "rerun"; readonly flags?: readonly string[] }
  /** After a run: `verify` finds nothing wrong. */
  | { readonly kind: "verify" };

export interface History {
  /** It is written as a dbt project, whose models are then all tables and views. */
  readonly asDbt?: boolean;
  readonly sources: readonly Source[];
  /** In dependency order, which edits keep. */
  readonly models: readonly Model[];
  readonly steps: readonly Step[];
}
