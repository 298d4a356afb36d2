/** Reading runs of tokens that have no comments among them. */
import { present, type Span } from "../diagnostic.js";
import { closingBracket, isSymbol, isWord, type Token, unquoted } from "../token.js";

export const isOneOf = (token: Token | undefined, words: ReadonlySet<string>): boolean =>
  token?.kind === "word" && words.has(token.text.toLowerCase());

export const wordSet = (words: string): ReadonlySet<string> => new Set(words.split(/\s+/));

export const isOpening = (token: Token | undefined): boolean => token?.kind === "symbol" && "([{".includes(token.text);
export const isClosing = (token: Token | undefined): boolean => token?.kind === "symbol" && ")]}".includes(token.text);

/** The tokens must not be empty. */
export const spanOf = (tokens: readonly Token[]): Span => ({
  ...present(tokens[0], "token").span,
  end: present(tokens.at(-1), "token").span.end,
});

/** Without comments and final semicolons. */
export function significant(tokens: readonly Token[]): Token[] {
  const code = tokens.filter(({ kind }) => kind !== "comment");
  return code.slice(0, code.findLastIndex((token) => !isSymbol(token, ";")) + 1);
}

/** The dotted name that starts at `at`, and the position after it. */
export function nameAt(tokens: readonly Token[], at: number): { path: string[]; next: number } {
  const path: string[] = [];
  for (let next = at; ; next += 2) {
    const token = tokens[next];
    if (token?.kind !== "word") return { path, next: Math.max(at, next - 1) };
    path.push(unquoted(token));
    if (!isSymbol(tokens[next + 1], ".")) return { path, next: next + 1 };
  }
}

export const isName = (tokens: readonly Token[]): boolean =>
  tokens.length > 0 && nameAt(tokens, 0).next === tokens.length;

/** The positions from `from` that are outside all brackets, up to the bracket that closes their level. */
export function levelFrom(tokens: readonly Token[], from: number): number[] {
  const positions: number[] = [];
  for (let at = from; at < tokens.length && !isClosing(tokens[at]); at++) {
    positions.push(at);
    if (isOpening(tokens[at])) at = Math.max(at, closingBracket(tokens, at));
  }
  return positions;
}

/** The position of the bracket that encloses `at`, or -1. */
export function enclosingBracket(tokens: readonly Token[], at: number): number {
  let depth = 0;
  return tokens.findLastIndex((token, position) => {
    if (position >= at) return false;
    if (isClosing(token)) depth++;
    return isOpening(token) && depth-- === 0;
  });
}

const queryStarts = wordSet("select with from values pivot unpivot");

export const startsQuery = (tokens: readonly Token[]): boolean => isOneOf(tokens[0], queryStarts);

export const isParenthesized = (tokens: readonly Token[]): boolean =>
  isSymbol(tokens[0], "(") && closingBracket(tokens, 0) === tokens.length - 1;

const callsWithFrom = wordSet("extract substring trim overlay");

/** Whether a table's name is due at this position. */
export function isTablePosition(tokens: readonly Token[], at: number): boolean {
  if (isWord(tokens[at - 1], "join")) return true;
  if (!isWord(tokens[at - 1], "from") || isWord(tokens[at - 2], "distinct")) return false;
  return !isOneOf(tokens[enclosingBracket(tokens, at) - 1], callsWithFrom);
}

const beforeOperand = wordSet(
  `select distinct all where and or not when then else case by on having qualify between in like ilike glob escape to
  from limit offset interval zone for if rows range groups using both leading trailing exclude`,
);

/** Whether the word here stands for a value, and is not an alias, a field, a type, a unit or the name of something. */
export function isOperand(tokens: readonly Token[], at: number): boolean {
  const [before, after] = [tokens[at - 1], tokens[at + 1]];
  if (after?.kind === "string" || ["(", "=>", ":="].some((symbol) => isSymbol(after, symbol))) return false;
  if (isWord(after, "as") && isSymbol(tokens[at + 2], "(")) return false;
  if (isSymbol(after, ":") && !isSymbol(tokens[enclosingBracket(tokens, at)], "[")) return false;
  if (before?.kind !== "symbol") return before === undefined || isOneOf(before, beforeOperand);
  if (before.text === "(" && isWord(tokens[at - 2], "extract")) return false;
  return !isClosing(before) && before.text !== "." && before.text !== "::";
}
