/** WITH, set operations and recursion. */
import { present, type Span } from "../diagnostic.js";
import { bindColumns, derived, literal, outputsOf, ref, selectAll } from "../ir/build.js";
import type { Cte, FromItem, Query, SetOperation } from "../ir/nodes.js";
import { freeColumns, nodesOf } from "../ir/walk.js";
import type * as syntax from "../syntax/nodes.js";
import { unsupported } from "../syntax/parser.js";
import { type Field, findNamed, sameName, types } from "../types.js";
import { brokenType, followOn, isOpen } from "./broken.js";
import { commonType, retype, withItems } from "./coerce.js";
import { resolveBounds, resolveOrderBy } from "./keys.js";
import { renamed, rowsOf } from "./rows.js";
import { type CteBinding, inOrder, mistake, refuse, resolveQuery, type Scope, within } from "./scope.js";
import { selectOf } from "./select.js";

/** Whether it reads the working table of a recursion that it does not hold itself. */
function readsWorkingTable(query: Query): boolean {
  const inner = nodesOf(query).queries.flatMap((each) => (each.kind === "recursive" ? nodesOf(each.step).froms : []));
  return nodesOf(query).froms.some((from) => from.kind === "working" && !inner.includes(from));
}

/** A CTE is resolved when it is first read. One that refers to the query around it is a subquery at each place. */
function bindCte(node: syntax.Cte, scope: Scope): CteBinding {
  let shared: Cte | undefined;
  async function open(alias: string, span: Span): Promise<FromItem> {
    const query = shared?.query ?? (await resolveQuery(node.query, scope));
    const columns = renamed(outputsOf(query), node.columnAliases);
    const isBound =
      !shared &&
      ((scope.levels.length > 0 && freeColumns(query).size > 0) ||
        (scope.ctes.some(({ working }) => working) && readsWorkingTable(query)));
    if (isBound && query.kind === "recursive")
      throw unsupported("a recursive CTE that refers to the query around it", span);
    if (isBound) return { kind: "derived", query, alias, columns, span };
    shared ??= { name: node.name, query, materialized: node.materialized };
    return { kind: "cte", cte: shared, alias, columns, span };
  }
  return { name: node.name, open };
}

function checkWidths(branches: readonly Query[], op: string): void {
  const first = outputsOf(present(branches[0], "branch"));
  if (isOpen(first)) throw followOn();
  const odd = branches.filter((branch) => !isOpen(outputsOf(branch)) && outputsOf(branch).length !== first.length);
  refuse(
    odd.map((branch) => ({
      code: "column-count",
      message: `This branch of the ${op.toUpperCase()} has ${outputsOf(branch).length} columns, and the first has ${first.length}.`,
      help: "Select as many columns in each branch.",
      span: branch.span,
    })),
  );
}

/** Each branch with the columns of all, in the order in which they first appear. */
function alignByName(branches: readonly Query[]): Query[] {
  const all = branches.flatMap(outputsOf);
  if (isOpen(all)) throw followOn();
  const names = all.filter((field) => findNamed(all, field.name) === field).map(({ name }) => name);
  return branches.map((branch) => {
    const fields = outputsOf(branch);
    const repeated = fields.find((field) => findNamed(fields, field.name) !== field);
    if (repeated) {
      throw mistake(
        "ambiguous-column",
        `This branch has two columns ${repeated.name}.`,
        "Rename one of them.",
        branch.span,
      );
    }
    if (fields.length === names.length && fields.every(({ name }, at) => sameName(name, names[at] ?? "")))
      return branch;
    return withItems(branch, (items) =>
      names.map((name) => ({ name, expr: findNamed(items, name)?.expr ?? literal(null, types.NULL) })),
    );
  });
}

/** An ORDER BY sees a column under the name that any branch gives it. */
async function ordered(node: syntax.SetOperation, set: SetOperation, scope: Scope): Promise<Query> {
  if (node.orderBy.length === 0 && !node.limit && !node.offset) return set;
  const from = derived(set, "t");
  const items = selectAll(from).items.map(({ expr }, at) => ({ name: set.columns[at]?.name ?? "", expr }));
  const aliases = set.branches
    .toReversed()
    .flatMap((branch) => items.map(({ expr }, at) => ({ name: outputsOf(branch)[at]?.name ?? "", expr })));
  const orderings = node.orderBy.map(({ expr, ...direction }) => ({
    ...direction,
    expr: expr.kind === "name" ? { ...expr, path: expr.path.slice(-1) } : expr,
  }));
  const level = { ...rowsOf(from, { columnAliases: [], span: node.span }), aliases };
  const orderBy = await resolveOrderBy(orderings, items, within(scope, level));
  return { kind: "select", items, from, orderBy, ...(await resolveBounds(node, scope)), span: node.span };
}

async function setOf(node: syntax.SetOperation, scope: Scope): Promise<Query> {
  const { op, all, span } = node;
  const written = await inOrder(node.branches, (branch) => resolveQuery(branch, scope));
  const aligned = node.byName ? alignByName(written) : written;
  checkWidths(aligned, op);
  const outputs = aligned.map(outputsOf);
  const isUnknown = outputs.some(isOpen);
  const columns = await inOrder(outputs[0] ?? [], async ({ name }, at): Promise<Field> => {
    if (isUnknown) return { name, type: brokenType };
    const operands = outputs.map((fields) => ref(present(fields[at], "column")));
    return { name, type: await commonType(operands, "union", span, scope) };
  });
  const branches = aligned.map((branch) =>
    retype(
      branch,
      columns.map(({ type }) => type),
    ),
  );
  return ordered(node, { kind: "set", op, all, branches, columns, span }, scope);
}

/** The anchor alone gives the types. */
async function recursiveOf(node: syntax.Recursive, scope: Scope): Promise<Query> {
  const { name, all, span } = node;
  const anchor = await resolveQuery(node.anchor, scope);
  const columns = renamed(outputsOf(anchor), node.columnAliases);
  let recurs = false;
  const open = async (alias: string, at: Span): Promise<FromItem> => {
    recurs = true;
    return { kind: "working", alias, columns: bindColumns(columns), span: at };
  };
  const written = await resolveQuery(node.step, { ...scope, ctes: [{ name, open, working: true }, ...scope.ctes] });
  checkWidths([anchor, written], "union");
  const step = retype(
    written,
    columns.map(({ type }) => type),
  );
  if (!recurs) return { kind: "set", op: "union", all, branches: [anchor, step], columns: outputsOf(anchor), span };
  return { kind: "recursive", all, anchor, step, columns, span };
}

export async function queryOf(node: syntax.Query, outer: Scope): Promise<Query> {
  let scope = outer;
  for (const cte of node.ctes) {
    const binding = bindCte(cte, scope);
    await scope.resolver.observer?.cte(cte, binding);
    scope = { ...scope, ctes: [binding, ...scope.ctes] };
  }
  switch (node.kind) {
    case "select":
      return selectOf(node, scope);
    case "set":
      return setOf(node, scope);
    case "recursive":
      return recursiveOf(node, scope);
  }
}
