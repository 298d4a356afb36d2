import { failure, type Span } from "../diagnostic.js";
import { didYouMean } from "../suggest.js";
import { closingBracket, isSymbol, isWord, type Token, unquoted } from "../token.js";
import { findNamed } from "../types.js";
import { levelFrom } from "./tokens.js";

/** The CTEs of the WITH that opens a query, each with the position after its body. */
function leadingCtes(tokens: readonly Token[]): { name: string; end: number }[] {
  const ctes: { name: string; end: number }[] = [];
  let name = isWord(tokens[0], "with") ? tokens[isWord(tokens[1], "recursive") ? 2 : 1] : undefined;
  for (const at of levelFrom(tokens, 0)) {
    const opensBody =
      isSymbol(tokens[at], "(") && (isWord(tokens[at - 1], "as") || isWord(tokens[at - 1], "materialized"));
    if (!name || !opensBody) continue;
    const end = closingBracket(tokens, at) + 1;
    ctes.push({ name: unquoted(name), end });
    name = isSymbol(tokens[end], ",") ? tokens[end + 1] : undefined;
  }
  return ctes;
}

/** A query's WITH clause, as far as the end of this CTE. */
export function upToCte(tokens: readonly Token[], name: string, span: Span): readonly Token[] {
  const ctes = leadingCtes(tokens);
  const wanted = findNamed(ctes, name);
  if (wanted) return tokens.slice(0, wanted.end);
  const names = ctes.map((cte) => cte.name);
  throw failure({
    code: "unknown-cte",
    message: `The query has no CTE ${name}.`,
    help: names.length > 0 ? `${didYouMean(name, names)}Its CTEs are ${names.join(", ")}.` : "It has no WITH clause.",
    span,
  });
}
