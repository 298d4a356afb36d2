import { and } from "../ir/build.js";
import type { Expr, Grouping, Select } from "../ir/nodes.js";
import { boundColumns, subexpressions } from "../ir/walk.js";
import type * as syntax from "../syntax/nodes.js";
import { findNamed } from "../types.js";
import { brokenExpr, isBroken } from "./broken.js";
import { asCondition } from "./coerce.js";
import { checkGrouped, forbid, groupedClauses, holdsAggregate, rowWise, sameExpr } from "./grouping.js";
import { resolveItems } from "./items.js";
import { resolveBounds, resolveGrouping, resolveOrderBy, sortKeys } from "./keys.js";
import { aliasIn } from "./names.js";
import { type Entry, inOrder, type Level, mistake, noTables, passes, type Scope, within } from "./scope.js";
import { resolveRepeated } from "./stars.js";

/** A condition on `COLUMNS(...)` must hold for each of them. */
async function condition(node: syntax.Expr, scope: Scope): Promise<Expr> {
  return scope.resolver.recover(
    async () => and((await resolveRepeated(node, scope)).exprs.map(asCondition)),
    brokenExpr,
  );
}

/** Outside the aggregates of HAVING an alias hides a column, unless the column is part of a grouping key. */
function havingScope(level: Level, group: Grouping | undefined, scope: Scope): Scope {
  const hides = ({ name, expr }: Entry): boolean => {
    const column = findNamed(level.visible, name);
    return column !== undefined && !sameExpr(column.expr, expr);
  };
  if (!level.aliases?.some(hides)) return scope;
  const intercept = async (node: syntax.Expr): Promise<Expr | undefined> => {
    const plain = await scope.resolver.tentative(node, scope);
    if (plain && group?.keys.some((key) => sameExpr(key, plain))) return plain;
    return node.kind === "name" && node.path.length === 1 ? aliasIn(level, node)?.entry.expr : undefined;
  };
  return { ...scope, intercept };
}

function checkQualify({ span }: Expr, computed: readonly Expr[]): void {
  if (computed.flatMap(subexpressions).some(({ kind, type }) => kind === "window" || isBroken(type))) return;
  throw mistake("misplaced-clause", "QUALIFY needs a window function.", "Use WHERE or HAVING.", span);
}

export async function selectOf(node: syntax.Select, outer: Scope): Promise<Select> {
  const rows = node.from && (await outer.resolver.from(node.from, outer));
  const aliases: Entry[] = [];
  const level = { ...(rows ?? noTables), aliases };
  const own = new Set(boundColumns(rows?.from));
  const scope = { ...within(outer, level), own };

  const items = await resolveItems(node.items, aliases, scope);
  const where = node.where && (await condition(node.where, scope));
  if (where) await passes(scope, () => rowWise(where, "WHERE"));
  const group = node.group && (await resolveGrouping(node.group, items, scope));
  const having = node.having && (await condition(node.having, havingScope(level, group, scope)));
  if (having) await passes(scope, () => forbid(subexpressions(having), ["window"], "HAVING"));
  const clauses: Select = {
    kind: "select",
    items,
    from: rows?.from,
    where,
    group,
    having,
    qualify: node.qualify && (await condition(node.qualify, scope)),
    distinct: node.distinct && { on: (await inOrder(node.distinct.on, (key) => sortKeys(key, items, scope))).flat() },
    orderBy: await resolveOrderBy(node.orderBy, items, scope),
    ...(await resolveBounds(node, outer)),
    span: node.span,
  };

  const computed = groupedClauses(clauses);
  const { qualify } = clauses;
  if (qualify) await passes(scope, () => checkQualify(qualify, computed));
  const select = !group && (having || computed.some(holdsAggregate)) ? { ...clauses, group: { keys: [] } } : clauses;
  if (select.group) await passes(scope, () => checkGrouped(select, own));
  return select;
}
