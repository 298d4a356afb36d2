/** What names can mean at one place in a query. */
import type { DiagnosticCode } from "../codes.js";
import type { Diagnostic, Span } from "../diagnostic.js";
import type { Column, Expr, From, FromItem, Item, Query } from "../ir/nodes.js";
import type * as syntax from "../syntax/nodes.js";
import { Unresolved } from "../syntax/parser.js";
import type { Catalog } from "./catalog.js";
import type { TypeOracle } from "./oracle.js";

/** A column as the query sees it: after column aliases, and after USING has merged two into one. */
export interface Entry {
  readonly name: string;
  readonly expr: Expr;
  /** The alias of the table that it comes from. */
  readonly table?: string | undefined;
}

export interface Source {
  /** The alias, or the table's name as it is written. Any tail of it qualifies a column. */
  readonly path: readonly string[];
  readonly entries: readonly Entry[];
  /** Other names for its columns, which no star gives. */
  readonly synonyms?: readonly Entry[] | undefined;
}

export interface Tables {
  readonly sources: readonly Source[];
  /** What `*` gives and what a bare name can mean. */
  readonly visible: readonly Entry[];
}

/** A resolved FROM clause, or a part of one. */
export interface Rows extends Tables {
  readonly from: From;
}

/** The names that one SELECT, or one lambda, brings. */
export interface Level extends Tables {
  /** Of the select list, as far as it is resolved. */
  readonly aliases?: readonly Entry[] | undefined;
}

export interface CteBinding {
  readonly name: string;
  /** It stands for the previous round of a recursion. */
  readonly working?: boolean | undefined;
  open(alias: string, span: Span): Promise<FromItem>;
}

/** An expression around `COLUMNS(...)` is resolved once for each column. The first time fills in `star` and `entries`. */
export interface Repetition {
  position: number;
  star?: syntax.Star;
  entries?: readonly Entry[];
}

/** What the first `length` parts of a name stand for. */
export interface Match {
  readonly entry: Entry;
  readonly length: number;
}

/** Is told what each part of the text was taken to mean. */
export interface Observer {
  name(node: syntax.Name, scope: Scope, match: Match | undefined): void;
  item(node: syntax.Item, items: readonly Item[]): void;
  from(node: syntax.From, scope: Scope, rows: Rows): void;
  /** Columns that a list names, as USING and EXCLUDE do. The parser gives them no place, but the list follows `after`. */
  listed(after: Span, entries: readonly Entry[]): void;
  cte(node: syntax.Cte, binding: CteBinding): Promise<void>;
}

/** Expressions and queries hold each other, so each reaches the other through here. */
export interface Resolver {
  readonly catalog: Catalog;
  readonly oracle: TypeOracle;
  readonly observer?: Observer | undefined;
  expr(node: syntax.Expr, scope: Scope): Promise<Expr>;
  query(node: syntax.Query, scope: Scope): Promise<Query>;
  from(node: syntax.From, scope: Scope): Promise<Rows>;
  /** Runs `work`. While mistakes are collected, one in it is noted and the stand-in is the result. */
  recover<T>(work: () => T | Promise<T>, standIn: () => T): Promise<T>;
  /** For a reading that may be the wrong one: undefined in place of a mistake. */
  tentative(node: syntax.Expr, scope: Scope): Promise<Expr | undefined>;
}

export interface Scope {
  readonly resolver: Resolver;
  /** Innermost first, like `levels`. */
  readonly ctes: readonly CteBinding[];
  readonly levels: readonly Level[];
  /** The columns of the innermost SELECT's own FROM clause. */
  readonly own?: ReadonlySet<Column> | undefined;
  readonly repetition?: Repetition | undefined;
  /** Gets the first say on each expression outside aggregates. */
  readonly intercept?: ((node: syntax.Expr) => Promise<Expr | undefined>) | undefined;
}

export const noTables: Tables = { sources: [], visible: [] };

export const within = (scope: Scope, level: Level): Scope => ({ ...scope, levels: [level, ...scope.levels] });

export const mistake = (code: DiagnosticCode, message: string, help: string, span: Span): Unresolved =>
  new Unresolved({ code, message, help, span });

/** Throws them as one error, if there are any. */
export function refuse(mistakes: readonly Diagnostic[]): void {
  const [first, ...others] = mistakes;
  if (first) throw new Unresolved(first, others);
}

/** For a check whose failure need not stop the search for more mistakes. Tells whether it passed. */
export const passes = ({ resolver }: Scope, check: () => unknown): Promise<boolean> =>
  resolver.recover(
    async () => {
      await check();
      return true;
    },
    () => false,
  );

/** One at a time, so that mistakes are always met in the same order. */
export async function inOrder<T, R>(items: readonly T[], map: (item: T, position: number) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (const [position, item] of items.entries()) results.push(await map(item, position));
  return results;
}

export const resolveExpr = (node: syntax.Expr, scope: Scope): Promise<Expr> => scope.resolver.expr(node, scope);

export const resolveAll = (nodes: readonly syntax.Expr[], scope: Scope): Promise<Expr[]> =>
  inOrder(nodes, (node) => resolveExpr(node, scope));

export const resolveQuery = (node: syntax.Query, { resolver, ctes, levels }: Scope): Promise<Query> =>
  resolver.query(node, { resolver, ctes, levels });
