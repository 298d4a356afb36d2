/** The names by which a query knows one item of its FROM clause. */

import type { Span } from "../diagnostic.js";
import { bindColumns, outputsOf, ref } from "../ir/build.js";
import type { FromItem } from "../ir/nodes.js";
import type { Aliased } from "../syntax/nodes.js";
import type { Field } from "../types.js";
import { followOn, isOpen } from "./broken.js";
import type { TableBinding } from "./catalog.js";
import { mistake, type Rows } from "./scope.js";

export function renamed(fields: readonly Field[], aliases: readonly string[]): Field[] {
  if (aliases.length > 0 && isOpen(fields)) throw followOn();
  return bindColumns(fields.map(({ name, type }, at) => ({ name: aliases[at] ?? name, type })));
}

/** `path` qualifies its columns when it has no alias. */
export function rowsOf(from: FromItem, { alias, columnAliases, span }: Aliased, path = [from.alias]): Rows {
  const { columns } = from;
  const names = renamed(columns, columnAliases);
  if (columnAliases.length > columns.length) {
    const message = `${from.alias} is given ${columnAliases.length} names for its ${columns.length} columns.`;
    throw mistake("column-count", message, "Remove the names that are too many.", span);
  }
  const entries = columns.map((column, at) => ({
    name: (names[at] ?? column).name,
    expr: ref(column, span),
    table: from.alias,
  }));
  return { from, sources: [{ path: alias === undefined ? path : [alias], entries }], visible: entries };
}

export function openTable(binding: TableBinding, alias: string, span: Span): FromItem {
  if (binding.kind === "inline") {
    return { kind: "cte", cte: binding.cte, alias, columns: bindColumns(outputsOf(binding.cte.query)), span };
  }
  const { relation, input, clock, columns } = binding;
  return { kind: "scan", relation, input, clock, alias, columns: bindColumns(columns), span };
}
