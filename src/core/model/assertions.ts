/** Data checks, which run on built tables, and tests, which run on mocked inputs. */

import type { Span } from "../diagnostic.js";
import type { TableName } from "../relation.js";
import type { Body } from "./body.js";

export type ColumnRule =
  | { readonly kind: "not-null" | "unique" | "positive" | "non-negative" | "negative" }
  | { readonly kind: "min" | "max"; readonly value: string | number }
  /** Compared as text when `asText`, otherwise in the column's type. */
  | { readonly kind: "accepted-values"; readonly values: readonly string[]; readonly asText: boolean }
  | { readonly kind: "pattern"; readonly regex: string }
  /** `to` is an address or a table. */
  | { readonly kind: "relationships"; readonly to: string; readonly field: string };

export type CheckRule =
  /** `column` is a column's name or else a SQL expression; `where` is SQL. */
  | {
      readonly kind: "column";
      readonly node: string;
      readonly column: string;
      readonly rule: ColumnRule;
      readonly where?: string | undefined;
    }
  /** Every row of the query is a failure. */
  | { readonly kind: "no-rows"; readonly body: Body }
  /** The query gives this one value, or this many rows. */
  | { readonly kind: "value" | "row-count"; readonly body: Body; readonly expected: string };

export interface Check {
  readonly name: string;
  readonly span: Span;
  readonly rule: CheckRule;
  readonly severity: "error" | "warn";
  /** Conditions on the number of failing rows, such as `>10`. Both default to `!=0`. */
  readonly errorIf?: string | undefined;
  readonly warnIf?: string | undefined;
  /** What would be a warning is an error. */
  readonly failsOnWarning?: boolean | undefined;
  /** A SQL aggregate over the failing rows that stands for their number, in place of `count(*)`. */
  readonly failureCount?: string | undefined;
  /** Of an enforced contract: no command lets rows that fail it into the table. */
  readonly isConstraint?: boolean | undefined;
  /** Where the offending rows are kept. */
  readonly storedIn?: { readonly table: TableName; readonly isView: boolean } | undefined;
  readonly tags?: readonly string[] | undefined;
}

export type MockValue = string | number | bigint | boolean | null | { readonly sql: string };

/** Rows by column name, or a query that gives them. */
export type MockRows = readonly Readonly<Record<string, MockValue>>[] | { readonly sql: string };

export interface UnitTest {
  readonly name: string;
  readonly span: Span;
  /** A query over models. In native SQL, `model#cte` reads one CTE of a model. */
  readonly body: Body;
  /** The model under test, where the format names one. */
  readonly model?: string | undefined;
  /** By the name of the model, seed or source that they stand for. */
  readonly mocks: readonly { readonly input: string; readonly rows: MockRows; readonly span: Span }[];
  readonly expected: MockRows;
  readonly checkOrder: boolean;
  /** What a column that a mock omits holds: NULL, or random values over this many cases. */
  readonly omitted: "null" | { readonly cases: number };
}
