/** The select list. */
import type { Span } from "../diagnostic.js";
import type { Expr, Item } from "../ir/nodes.js";
import type * as syntax from "../syntax/nodes.js";
import { unsupported } from "../syntax/parser.js";
import { asName } from "../syntax/sugar.js";
import { apply, fieldOf } from "./apply.js";
import { brokenExpr, followOn, isBroken, unknownItems } from "./broken.js";
import { resolveName } from "./names.js";
import { type Entry, inOrder, resolveExpr, type Scope } from "./scope.js";
import { resolveRepeated } from "./stars.js";

async function spreadStruct(struct: Expr, deeply: boolean, span: Span, scope: Scope): Promise<Item[]> {
  const fields = struct.type.kind === "STRUCT" ? struct.type.fields : [];
  const spread = await inOrder(fields, async ({ name }) => {
    if (name === "") throw unsupported("unnest of a row without field names", span);
    const expr = await fieldOf(struct, name, span, scope);
    return deeply && expr.type.kind === "STRUCT" ? spreadStruct(expr, deeply, span, scope) : [{ name, expr }];
  });
  return spread.flat();
}

/** `unnest` of a struct gives a column for each field, and `recursive := true` first goes through all lists. */
async function unnested(node: syntax.Call, item: syntax.Item, scope: Scope): Promise<Item[] | undefined> {
  const { span } = node;
  const [first, option, ...rest] = node.args;
  if (!first || node.qualifier?.length) return undefined;
  if (option && (rest.length > 0 || option.name?.toLowerCase() !== "recursive" || option.value.kind !== "boolean")) {
    throw unsupported("unnest with these options", span);
  }
  const deeply = option?.value.kind === "boolean" && option.value.text === "true";
  const { exprs, star } = await resolveRepeated(first.value, scope);
  let [expr] = exprs;
  if (!expr || star || (!deeply && expr.type.kind !== "STRUCT")) return undefined;
  while (expr.type.kind === "LIST") {
    expr = await apply(expr.type.element.kind === "LIST" ? "flatten" : "unnest", [expr], span, scope);
  }
  if (expr.type.kind === "STRUCT") return spreadStruct(expr, deeply, span, scope);
  if (expr === exprs[0] || expr.type.kind === "OTHER") throw unsupported("a recursive unnest of this type", span);
  return [{ name: item.alias ?? (await item.spelling()), expr }];
}

/** In the alias of `COLUMNS('pattern')`, `\1` stands for a group of the pattern. */
async function repeatedNames(alias: string, star: syntax.Star, entries: readonly Entry[], scope: Scope) {
  if (!alias.includes("\\")) return entries.map(() => alias);
  const selectList = `${(await star.pattern?.()) ?? "COLUMNS(*)"} AS ${asName(alias)}`;
  return scope.resolver.oracle.selectedNames(
    selectList,
    entries.map(({ name }) => name),
    star.span,
  );
}

async function resolveItem(item: syntax.Item, scope: Scope): Promise<readonly Item[]> {
  const { expr: node, alias } = item;
  if (node.kind === "name" && alias === undefined) return [await resolveName(node, scope)];
  const spread = node.kind === "call" && node.name === "unnest" && (await unnested(node, item, scope));
  if (spread) return spread;
  if (node.kind === "position") {
    const expr = await resolveExpr(node, scope);
    if (isBroken(expr.type)) throw followOn();
    return [{ name: alias ?? (expr.kind === "column" ? expr.column.name : ""), expr }];
  }
  const { exprs, star, entries = [] } = await resolveRepeated(node, scope);
  // Mending it may change its name, or give several columns.
  const isNamed = alias !== undefined && !alias.includes("\\") && !(node.kind === "call" && node.name === "unnest");
  if (!isNamed && !star && exprs.some(({ type }) => isBroken(type)))
    return [...exprs.map((expr) => ({ name: alias ?? "", expr })), ...unknownItems()];
  const names = !star
    ? [alias ?? (await item.spelling())]
    : alias === undefined
      ? entries.map(({ name }) => name)
      : await repeatedNames(alias, star, entries, scope);
  return exprs.map((expr, at) => ({ name: names[at] ?? "", expr }));
}

const standIns = ({ alias }: syntax.Item): Item[] => [
  ...(alias === undefined ? [] : [{ name: alias, expr: brokenExpr() }]),
  ...unknownItems(),
];

/** Adds each alias to `aliases`, which is the list that `scope` looks in, so that later items can use it. */
export async function resolveItems(nodes: readonly syntax.Item[], aliases: Entry[], scope: Scope): Promise<Item[]> {
  const items: Item[] = [];
  for (const node of nodes) {
    const resolved = await scope.resolver.recover(
      () => resolveItem(node, scope),
      () => standIns(node),
    );
    scope.resolver.observer?.item(node, resolved);
    items.push(...resolved);
    if (node.alias !== undefined) aliases.push(...resolved);
  }
  return items;
}
