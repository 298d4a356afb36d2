/** DuckDB's queries and FROM clauses as ours. */
import type { JoinType } from "../../../core/ir/nodes.js";
import { quoteText } from "../../../core/quote.js";
import type { Aliased, Cte, Expr, From, Join, PivotEntry, Query, Select } from "../../../core/syntax/nodes.js";
import { unsupported } from "../../../core/syntax/parser.js";
import { type Adapter, enter } from "./adapter.js";
import { adaptAll, adaptExpr, adaptItem, adaptOptional, adaptOrderings } from "./expressions.js";
import { namesFile } from "./tables.js";
import {
  expressionsIn,
  type RawCte,
  type RawFrom,
  type RawJoin,
  type RawPivot,
  type RawPivotEntry,
  type RawQuery,
  type RawSelect,
  type RawTableFunction,
} from "./tree.js";

const joinTypes: Readonly<Record<string, JoinType>> = {
  INNER: "inner",
  LEFT: "left",
  RIGHT: "right",
  FULL: "full",
  OUTER: "full",
  SEMI: "semi",
  ANTI: "anti",
};

function join(node: RawJoin, at: Adapter): Join {
  const type = joinTypes[node.join_type];
  if (!type || !["REGULAR", "CROSS", "NATURAL", "ASOF"].includes(node.ref_type)) {
    throw unsupported(`a ${type ? node.ref_type : node.join_type} join`, at.span);
  }
  // A chain of joins is a list, however deep its tree.
  const beside = { ...at, depth: at.depth - 1 };
  return {
    kind: "join",
    type,
    asof: node.ref_type === "ASOF",
    left: adaptFrom(node.left, beside),
    right: adaptFrom(node.right, at),
    on: adaptOptional(node.condition, at),
    using: node.ref_type === "NATURAL" ? "natural" : node.using_columns,
    span: at.span,
  };
}

function tableFunction(node: RawTableFunction, aliased: Aliased, at: Adapter): From {
  const name = node.function.function_name.toLowerCase();
  const args = node.function.arguments;
  if ((name === "unnest" || name === "range" || name === "generate_series") && args.every((arg) => !arg.name)) {
    const ordinality = node.with_ordinality === "WITH_ORDINALITY";
    return { kind: "generator", name, args: args.map((arg) => adaptExpr(arg.expression, at)), ordinality, ...aliased };
  }
  // An option may be written `header = true`.
  const values = args.map(({ expression }) => (expression.class === "COMPARISON" ? expression.right : expression));
  if (values.flatMap(expressionsIn).some((each) => each.class === "COLUMN_REF" || each.class === "SUBQUERY")) {
    throw unsupported(`${name} in FROM with an argument that is not constant`, at.span);
  }
  return {
    kind: "external",
    name,
    spelling: () => at.spellTable({ ...node, alias: "", column_name_alias: [] }),
    ...aliased,
  };
}

function pivotEntry({ star_expr: node, values, alias }: RawPivotEntry, at: Adapter): PivotEntry {
  const written: Expr[] = node
    ? adaptAll(
        node.class === "FUNCTION" && node.function_name === "row"
          ? node.arguments.map((arg) => arg.expression)
          : [node],
        at,
      )
    : values.map(({ value }) => ({ kind: "name", path: [String(value)], span: at.span }));
  return { values: written, alias: alias || undefined };
}

function pivot(node: RawPivot, aliased: Aliased, at: Adapter): From {
  const source = adaptFrom(node.source, at);
  const axes = node.pivots.map(({ pivot_expressions, entries }) => ({
    keys: adaptAll(pivot_expressions, at),
    entries: entries.map((entry) => pivotEntry(entry, at)),
  }));
  const [nameColumn] = node.pivots[0]?.unpivot_names ?? [];
  if (nameColumn !== undefined) {
    const entries = axes.flatMap((axis) => axis.entries);
    const includeNulls = node.include_nulls;
    return { kind: "unpivot", source, nameColumn, valueColumns: node.unpivot_names, entries, includeNulls, ...aliased };
  }
  if (axes.some(({ entries }) => entries.length === 0)) throw unsupported("a PIVOT without a list of values", at.span);
  const aggregates = node.aggregates.map((each) => adaptItem(each, at));
  return { kind: "pivot", source, aggregates, axes, groups: node.groups, ...aliased };
}

