/** Queries that ingot writes as text, for work that only ever runs in DuckDB. */
import { type Diagnostic, nowhere } from "../core/diagnostic.js";
import type { Query } from "../core/ir/nodes.js";
import { type Field, types } from "../core/types.js";

const reason: Diagnostic = {
  code: "not-portable",
  message: "This query is written for DuckDB.",
  help: "Run it there.",
};

/** Columns c0, c1 and so on. */
export const textColumns = (count: number): Field[] =>
  Array.from({ length: count }, (_, index) => ({ name: `c${index}`, type: types.VARCHAR }));

/** A template tag for a query that gives `columns`. Strings are spliced in as SQL, and queries as subqueries. */
export const duckdbQuery =
  (columns: readonly Field[]) =>
  (strings: TemplateStringsArray, ...values: readonly (string | Query)[]): Query => ({
    kind: "opaque",
    parts: strings.flatMap((string, index) => [string, values[index] ?? ""]),
    columns,
    reason,
    span: nowhere,
  });
