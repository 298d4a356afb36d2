import type { Diagnostic, Span } from "../diagnostic.js";
import type { TableName } from "../relation.js";
import type { TableInfo, TextResult } from "../result.js";
import type { Instant, Window } from "../time.js";

/** What a template may ask of the run that renders it. */
export interface RenderContext {
  /** The table exists and this run adds to it. */
  readonly incremental: boolean;
  /** Set by `verify` and `explain`: give the query for all of history, whatever interval the run was given. */
  readonly wholeHistory?: boolean | undefined;
  readonly fullRefresh: boolean;
  readonly startedAt: Instant;
  /** The batch being written, for a microbatch model. */
  readonly batch?: Window | undefined;
  /** Set by a run: whether the bounds of `batch` are times in UTC or in the session's zone. */
  readonly batchClock?: "utc" | "local" | undefined;
  /** Set by `explain`: the model's own interval modifiers move `batch`. */
  readonly modifiesInterval?: boolean | undefined;
  /** Runs a statement of the model dialect on the target. */
  query(sql: string): Promise<TextResult>;
  describe(table: TableName): Promise<TableInfo | undefined>;
  warn(diagnostic: Diagnostic): void;
  /** Shows what a template says. "print" is its output, and the others are levels of a log. */
  show?(message: string, level: "print" | "info" | "debug"): void;
  /** Set while a model does its own work: makes final what its statements have done so far. */
  readonly commit?: (() => Promise<void>) | undefined;
}

/** What a model that does its own work may ask of the run. */
export interface WorkContext extends RenderContext {
  /** Statements are only printed, and no program may be started. */
  readonly isDryRun: boolean;
  readonly signal: AbortSignal | undefined;
  /** Writes the rows of a query to a Parquet file, for a program to read. */
  save(sql: string, path: string): Promise<void>;
  /** A line for the log, or above the statements that a dry run prints. */
  note(message: string): void;
  /**
   * Commits, and unlocks the database's file for another process while `work` runs. Other models wait for the end of
   * "exclusive" work. During "shared" work they go on, and lock the file again if they need it.
   */
  unlocked<T>(how: "exclusive" | "shared", work: () => Promise<T>): Promise<T>;
}

/** "before" and "after" are part of the write's transaction. The other two stand whatever becomes of the rest. */
export type HookMoment = "before-begin" | "before" | "after" | "after-commit";

export interface Rendered {
  /** It names tables directly, with ephemeral models already inlined. */
  readonly sql: Span;
  /** Statements to run before and after the write. They are asked for only then, since rendering them may run queries. */
  readonly hooks?: ((when: HookMoment, context: RenderContext) => Promise<readonly string[]>) | undefined;
  /**
   * Work that `sql` cannot stand for, such as a program or a project's own materialization. A load does it in place of
   * running `sql`. It gives a query of the rows that are left for the load to write, if there are any.
   */
  readonly perform?: ((context: WorkContext) => Promise<Span | undefined>) | undefined;
  /** The target keeps the text of `sql`, as the definition of a function. */
  readonly isDefinition?: boolean | undefined;
  /** What a `time-interval` write replaces: two timestamps, both included. */
  readonly interval?: { readonly low: string; readonly high: string } | undefined;
}

/** SQL that is known only when it is about to run. */
export interface Template {
  readonly kind: "template";
  /** Names of models, seeds and sources. */
  readonly dependsOn: readonly string[];
  render(context: RenderContext): Promise<Rendered>;
}

export type Body = { readonly kind: "sql"; readonly sql: Span } | Template;
