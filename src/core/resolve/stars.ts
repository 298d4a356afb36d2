/** `*` and `COLUMNS(...)`. */
import type { Expr } from "../ir/nodes.js";
import type * as syntax from "../syntax/nodes.js";
import { unsupported } from "../syntax/parser.js";
import { findNamed, sameName } from "../types.js";
import { fieldOf } from "./apply.js";
import { followOn, isBroken, isOpen } from "./broken.js";
import { findColumn, placed, sourcesNamed, unknownColumn, unknownTable } from "./names.js";
import { type Entry, inOrder, mistake, noTables, passes, type Repetition, resolveExpr, type Scope } from "./scope.js";

async function candidates({ qualifier, span }: syntax.Star, scope: Scope): Promise<readonly Entry[]> {
  const { sources, visible } = scope.levels[0] ?? noTables;
  if (qualifier === undefined) return visible;
  const [table, other] = sourcesNamed(sources, [qualifier]);
  if (other)
    throw mistake("ambiguous-column", `Two tables are called ${qualifier}.`, "Give each an alias of its own.", span);
  if (table) return table.entries;
  const struct = findColumn({ kind: "name", path: [qualifier], span }, scope)?.expr;
  if (struct ? isBroken(struct.type) : isOpen(visible)) throw followOn();
  if (struct?.type.kind !== "STRUCT") throw unknownTable(qualifier, span, scope);
  return inOrder(struct.type.fields, async ({ name }) => ({ name, expr: await fieldOf(struct, name, span, scope) }));
}

const isCalled = (entry: Entry, { table, name }: syntax.ColumnName): boolean =>
  sameName(entry.name, name) && (table === undefined || sameName(entry.table ?? "", table));

export async function expandStar(star: syntax.Star, scope: Scope): Promise<readonly Entry[]> {
  const { span, exclude, replace, rename, pattern } = star;
  const all = await candidates(star, scope);
  const isListed = (entry: Entry): boolean =>
    [...exclude, ...replace, ...rename.map(({ from }) => from)].some((each) => isCalled(entry, each));
  scope.resolver.observer?.listed({ ...span, end: span.start }, all.filter(isListed));
  const missing = [...exclude, ...replace].filter((named) => !all.some((entry) => isCalled(entry, named)));
  for (const { name } of missing) await passes(scope, () => Promise.reject(unknownColumn(name, all, span)));
  if (missing.length > 0 || ((pattern || star.repeats) && isOpen(all))) throw followOn();
  let kept = all.filter((entry) => !exclude.some((named) => isCalled(entry, named)));
  if (pattern && kept.length > 0) {
    const names = [...new Set(kept.map(({ name }) => name))];
    const chosen = new Set(await scope.resolver.oracle.selectedNames(await pattern(), names, span));
    kept = kept.filter(({ name }) => chosen.has(name));
  }
  if (kept.length === 0) throw mistake("no-columns", "This star stands for no columns.", "Select at least one.", span);
  if (replace.some((named) => kept.filter((entry) => isCalled(entry, named)).length > 1)) {
    throw unsupported("REPLACE of a column that several tables have", span);
  }
  return inOrder(kept, async (entry) => {
    const replacement = findNamed(replace, entry.name);
    return {
      name: rename.find(({ from }) => isCalled(entry, from))?.to ?? replacement?.name ?? entry.name,
      expr: replacement
        ? await resolveExpr(replacement.expr, { ...scope, repetition: undefined })
        : placed(entry.expr, span),
    };
  });
}

/** The column that `COLUMNS(...)` stands for in the current repetition. */
export async function currentColumn(star: syntax.Star, scope: Scope): Promise<Expr> {
  const { repetition } = scope;
  if (!star.repeats || !repetition)
    throw mistake("misplaced-star", "A star cannot stand here.", "Name the columns.", star.span);
  const entries = repetition.star === star && repetition.entries ? repetition.entries : await expandStar(star, scope);
  repetition.star ??= star;
  repetition.entries ??= entries;
  const entry = entries[repetition.position];
  if (!entry || entries.length !== repetition.entries.length)
    throw unsupported("different COLUMNS in one expression", star.span);
  return entry.expr;
}

export interface Repeated {
  readonly exprs: readonly Expr[];
  /** The `COLUMNS(...)` in the expression, if it has one, and the column behind each of `exprs`. */
  readonly star?: syntax.Star | undefined;
  readonly entries?: readonly Entry[] | undefined;
}

/** An expression, or one for each column when it is a star or holds `COLUMNS(...)`. */
export async function resolveRepeated(node: syntax.Expr, scope: Scope): Promise<Repeated> {
  if (node.kind === "star") {
    const entries = await expandStar(node, scope);
    return { exprs: entries.map(({ expr }) => expr), star: node, entries };
  }
  const repetition: Repetition = { position: 0 };
  const exprs: Expr[] = [];
  do {
    exprs.push(await resolveExpr(node, { ...scope, repetition }));
  } while (++repetition.position < (repetition.entries?.length ?? 1));
  return { exprs, star: repetition.star, entries: repetition.entries };
}

/** A list in which `*COLUMNS(...)` stands for several members. */
export async function resolveUnpacked(nodes: readonly syntax.Expr[], scope: Scope): Promise<Expr[]> {
  const members = await inOrder(nodes, async (node) =>
    node.kind === "unpack" ? (await resolveRepeated(node.operand, scope)).exprs : [await resolveExpr(node, scope)],
  );
  return members.flat();
}
