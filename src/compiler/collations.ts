/** Which columns of a query have a collation. DuckDB passes one on by rules of its own, so its binder is asked. */

import { failure, type Span } from "../core/diagnostic.js";
import { emptyQuery, scan, selectAll } from "../core/ir/build.js";
import { standIn } from "../core/ir/clock.js";
import type { Query } from "../core/ir/nodes.js";
import { mapScans, nodesOf } from "../core/ir/walk.js";
import { abilitiesOf } from "../core/model/abilities.js";
import type { Target } from "../core/model/target.js";
import { collationsOf, type Field, isCollated, sameName, types } from "../core/types.js";
import { withCollations } from "../dialects/duckdb/collations.js";
import { printQuery } from "../dialects/duckdb/print.js";
import type { CompileContext, Inspector } from "./context.js";

export const boundCollations = (reader: Inspector, sql: string, columns: readonly Field[]): Promise<readonly Field[]> =>
  withCollations(sql, columns, async (question) => {
    const answer = scan({ kind: "external", sql: `(${question})` }, [{ name: "plan", type: types.VARCHAR }]);
    return (await reader.rows(selectAll(answer))).rows[0]?.[0];
  });

export function readsCollated(query: Query): boolean {
  const { froms, queries } = nodesOf(query);
  return [...froms, ...queries].some((node) => "columns" in node && node.columns.some(({ type }) => isCollated(type)));
}

export const collatesByDefault = (target: Target): boolean =>
  Object.keys(("settings" in target && target.settings) || {}).some((name) => sameName(name, "default_collation"));

/** `columns` are the query's own. The tables that it reads need not exist yet. */
export async function collatedColumns(
  ws: CompileContext,
  query: Query,
  columns: readonly Field[],
): Promise<readonly Field[]> {
  if (query.kind === "opaque" || !readsCollated(query)) return columns;
  const bindable = mapScans(query, (each) => standIn(each, emptyQuery(each.columns)));
  const reader = await (abilitiesOf(ws.project.target).isDatabase ? ws.backend() : ws.local());
  return boundCollations(reader, printQuery(bindable), columns);
}

/** Only a DuckDB database can store a collation. Without it, readers would group and compare the column in another way. */
export function refuseLostCollation(target: Target, name: string, columns: readonly Field[], span?: Span): void {
  const column = abilitiesOf(target).isDatabase ? undefined : columns.find(({ type }) => isCollated(type));
  if (!column) return;
  throw failure({
    code: "collation",
    span,
    message: `Column ${column.name} of ${name} has the collation ${collationsOf(column.type).find(Boolean)}, which a table of target ${target.name} cannot keep.`,
    help: `Store the text in one form with lower() or strip_accents(), or drop the collation on purpose with \`decode(encode(${column.name}))\`.`,
  });
}
