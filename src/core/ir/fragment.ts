/** Queries that ingot writes as SQL around others that are already resolved. */
import type { Expr, Query } from "./nodes.js";

/** In a `sql` template: a query stands for a table, an `Expr` for itself, and `{ raw }` for SQL text. */
export type Fragment = Query | Expr | { readonly raw: string } | readonly Fragment[];

/** A template tag for SQL of the model dialect. A list of fragments is joined by commas. */
export type Sql = (strings: TemplateStringsArray, ...fragments: readonly Fragment[]) => Promise<Query>;
