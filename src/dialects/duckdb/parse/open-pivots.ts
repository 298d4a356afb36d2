/** A PIVOT that finds its values in the data has no parse tree. With a list put in, it has one that shows its tables. */
import { type Edit, edit } from "../../../core/syntax/splice.js";
import { isOneOf, isOpening, levelFrom, startsQuery, wordSet } from "../../../core/syntax/tokens.js";
import { closingBracket, isSymbol, isWord, type Token } from "../../../core/token.js";

const pivots = wordSet("pivot pivot_wider");
const afterKeys = wordSet("using group order limit offset union intersect except");

export const isPivot = (token: Token): boolean => isOneOf(token, pivots);

const after = (token: Token | undefined, text: string): Edit[] =>
  token ? [edit({ start: token.span.end, end: token.span.end }, text)] : [];

/** `IN (SELECT ...)`, with the IN at `at`, becomes a list of one subquery. */
function listOfSubquery(tokens: readonly Token[], at: number): Edit[] {
  if (!isWord(tokens[at], "in") || !startsQuery(tokens.slice(at + 2, at + 3))) return [];
  return [...after(tokens[at + 1], "coalesce(("), ...after(tokens[closingBracket(tokens, at + 1)], "))")];
}

/** `key` holds the positions of its tokens that are outside brackets. */
function closeKey(tokens: readonly Token[], key: readonly number[]): Edit[] {
  const [first, last] = [key[0], key.at(-1)];
  if (first === undefined || last === undefined) return [];
  if (key.some((at) => isWord(tokens[at], "in"))) return key.flatMap((at) => listOfSubquery(tokens, at));
  const end = isOpening(tokens[last]) ? closingBracket(tokens, last) : last;
  return [...after(tokens[first - 1], "("), ...after(tokens[end], ") IN (NULL)")];
}

function closePivot(tokens: readonly Token[], keyword: number): Edit[] {
  const level = levelFrom(tokens, keyword + 1);
  const on = level.find((at) => isWord(tokens[at], "on"));
  const inside = isSymbol(tokens[keyword + 1], "(") ? levelFrom(tokens, keyword + 2) : [];
  if (inside.some((at) => isWord(tokens[at], "for"))) return inside.flatMap((at) => listOfSubquery(tokens, at));
  if (on === undefined) return [];
  const rest = level.filter((at) => at > on);
  const stop = rest.findIndex((at) => isOneOf(tokens[at], afterKeys));
  const keys: number[][] = [[]];
  for (const at of stop < 0 ? rest : rest.slice(0, stop)) {
    if (isSymbol(tokens[at], ",")) keys.push([]);
    else keys.at(-1)?.push(at);
  }
  return keys.flatMap((key) => closeKey(tokens, key));
}

export const closePivots = (tokens: readonly Token[]): Edit[] =>
  tokens.flatMap((token, at) => (isPivot(token) ? closePivot(tokens, at) : []));