function adaptFrom(node: RawFrom, parent: Adapter): From {
  const at = enter(node, parent);
  const aliased = { alias: node.alias || undefined, columnAliases: node.column_name_alias ?? [], span: at.span };
  if (node.sample) throw unsupported("a sample", at.span);
  switch (node.type) {
    case "BASE_TABLE": {
      const { path } = node.qualified_name;
      if (node.at_clause) throw unsupported("time travel with AT", at.span);
      if (!namesFile(node)) return { kind: "table", path, ...aliased };
      const file = path.join("");
      const [name = file] = file.slice(file.lastIndexOf("/") + 1).split(".");
      return { kind: "external", name, spelling: async () => quoteText(file), ...aliased };
    }
    case "JOIN":
      return join(node, at);
    case "SUBQUERY":
      return { kind: "derived", query: adaptQuery(node.subquery.node, at), ...aliased };
    case "EXPRESSION_LIST":
      return { kind: "values", rows: node.values.map((row) => adaptAll(row, at)), ...aliased };
    case "TABLE_FUNCTION":
      return tableFunction(node, aliased, at);
    case "PIVOT":
      return pivot(node, aliased, at);
    default:
      throw unsupported("this kind of table", at.span);
  }
}

const cte = ({ key, value }: RawCte, at: Adapter): Cte => ({
  name: key,
  columnAliases: value.aliases,
  query: adaptQuery(value.query_node, at),
  materialized: value.materialized.endsWith("DEFAULT") ? undefined : value.materialized.endsWith("ALWAYS"),
});

function modifiers(
  node: RawQuery,
  at: Adapter,
): Pick<Select, "ctes" | "orderBy" | "limit" | "offset" | "distinct" | "span"> {
  const distinct = node.modifiers.find((each) => each.type === "DISTINCT_MODIFIER");
  const order = node.modifiers.find((each) => each.type === "ORDER_MODIFIER");
  const limit = node.modifiers.find((each) => each.type === "LIMIT_MODIFIER");
  const known = [distinct, order, limit].filter((each) => each !== undefined);
  if (known.length < node.modifiers.length || known.some((each, position) => each !== node.modifiers[position])) {
    throw unsupported("ORDER BY or LIMIT directly after another", at.span);
  }
  if (limit?.limit_type === "PERCENTAGE") throw unsupported("a LIMIT in percent", at.locate(limit) ?? at.span);
  return {
    ctes: node.cte_map.map.map((each) => cte(each, at)),
    distinct: distinct && { on: adaptAll(distinct.distinct_on_targets, at) },
    orderBy: adaptOrderings(order?.orders ?? [], at),
    limit: adaptOptional(limit?.limit ?? null, at),
    offset: adaptOptional(limit?.offset ?? null, at),
    span: at.span,
  };
}

function select(node: RawSelect, at: Adapter): Select {
  if (node.sample) throw unsupported("a sample", at.span);
  const grouped =
    node.group_sets.length > 0 ? { keys: adaptAll(node.group_expressions, at), sets: node.group_sets } : undefined;
  return {
    kind: "select",
    items: node.select_list.map((each) => adaptItem(each, at)),
    from: node.from_table.type === "EMPTY" ? undefined : adaptFrom(node.from_table, at),
    where: adaptOptional(node.where_clause, at),
    group: node.aggregate_handling === "FORCE_AGGREGATES" ? "all" : grouped,
    having: adaptOptional(node.having, at),
    qualify: adaptOptional(node.qualify, at),
    ...modifiers(node, at),
  };
}

export function adaptQuery(node: RawQuery, parent: Adapter): Query {
  const at = enter(node, parent);
  switch (node.type) {
    case "SELECT_NODE":
      return select(node, at);
    case "SET_OPERATION_NODE":
      return {
        kind: "set",
        op: node.setop_type === "EXCEPT" ? "except" : node.setop_type === "INTERSECT" ? "intersect" : "union",
        all: node.setop_all,
        byName: node.setop_type === "UNION_BY_NAME",
        branches: node.children.map((child) => adaptQuery(child, at)),
        ...modifiers(node, at),
      };
    case "RECURSIVE_CTE_NODE":
      if (node.key_targets.length > 0) throw unsupported("recursion with USING KEY", at.span);
      return {
        kind: "recursive",
        name: node.cte_name,
        columnAliases: node.aliases,
        all: node.union_all,
        anchor: adaptQuery(node.left, at),
        step: adaptQuery(node.right, at),
        ...modifiers(node, at),
      };
    default:
      throw unsupported("this kind of query", at.span);
  }
}
