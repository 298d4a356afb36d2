import type { Field } from "./types.js";

/** Each value is the model dialect's cast to VARCHAR, so it is the same text on every backend. */
export type TextRow = readonly (string | null)[];

export interface TextResult {
  readonly columns: readonly Field[];
  readonly rows: readonly TextRow[];
}

export interface TableInfo {
  readonly kind: "table" | "view";
  /** Of a view on Spark: its query, in that dialect. */
  readonly definition?: string | undefined;
  readonly columns: readonly Field[];
}
