/** What a dotted name in an expression means. */
import { failure, type Span } from "../diagnostic.js";
import type { Expr } from "../ir/nodes.js";
import { subexpressions } from "../ir/walk.js";
import { didYouMean } from "../suggest.js";
import type { Name } from "../syntax/nodes.js";
import { unsupported } from "../syntax/parser.js";
import { findNamed, sameName } from "../types.js";
import { apply, fieldOf } from "./apply.js";
import { brokenExpr, followOn, isOpen } from "./broken.js";
import { type Entry, type Level, type Match, mistake, type Scope, type Source } from "./scope.js";

/** Functions that SQL writes without parentheses. A column of the same name hides one. */
const bareFunctions = new Map([
  ["current_date", "current_date"],
  ["current_timestamp", "get_current_timestamp"],
  ["current_time", "get_current_time"],
  ["localtimestamp", "current_localtimestamp"],
  ["localtime", "current_localtime"],
  ...["current_catalog", "current_schema", "current_role", "current_user", "session_user", "user"].map(
    (name) => [name, name] as const,
  ),
]);

export const placed = (expr: Expr, span: Span): Expr => (expr.kind === "column" ? { ...expr, span } : expr);

const endsWith = (path: readonly string[], tail: readonly string[]): boolean =>
  tail.length <= path.length && tail.every((part, at) => sameName(part, path[path.length - tail.length + at] ?? ""));

export const sourcesNamed = (sources: readonly Source[], qualifier: readonly string[]): Source[] =>
  sources.filter(({ path }) => endsWith(path, qualifier));

function only(matches: readonly Entry[], { path, span }: Name): Entry | undefined {
  if (matches.length < 2) return matches[0];
  const choices = [...new Set(matches.map(({ table, name }) => `${table}.${name}`))];
  const help = choices.length > 1 ? `Write ${choices.join(" or ")}.` : "Give each table an alias of its own.";
  throw mistake("ambiguous-column", `More than one table has a column ${path.join(".")}.`, help, span);
}

function columnIn({ sources, visible }: Level, node: Name): Match | undefined {
  const { path } = node;
  for (let length = path.length; length > 0; length--) {
    const name = path[length - 1] ?? "";
    const named = (entries: readonly Entry[] = []): Entry[] => entries.filter((entry) => sameName(entry.name, name));
    const tables = sourcesNamed(sources, path.slice(0, length - 1));
    const entry =
      only(named(length === 1 ? visible : tables.flatMap(({ entries }) => entries)), node) ??
      only(named(tables.flatMap(({ synonyms = [] }) => synonyms)), node);
    if (entry) return { entry, length };
  }
  return undefined;
}

/** An item of the select list, by its alias or as `alias.name`. */
export function aliasIn({ aliases = [] }: Level, { path }: Name): Match | undefined {
  const length = path.length > 1 && sameName(path[0] ?? "", "alias") ? 2 : 1;
  const entry = aliases.findLast(({ name }) => sameName(name, path[length - 1] ?? ""));
  return entry && { entry, length };
}

const LARGEST_ALIAS = 10_000;

/** An alias is replaced by its expression, which must mean the same in its new place. */
function checkInlining({ name, expr }: Entry, isOuter: boolean, span: Span): void {
  const parts = subexpressions(expr);
  if (parts.length > LARGEST_ALIAS) {
    const message = `The alias ${name} stands for more than ${LARGEST_ALIAS} operations, which each use repeats.`;
    throw failure({ code: "too-large", message, help: "Compute it in a CTE, and use that column.", span });
  }
  if (parts.some((part) => part.kind === "call" && part.volatile && !isClock(part.name))) {
    throw unsupported(`a use of the alias ${name}, whose value differs each time it is computed`, span);
  }
  if (isOuter && parts.some(({ kind }) => kind === "aggregate" || kind === "window")) {
    throw unsupported(`a use of the aggregate ${name} inside a subquery`, span);
  }
}

/** These differ between runs but not within one. */
const isClock = (name: string): boolean =>
  name.includes("current_") || ["now", "today", "ago", "age", "transaction_timestamp"].includes(name);

export const findColumn = (node: Name, { levels: [level] }: Scope): Entry | undefined =>
  level && columnIn(level, node)?.entry;

