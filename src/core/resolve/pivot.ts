/** PIVOT with a list of values is a GROUP BY with filtered aggregates. UNPIVOT is a join with a list of names. */
import { present } from "../diagnostic.js";
import { and, cast, compare, integer, isNull, not, ref, text } from "../ir/build.js";
import type { Column, Expr, From, Item, Select, Values } from "../ir/nodes.js";
import { boundColumns, rewriter } from "../ir/walk.js";
import type * as syntax from "../syntax/nodes.js";
import { unsupported } from "../syntax/parser.js";
import { types } from "../types.js";
import { followOn, holdsBroken, isOpen } from "./broken.js";
import { unify } from "./coerce.js";
import { checkGrouped, columnsOf, holdsAggregate } from "./grouping.js";
import { namedEntry, resolveName } from "./names.js";
import { type Entry, inOrder, mistake, resolveAll, resolveExpr, type Scope, within } from "./scope.js";
import { resolveRepeated } from "./stars.js";

async function sourceOf(node: syntax.Pivot | syntax.Unpivot, outer: Scope) {
  const rows = await outer.resolver.from(node.source, outer);
  if (isOpen(rows.visible)) throw followOn();
  const own = new Set(boundColumns(rows.from));
  return { rows, own, scope: { ...within(outer, rows), own } };
}

function unused(entries: readonly Entry[], exprs: readonly Expr[]): Item[] {
  const used = new Set<Column>(exprs.flatMap((expr) => [...columnsOf(expr)]));
  return entries.filter(({ expr }) => ![...columnsOf(expr)].some((column) => used.has(column)));
}

/** A pivot compares values as text, and a bare word stands for its text. */
function valueText(node: syntax.Expr): string | null {
  if (node.kind === "null") return null;
  if (node.kind === "name") return node.path.join(".");
  if (node.kind === "string" || node.kind === "boolean") return node.text;
  if (node.kind === "number" && String(Number(node.text)) === node.text) return node.text;
  throw unsupported("this value in a PIVOT", node.span);
}

/** One combination of values, which gives a column for each aggregate. */
interface Cell {
  readonly names: readonly string[];
  readonly tests: readonly Expr[];
}

function cellOf({ values, alias }: syntax.PivotEntry, keys: readonly Expr[]): Cell {
  const texts = values.map(valueText);
  const tests = keys.map((key, at) => {
    const value = texts[at];
    if (value === undefined || texts.length !== keys.length)
      throw unsupported("a PIVOT with lists of uneven length", key.span);
    return value === null ? isNull(key) : compare("=", cast(key, types.VARCHAR), text(value));
  });
  return { names: alias === undefined ? texts.map((value) => value ?? "NULL") : [alias], tests };
}

const filtered = (expr: Expr, tests: readonly Expr[]): Expr =>
  rewriter({
    expr(part) {
      if (part.kind !== "aggregate") return part;
      if (part.filter) throw unsupported("FILTER in a PIVOT, where it has no effect", part.filter.span);
      return { ...part, filter: and(tests) };
    },
  }).expr(expr);

const MAX_PIVOT_COLUMNS = 10_000;

