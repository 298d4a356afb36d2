/** From the text of a query to the typed IR. */
import { IngotError, type Span } from "../diagnostic.js";
import type { Query } from "../ir/nodes.js";
import { type Expanded, expand } from "../syntax/expand.js";
import { type Parsed, type Parser, Unresolved } from "../syntax/parser.js";
import { origin, splice } from "../syntax/splice.js";
import { type ArgumentTypes, watchArguments } from "./argument-types.js";
import type { Catalog, Definitions, TableReference } from "./catalog.js";
import { expressionOf } from "./expression.js";
import { fromOf, referenceTo } from "./from.js";
import { keepAsText } from "./opaque.js";
import type { Language, TypeOracle } from "./oracle.js";
import { queryOf } from "./query.js";
import type { Resolver } from "./scope.js";

/** Most SQL has nothing to expand, and so need not be tokenized. */
export async function read(
  sql: Span,
  definitions: Definitions,
  parser: Parser,
  cte?: string,
): Promise<Expanded & Parsed> {
  const plain = splice(sql);
  const parsed = await parser.parse(plain).catch((error: unknown) => {
    if (!(error instanceof IngotError)) throw error;
  });
  if (parsed && !parsed.hasQualifiedCall && cte === undefined) return { sql: plain, passed: [], ...parsed };
  const expanded = await expand(sql, definitions, parser.tokenize, cte);
  return { ...expanded, ...(await parser.parse(expanded.sql)) };
}

export async function references(sql: Span, definitions: Definitions, parser: Parser): Promise<TableReference[]> {
  const { sql: text, tables } = await read(sql, definitions, parser);
  return tables.map((table) => referenceTo(table.path, origin(text, table)));
}

function resolverFor(catalog: Catalog, oracle: TypeOracle, argumentTypes: ArgumentTypes): Resolver {
  return {
    catalog,
    oracle,
    query: queryOf,
    from: fromOf,
    async expr(node, scope) {
      const expr = (await scope.intercept?.(node)) ?? (await expressionOf(node, scope));
      argumentTypes.note(node.span, expr.type);
      return expr;
    },
  };
}

export async function resolve(sql: Span, catalog: Catalog, { parser, oracle }: Language, cte?: string): Promise<Query> {
  const { tree, passed } = await read(sql, catalog, parser, cte);
  const argumentTypes = watchArguments(passed);
  const resolver = resolverFor(catalog, oracle, argumentTypes);
  try {
    const query = await queryOf(tree(), { resolver, ctes: [], levels: [] });
    argumentTypes.check();
    return query;
  } catch (error) {
    if (!(error instanceof Unresolved)) throw error;
    argumentTypes.check();
    const { sql: text } = await expand(sql, catalog, parser.tokenize, cte);
    return keepAsText(text, error.reason, catalog, { parser, oracle });
  }
}
