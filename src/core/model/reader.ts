import type { SourceFile, Span } from "../diagnostic.js";
import type { Secrets } from "../secrets/secrets.js";
import type { Definitions } from "../syntax/expand.js";
import type { Instant, Window } from "../time.js";
import type { Tokenize } from "../token.js";
import type { SqlContent } from "./declaration.js";
import type { Invocation } from "./tool.js";

/** Where files are read from. */
export interface Folder {
  /** Absolute. */
  readonly root: string;
  /** By the path that is shown: what an editor holds, which counts in place of the disk's text or as a new file. */
  readonly unsaved?: ReadonlyMap<string, string> | undefined;
  /** Told of each text file that is read. */
  readonly onRead?: ((file: SourceFile) => void) | undefined;
}

export interface ReadOptions extends Folder {
  readonly target?: string | undefined;
  /** Replaces the database file of a DuckDB target. */
  readonly database?: string | undefined;
  /** Set where the target is never opened. A schema or a catalog that the environment would give is this one. */
  readonly described?: { readonly schema: string; readonly catalog?: string | undefined } | undefined;
  /** Each `--var` or `--vars` as it was typed; the format says what it means. */
  readonly vars: readonly string[];
  readonly env: Readonly<Record<string, string | undefined>>;
  /** Told of each variable that is read. */
  readonly secrets?: Secrets | undefined;
  readonly startedAt: Instant;
  readonly fullRefresh: boolean;
  /** The window of the command, which a Bruin project takes for its interval. */
  readonly window?: Window | undefined;
  /** Bruin's `--start-date`, `--end-date` and `--apply-interval-modifiers`; Profiles' `--begin_time` and `--end_time`. */
  readonly interval?: { readonly start?: string | undefined; readonly end?: string | undefined } | undefined;
  readonly applyIntervalModifiers?: boolean | undefined;
  /** Bruin's `--variant` and `--sensor-mode`. */
  readonly variant?: string | undefined;
  readonly sensorMode?: "once" | "wait" | "skip" | undefined;
  /** dbt's `--profiles-dir`. */
  readonly profilesDir?: string | undefined;
  readonly invocation?: Invocation | undefined;
  classify(sql: Span): Promise<SqlContent>;
  /** Throws unless it is one query. */
  parse(sql: Span, definitions: Definitions): Promise<unknown>;
  readonly tokenize: Tokenize;
  isAggregate(name: string, arity: number): Promise<boolean>;
}
