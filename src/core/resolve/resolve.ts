/** From the text of a query to the typed IR. */
import { distinct, IngotError, type Span } from "../diagnostic.js";
import type { Query } from "../ir/nodes.js";
import { type Expanded, expand } from "../syntax/expand.js";
import { type Parsed, type Parser, Unresolved } from "../syntax/parser.js";
import { origin, splice } from "../syntax/splice.js";
import { type ArgumentTypes, watchArguments } from "./argument-types.js";
import type { Catalog, Definitions, TableReference } from "./catalog.js";
import { expressionOf } from "./expression.js";
import { fromOf, referenceTo } from "./from.js";
import { allMistakes, isMistake } from "./mistakes.js";
import { keepAsText } from "./opaque.js";
import type { Language, TypeOracle } from "./oracle.js";
import { queryOf } from "./query.js";
import { type Resolver, resolveExpr } from "./scope.js";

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
  if (parsed && !parsed.hasQualifiedCall && cte === undefined)
    return { sql: plain, passed: [], failedCalls: [], ...parsed };
  const expanded = await expand(sql, definitions, parser.tokenize, cte);
  const reparsed = await parser.parse(expanded.sql).catch((error: unknown) => {
    // What stands in for a failed call may be what does not parse.
    const failed = expanded.failedCalls.flatMap(({ diagnostics }) => diagnostics);
    throw failed.length > 0 ? new IngotError(distinct(failed)) : error;
  });
  return { ...expanded, ...reparsed };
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
    recover: async (work) => work(),
    tentative: (node, scope) =>
      resolveExpr(node, scope).catch((error: unknown) => {
        if (!(error instanceof Unresolved)) throw error;
        return undefined;
      }),
    async expr(node, scope) {
      const expr = (await scope.intercept?.(node)) ?? (await expressionOf(node, scope));
      argumentTypes.note(node.span, expr.type);
      return expr;
    },
  };
}

function checkArguments(argumentTypes: ArgumentTypes): void {
  const mistakes = argumentTypes.mistakes();
  if (mistakes.length > 0) throw new IngotError(mistakes);
}

/** A query with mistakes throws them all in one error. */
export async function resolve(sql: Span, catalog: Catalog, { parser, oracle }: Language, cte?: string): Promise<Query> {
  const text = await read(sql, catalog, parser, cte);
  if (text.failedCalls.length > 0) throw await allMistakes({ read: text, catalog, oracle });

  async function untilFirstMistake(): Promise<Query> {
    const argumentTypes = watchArguments(text.passed);
    const resolver = resolverFor(catalog, oracle, argumentTypes);
    try {
      const query = await queryOf(text.tree(), { resolver, ctes: [], levels: [] });
      checkArguments(argumentTypes);
      return query;
    } catch (error) {
      if (!(error instanceof Unresolved)) throw error;
      checkArguments(argumentTypes);
      const expanded = await expand(sql, catalog, parser.tokenize, cte);
      return keepAsText(expanded.sql, error.reason, catalog, { parser, oracle });
    }
  }

  return untilFirstMistake().catch(async (error: unknown) => {
    throw isMistake(error) ? await allMistakes({ read: text, catalog, oracle }, error) : error;
  });
}
