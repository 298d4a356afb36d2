/** Tokens nested by their parentheses, in SQL where some may not be closed yet. */
import { isSymbol, isWord, type Token } from "../token.js";
import { isOneOf, isTablePosition, startsQuery, wordSet } from "./tokens.js";

export interface Group {
  readonly kind: "group";
  readonly isQuery: boolean;
  readonly pieces: readonly Piece[];
  /** Between its parentheses, at any depth. */
  readonly tokens: readonly Token[];
}

export type Piece = Token | Group;

export const tokenOf = (piece: Piece | undefined): Token | undefined => (piece?.kind === "group" ? undefined : piece);

const clauseWords = wordSet("select having qualify join union limit");

/** No expression goes on past this word. */
const startsClause = (tokens: readonly Token[], at: number): boolean =>
  isOneOf(tokens[at], clauseWords) ||
  isTablePosition(tokens, at + 1) ||
  (isWord(tokens[at], "where") && !isSymbol(tokens[at - 1], "(")) ||
  (isWord(tokens[at], "group") && isWord(tokens[at + 1], "by"));

/** While more are opened than closed, those of an expression end where a clause starts. */
export function nested(tokens: readonly Token[]): Group {
  const count = (symbol: string): number => tokens.filter((token) => isSymbol(token, symbol)).length;
  let [at, unclosed] = [0, count("(") - count(")")];

  function group(depth: number): Group {
    const [from, pieces]: [number, Piece[]] = [at, []];
    const isQuery = depth === 0 || startsQuery(tokens.slice(at, at + 1));
    const upTo = (end: number): Group => ({ kind: "group", isQuery, pieces, tokens: tokens.slice(from, end) });
    for (let token = tokens[at]; token; token = tokens[at]) {
      if (!isQuery && unclosed > 0 && startsClause(tokens, at)) {
        unclosed--;
        break;
      }
      at++;
      if (!isSymbol(token, ")")) pieces.push(isSymbol(token, "(") ? group(depth + 1) : token);
      else if (depth > 0) return upTo(at - 1);
    }
    return upTo(at);
  }

  return group(0);
}
