/** The FROM clause. */
import { present, type Span } from "../diagnostic.js";
import { bindColumns, derived } from "../ir/build.js";
import type { Expr, Opaque } from "../ir/nodes.js";
import type * as syntax from "../syntax/nodes.js";
import { unsupported } from "../syntax/parser.js";
import { CTE_MARK } from "../syntax/sugar.js";
import { findNamed, types } from "../types.js";
import { apply } from "./apply.js";
import type { TableReference } from "./catalog.js";
import { unify } from "./coerce.js";
import { rowWise } from "./grouping.js";
import { joinOf } from "./joins.js";
import { pivotOf, unpivotOf } from "./pivot.js";
import { openTable, renamed, rowsOf } from "./rows.js";
import { inOrder, mistake, type Rows, resolveAll, resolveQuery, type Scope } from "./scope.js";

export function referenceTo(path: readonly string[], span: Span): TableReference {
  const last = path.at(-1) ?? "";
  return path.length > 1 && last.startsWith(CTE_MARK)
    ? { path: path.slice(0, -1), cte: last.slice(1), span }
    : { path, span };
}

/** What qualifies the columns of a table that has no alias. */
export const defaultAlias = ({ path, cte }: TableReference): string => cte ?? path.at(-1) ?? "";

async function table(node: syntax.Table, { ctes, resolver }: Scope): Promise<Rows> {
  const reference = referenceTo(node.path, node.span);
  const alias = node.alias ?? defaultAlias(reference);
  const cte = node.path.length === 1 ? findNamed(ctes, defaultAlias(reference)) : undefined;
  const item = cte
    ? await cte.open(alias, node.span)
    : openTable(await resolver.catalog.table(reference), alias, node.span);
  return rowsOf(item, node, reference.cte ? [alias] : [...node.path]);
}

async function external(node: syntax.External, { resolver }: Scope): Promise<Rows> {
  const { span } = node;
  const sql = await node.spelling();
  const { reason } = unsupported(`the rows of ${node.name}`, span);
  const query: Opaque = { kind: "opaque", parts: [`SELECT * FROM ${sql}`], columns: [], reason, span };
  const columns = await resolver.catalog.probe(query);
  const binding = { kind: "stored", relation: { kind: "external", sql }, input: sql, columns } as const;
  return rowsOf(openTable(binding, node.alias ?? node.name, span), node);
}

async function values(node: syntax.Values, scope: Scope): Promise<Rows> {
  const { span } = node;
  const written = await inOrder(node.rows, (row) => resolveAll(row, scope));
  const [first = []] = written;
  const uneven = written.find((row) => row.length !== first.length);
  if (uneven) {
    throw mistake(
      "column-count",
      "The rows of VALUES differ in length.",
      "Give each row as many values.",
      uneven[0]?.span ?? span,
    );
  }
  const cell = (cells: readonly Expr[], at: number): Expr => present(cells[at], "value");
  const columns = await inOrder(first, (_, at) =>
    unify(
      written.map((row) => rowWise(cell(row, at), "VALUES")),
      "values",
      span,
      scope,
    ),
  );
  const rows = written.map((_, at) => columns.map((column) => cell(column, at)));
  const fields = columns.map((column, at) => ({ name: `col${at}`, type: cell(column, 0).type }));
  const alias = node.alias ?? "valueslist";
  return rowsOf({ kind: "values", rows, alias, columns: renamed(fields, node.columnAliases), span }, node);
}

async function generator(node: syntax.Generator, scope: Scope): Promise<Rows> {
  const { name, span, columnAliases } = node;
  const args = await resolveAll(node.args, scope);
  // As scalars, the other two give a list of the rows that they give here.
  const list = name === "unnest" ? args : [await apply(name, args, span, scope)];
  if (name === "unnest" && args[0]?.type.kind === "STRUCT") throw unsupported("unnest of a struct in FROM", span);
  const { type } = await apply("unnest", list, span, scope);
  const alias = node.alias ?? name;
  const fields = [{ name: alias, type }, ...(node.ordinality ? [{ name: "ordinality", type: types.BIGINT }] : [])];
  const columns = renamed(bindColumns(fields), columnAliases);
  const rows = rowsOf({ kind: "generator", name, args, alias, columns, span }, { ...node, columnAliases: [] });
  const synonyms = rows.visible.slice(0, columnAliases.length > 0 ? 0 : 1).map((entry) => ({ ...entry, name }));
  return { ...rows, sources: rows.sources.map((source) => ({ ...source, synonyms })) };
}

export async function fromOf(node: syntax.From, scope: Scope): Promise<Rows> {
  switch (node.kind) {
    case "table":
      return table(node, scope);
    case "external":
      return external(node, scope);
    case "values":
      return values(node, scope);
    case "generator":
      return generator(node, scope);
    case "join":
      return joinOf(node, scope);
    case "derived":
    case "pivot":
    case "unpivot": {
      const query = await (node.kind === "derived"
        ? resolveQuery(node.query, scope)
        : node.kind === "pivot"
          ? pivotOf(node, scope)
          : unpivotOf(node, scope));
      const item = derived(query, node.alias ?? "unnamed_subquery");
      return rowsOf({ ...item, columns: renamed(item.columns, node.columnAliases), span: node.span }, node);
    }
  }
}
