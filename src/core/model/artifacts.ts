/** What a command tells a format that keeps files about its runs, for other programs to read. */
import type { TableName } from "../relation.js";
import type { Instant } from "../time.js";

/** What became of a node, a check or test. It has a status once it is finished. */
export interface Ending {
  readonly name: string;
  readonly kind?: "model" | "seed" | "source" | "check" | "test";
  readonly status?: string;
  readonly startedAt?: Instant | undefined;
  readonly seconds?: number;
  /** Why it failed or warned. */
  readonly message?: string | undefined;
  /** How many rows a check found. */
  readonly failures?: number | undefined;
  /** How many rows a model wrote. */
  readonly inserted?: number | undefined;
}

/** How long ago rows last landed in a source. */
export interface SourceAge {
  readonly name: string;
  /** "error": it could not be measured. */
  readonly status: "passed" | "warned" | "failed" | "error";
  /** Undefined for a source without rows. */
  readonly loadedAt?: Instant | undefined;
  readonly measuredAt: Instant;
  readonly seconds: number;
  readonly message?: string | undefined;
}

/** The table of a node, or that in which a check keeps its rows, as the target has it. */
export interface StoredTable {
  readonly kind: "node" | "check";
  readonly name: string;
  readonly table: TableName;
  readonly isView: boolean;
  readonly comment: string | undefined;
  readonly columns: readonly { readonly name: string; readonly type: string; readonly comment: string | undefined }[];
}

/** Each part is there only if the command did such work. */
export interface Report {
  readonly endings?: readonly Ending[] | undefined;
  /** A macro that was run by itself. */
  readonly operation?: { readonly macro: string; readonly failed: boolean } | undefined;
  /** An error of the command that is no node's, such as that of a hook. */
  readonly fault?: string | undefined;
  readonly ages?: readonly SourceAge[] | undefined;
  /** Absolute: where those go, in place of their usual file. */
  readonly agesFile?: string | undefined;
  readonly tables?: readonly StoredTable[] | undefined;
}

export interface Artifacts {
  /** Gives the paths of the documents that it wrote. */
  write(report: Report): readonly string[];
}
