/** GROUP BY, ORDER BY and DISTINCT ON, where a bare name or a number can stand for an item of the select list. */
import type { Expr, Grouping, Item, Ordering } from "../ir/nodes.js";
import type * as syntax from "../syntax/nodes.js";
import { isInteger, sameName } from "../types.js";
import { brokenExpr, followOn, isOpen } from "./broken.js";
import { columnsOf, holdsAggregate, rowWise, sameExpr } from "./grouping.js";
import { literalOf } from "./literals.js";
import { aliasIn, findColumn, placed } from "./names.js";
import { type Entry, inOrder, mistake, resolveExpr, type Scope } from "./scope.js";
import { resolveRepeated } from "./stars.js";

function itemAt(node: syntax.Expr, items: readonly Item[]): Expr | undefined {
  const literal = node.kind === "number" ? literalOf(node) : undefined;
  const position =
    node.kind === "position" ? node.position : literal && isInteger(literal.type) ? Number(literal.value) : undefined;
  if (position === undefined) return undefined;
  if (isOpen(items)) throw followOn();
  const item = items[position - 1];
  if (item) return item.expr;
  const help = `Use a position from 1 to ${items.length}, or name the column.`;
  throw mistake("bad-position", `The select list has no item ${position}.`, help, node.span);
}

/** The name stands for this item of the select list. */
function meaning(node: syntax.Name, entry: Entry, scope: Scope): Expr {
  scope.resolver.observer?.name(node, scope, { entry, length: node.path.length });
  return entry.expr;
}

function aliased(node: syntax.Name, scope: Scope): Expr | undefined {
  const [level] = scope.levels;
  const match = level && aliasIn(level, node);
  return match?.length === node.path.length ? meaning(node, match.entry, scope) : undefined;
}

/** A key that is written like an item is that very item. */
const amongItems = (expr: Expr, items: readonly Item[]): Expr =>
  expr.kind === "column" ? expr : (items.find((item) => sameExpr(item.expr, expr))?.expr ?? expr);

/** Here a column hides an alias. */
async function groupKey(node: syntax.Expr, items: readonly Item[], scope: Scope): Promise<Expr> {
  const item =
    node.kind === "name"
      ? !findColumn(node, scope) && aliased(node, scope)
      : node.kind === "number" && itemAt(node, items);
  return rowWise(item || amongItems(await resolveExpr(node, scope), items), "GROUP BY");
}

export async function resolveGrouping(
  group: NonNullable<syntax.Select["group"]>,
  items: readonly Item[],
  scope: Scope,
): Promise<Grouping | undefined> {
  if (group === "all") {
    const exprs = items.map(({ expr }) => expr).filter((expr) => !holdsAggregate(expr));
    const keys = exprs.filter((expr) => [...columnsOf(expr)].some((column) => scope.own?.has(column)));
    const checked = await inOrder(keys, (key) => scope.resolver.recover(() => rowWise(key, "GROUP BY"), brokenExpr));
    return keys.length > 0 ? { keys: checked } : undefined;
  }
  const keys = await inOrder(group.keys, (node) =>
    scope.resolver.recover(() => groupKey(node, items, scope), brokenExpr),
  );
  return group.sets.length === 1 ? { keys } : { keys, sets: group.sets };
}

/** Here an alias hides a column. One key gives several when it is ALL or holds `COLUMNS(...)`. */
async function keysOf(node: syntax.Expr, items: readonly Item[], scope: Scope): Promise<readonly Expr[]> {
  if (node.kind === "star" && !node.qualifier && !node.pattern && node.exclude.length + node.replace.length === 0) {
    return items.map(({ expr }) => expr);
  }
  if (node.kind === "name") {
    const [first, ...others] = items.filter(({ name }) => node.path.length === 1 && sameName(name, node.path[0] ?? ""));
    const item =
      aliased(node, scope) ??
      (first && others.every(({ expr }) => sameExpr(expr, first.expr)) && meaning(node, first, scope));
    if (item) return [placed(item, node.span)];
  }
  const item = itemAt(node, items);
  return item ? [item] : (await resolveRepeated(node, scope)).exprs.map((expr) => amongItems(expr, items));
}

export const sortKeys = (node: syntax.Expr, items: readonly Item[], scope: Scope): Promise<readonly Expr[]> =>
  scope.resolver.recover(
    () => keysOf(node, items, scope),
    () => [brokenExpr()],
  );

export async function resolveOrderBy(
  nodes: readonly syntax.Ordering[],
  items: readonly Item[],
  scope: Scope,
): Promise<Ordering[] | undefined> {
  const orderings = await inOrder(nodes, async (node) =>
    (await sortKeys(node.expr, items, scope)).map((expr) => ({ ...node, expr })),
  );
  return nodes.length > 0 ? orderings.flat() : undefined;
}

/** LIMIT and OFFSET. NULL and ALL are no limit. */
export async function resolveBounds(
  { limit, offset }: syntax.Query,
  scope: Scope,
): Promise<{ limit?: Expr | undefined; offset?: Expr | undefined }> {
  const bound = async (node: syntax.Expr | undefined) =>
    node && node.kind !== "null" ? resolveExpr(node, scope) : undefined;
  return { limit: await bound(limit), offset: await bound(offset) };
}
