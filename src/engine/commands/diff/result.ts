/** What `diff` finds, against a target or against its description. */

import type { Diagnostic } from "../../../core/diagnostic.js";
import type { TableName } from "../../../core/relation.js";
import type { SqlType } from "../../../core/types.js";
import type { NodeResult } from "../run/report.js";

/** An added column has no `from`, and a removed one no `to`. */
export interface ColumnDiff {
  readonly name: string;
  readonly from?: SqlType | undefined;
  readonly to?: SqlType | undefined;
}

/** What a run refuses to do unless it is given `flag`. */
export interface Need {
  readonly flag: string;
  readonly why: string;
  /** The other ways on. */
  readonly help?: string | undefined;
}

/** What may differ in the columns that a table has both before and after. */
export type Effect =
  /** It keeps its rows. */
  | { readonly kind: "columns"; readonly names: readonly string[] }
  /** It may have other rows, and so any other value. */
  | { readonly kind: "rows" }
  /** Nothing says what SQL it was built from, or what its new hooks do. */
  | { readonly kind: "unknown" };

/** A table or view goes to a new name. */
export interface Moved {
  /** The address that its model had. */
  readonly name: string;
  readonly kind: "table" | "view";
  readonly from: TableName;
  readonly to: TableName;
}

export interface ModelDiff {
  readonly name: string;
  readonly kind: "model" | "seed";
  /** "renamed" is a model that only moves. "unknown" does not compile, or rests on what does not or is not described. */
  readonly status: "new" | "changed" | "renamed" | "unchanged" | "unknown";
  readonly moved?: Moved | undefined;
  readonly columns: readonly ColumnDiff[];
  /** How the stored table gets its new columns. Absent when it has them. */
  readonly migration?:
    | {
        readonly statements: readonly string[];
        /** Why it is rebuilt and not altered. */
        readonly obstacles: readonly string[];
      }
    | undefined;
  readonly needs: readonly Need[];
  /** It rests on a source that the description has in another place, or by another clock. */
  readonly restsOnUndescribed?: boolean | undefined;
  /** What a hook does is not known until it runs. */
  readonly hasOtherHooks?: boolean | undefined;
  /** How history may be at stake, by rows that a description does not have or by what a hook does. */
  readonly risk?: string | undefined;
  /** Of a native model that changed or rests on one that did. */
  readonly effect?: Effect | undefined;
  /** The most that a run would do, for a model that changed or rests on one that did. */
  readonly work?: NodeResult | undefined;
}

/** A table that ingot built for a model which is gone. No run drops it. */
export interface Removed {
  readonly table: TableName;
  readonly statements: readonly string[];
  /** Words for the rows that no rebuild gives back, if it has any. */
  readonly history: string | undefined;
}

export interface DiffResult {
  /** With the seeds that are new or changed. */
  readonly models: readonly ModelDiff[];
  readonly removed: readonly Removed[];
  readonly diagnostics: readonly Diagnostic[];
}

export const isEdited = ({ status }: ModelDiff): boolean => status !== "unchanged" && status !== "unknown";