/** Whether the name may be one of the columns that a mistake keeps unknown. */
function mayHave({ sources, visible }: Level, { path }: Name, { levels }: Scope): boolean {
  if (!isOpen(visible)) return false;
  const named = (among: readonly Source[]): Source[] =>
    path.slice(1).flatMap((_, at) => sourcesNamed(among, path.slice(0, at + 1)));
  const isQualified = levels.some((level) => named(level.sources).length > 0);
  return !isQualified || named(sources).some(({ entries }) => isOpen(entries));
}

async function findName(node: Name, scope: Scope): Promise<Match | undefined> {
  const [first = ""] = node.path;
  for (const level of scope.levels) {
    const column = columnIn(level, node);
    if (column) return column;
    if (mayHave(level, node, scope))
      return { entry: { name: node.path.at(-1) ?? "", expr: brokenExpr() }, length: node.path.length };
    const alias = aliasIn(level, node);
    if (alias) {
      checkInlining(alias.entry, level !== scope.levels.find((each) => each.aliases), node.span);
      return alias;
    }
    const [table] = node.path.length === 1 ? sourcesNamed(level.sources, node.path) : [];
    if (table) {
      const [exprs, names] = [table.entries.map(({ expr }) => expr), table.entries.map(({ name }) => name)];
      return { entry: { name: first, expr: await apply("struct_pack", exprs, node.span, scope, names) }, length: 1 };
    }
  }
  const bare = node.path.length === 1 && bareFunctions.get(first.toLowerCase());
  return bare ? { entry: { name: first, expr: await apply(bare, [], node.span, scope) }, length: 1 } : undefined;
}

const SHOWN = 12;
const listed = (names: readonly string[]): string =>
  `${names.slice(0, SHOWN).join(", ")}${names.length > SHOWN ? ` and ${names.length - SHOWN} more` : ""}`;

export function unknownTable(qualifier: string, span: Span, { levels }: Scope): Error {
  const names = [...new Set(levels.flatMap(({ sources }) => sources.flatMap(({ path }) => path.slice(-1))))];
  const help =
    names.length > 0
      ? `${didYouMean(qualifier, names)}The tables here are ${listed(names)}.`
      : "Add it to a FROM clause.";
  return mistake("unknown-column", `No table in this query is called ${qualifier}.`, help, span);
}

export function unknownColumn(name: string, among: readonly Entry[], span: Span, table?: string): Error {
  if (isOpen(among)) return followOn();
  const names = [...new Set(among.map((entry) => entry.name))];
  const known = names.length > 0 ? `The columns here are ${listed(names)}.` : "No table is in scope here.";
  const message = table ? `${table} has no column ${name}.` : `There is no column ${name}.`;
  return mistake("unknown-column", message, didYouMean(name, names) + known, span);
}

function unknownName({ path, span }: Name, scope: Scope): Error {
  const [first = ""] = path;
  if (path.length === 1) {
    return unknownColumn(
      first,
      scope.levels.flatMap(({ visible, aliases = [] }) => [...visible, ...aliases]),
      span,
    );
  }
  const sources = scope.levels.flatMap((level) => level.sources);
  for (let length = path.length - 1; length > 0; length--) {
    const [table] = sourcesNamed(sources, path.slice(0, length));
    if (table) return unknownColumn(path[length] ?? "", table.entries, span, path.slice(0, length).join("."));
  }
  return unknownTable(first, span, scope);
}

/** The entry's name is the one that a select list gives it. */
export async function resolveName(node: Name, scope: Scope): Promise<Entry> {
  const match = await findName(node, scope);
  scope.resolver.observer?.name(node, scope, match);
  if (!match) throw unknownName(node, scope);
  let entry = { name: match.entry.name, expr: placed(match.entry.expr, node.span) };
  for (const name of node.path.slice(match.length))
    entry = { name, expr: await fieldOf(entry.expr, name, node.span, scope) };
  return entry;
}

export function namedEntry(entries: readonly Entry[], name: string, span: Span): Entry {
  const entry = findNamed(entries, name);
  if (!entry) throw unknownColumn(name, entries, span);
  return entry;
}