export async function pivotOf(node: syntax.Pivot, outer: Scope): Promise<Select> {
  const { span } = node;
  const { rows, own, scope } = await sourceOf(node, outer);
  if (node.axes.reduce((count, { entries }) => count * entries.length, 1) > MAX_PIVOT_COLUMNS) {
    throw unsupported("a PIVOT with this many columns", span);
  }
  const axes = await inOrder(node.axes, async ({ keys, entries }) => ({
    keys: await resolveAll(keys, scope),
    entries,
  }));
  const cells = axes.reduce<Cell[]>(
    (before, { keys, entries }) =>
      before.flatMap((cell) =>
        entries
          .map((entry) => cellOf(entry, keys))
          .map(({ names, tests }) => ({ names: [...cell.names, ...names], tests: [...cell.tests, ...tests] })),
      ),
    [{ names: [], tests: [] }],
  );
  const measures = await inOrder(node.aggregates, async ({ expr: written, alias, spelling }) => {
    const expr = await resolveExpr(written, scope);
    if (!holdsAggregate(expr) && !holdsBroken(expr))
      throw mistake("misplaced-clause", "A PIVOT computes aggregates.", "Wrap it in one, such as sum.", expr.span);
    return { expr, suffix: alias !== undefined || node.aggregates.length > 1 ? [alias ?? (await spelling())] : [] };
  });
  // The columns that a broken expression was meant to use would count as groups.
  if ([...axes.flatMap(({ keys }) => keys), ...measures.map(({ expr }) => expr)].some(holdsBroken)) throw followOn();
  const groups =
    node.groups.length > 0
      ? node.groups.map((name) => namedEntry(rows.visible, name, span))
      : unused(rows.visible, [...axes.flatMap(({ keys }) => keys), ...measures.map(({ expr }) => expr)]);
  const spread = cells.flatMap(({ names, tests }) =>
    measures.map(({ expr, suffix }) => ({ name: [...names, ...suffix].join("_"), expr: filtered(expr, tests) })),
  );
  const group = { keys: groups.map(({ expr }) => expr) };
  const select: Select = { kind: "select", items: [...groups, ...spread], from: rows.from, group, span };
  checkGrouped(select, own);
  return select;
}

/** The rows that one entry makes of each row: one, or one for each column of a star. */
async function stacksOf(
  { values, alias }: syntax.PivotEntry,
  scope: Scope,
): Promise<{ name: string; exprs: Expr[] }[]> {
  const [first] = values;
  if (first?.kind === "star" && values.length === 1) {
    const { entries = [] } = await resolveRepeated(first, scope);
    return entries.map(({ name, expr }) => ({ name, exprs: [expr] }));
  }
  const entries = await inOrder(values, (value) => {
    if (value.kind !== "name" && value.kind !== "string") throw unsupported("an expression in UNPIVOT", value.span);
    const path = value.kind === "name" ? value.path : [value.text];
    return resolveName({ kind: "name", path, span: value.span }, scope);
  });
  return [{ name: alias ?? entries.map(({ name }) => name).join("_"), exprs: entries.map(({ expr }) => expr) }];
}

export async function unpivotOf(node: syntax.Unpivot, outer: Scope): Promise<Select> {
  const { span, valueColumns } = node;
  const { rows, scope } = await sourceOf(node, outer);
  const stacks = (await inOrder(node.entries, (entry) => stacksOf(entry, scope))).flat();
  if (stacks.some(({ exprs }) => exprs.length !== valueColumns.length)) {
    throw mistake(
      "column-count",
      "An entry of this UNPIVOT has the wrong number of columns.",
      `Give each ${valueColumns.length}.`,
      span,
    );
  }
  const [position, name] = [
    { name: "position", type: types.INTEGER },
    { name: "name", type: types.VARCHAR },
  ];
  const list = stacks.map((stack, at) => [integer(at), text(stack.name)]);
  const names: Values = { kind: "values", rows: list, alias: "unpivoted", columns: [position, name], span };
  const valueItems = await inOrder(valueColumns, async (valueName, column): Promise<Item> => {
    const results = await unify(
      stacks.map(({ exprs }) => present(exprs[column], "column")),
      "result",
      span,
      scope,
    );
    const otherwise = present(results.at(-1), "column");
    const branches = results
      .slice(0, -1)
      .map((result, at) => ({ when: compare("=", ref(position), integer(at)), result }));
    return {
      name: valueName,
      expr: branches.length > 0 ? { kind: "case", branches, otherwise, type: otherwise.type, span } : otherwise,
    };
  });
  const from: From = { kind: "join", type: "inner", asof: false, left: rows.from, right: names, span };
  const kept = unused(
    rows.visible,
    stacks.flatMap(({ exprs }) => exprs),
  );
  const items = [...kept, { name: node.nameColumn, expr: ref(name) }, ...valueItems];
  const where = node.includeNulls ? undefined : and(valueItems.map(({ expr }) => not(isNull(expr))));
  return { kind: "select", items, from, where, span };
}
