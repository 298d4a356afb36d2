import type { Span } from "./diagnostic.js";

export interface Token {
  /** A quoted identifier is a "word" too. */
  readonly kind: "word" | "string" | "number" | "symbol" | "comment";
  /** As written. */
  readonly text: string;
  readonly keyword: boolean;
  readonly span: Span;
}

export type Tokenize = (sql: Span) => Promise<readonly Token[]>;

export const isWord = (token: Token | undefined, word: string): boolean =>
  token?.kind === "word" && token.text.toLowerCase() === word;

export const isSymbol = (token: Token | undefined, symbol: string): boolean =>
  token?.kind === "symbol" && token.text === symbol;

export const quoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;
export const textLiteral = (text: string): string => `'${text.replaceAll("'", "''")}'`;

/** A word or a string without its quotes. */
export function unquoted({ text }: Token): string {
  const quote = text.charAt(0);
  return quote === '"' || quote === "'" ? text.slice(1, -1).replaceAll(quote + quote, quote) : text;
}

/** The position of the bracket that closes the one at `open`, or -1. */
export function closingBracket(tokens: readonly Token[], open: number): number {
  let depth = 0;
  for (let at = open; at < tokens.length; at++) {
    const token = tokens[at];
    if (token?.kind !== "symbol") continue;
    if ("([{".includes(token.text)) depth++;
    else if (")]}".includes(token.text) && --depth === 0) return at;
  }
  return -1;
}

/** Splits at each `separator` that is outside all brackets. Empty pieces are dropped. */
export function splitTokens(tokens: readonly Token[], separator: string): Token[][] {
  const pieces: Token[][] = [[]];
  let depth = 0;
  for (const token of tokens) {
    if (token.kind === "symbol" && "([{".includes(token.text)) depth++;
    if (token.kind === "symbol" && ")]}".includes(token.text)) depth--;
    if (depth === 0 && isSymbol(token, separator)) pieces.push([]);
    else pieces.at(-1)?.push(token);
  }
  return pieces.filter((piece) => piece.length > 0);
}
