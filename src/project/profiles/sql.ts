/** SQL put together from ingot's text and the user's, which keeps its place. It is read by tokens. */
import { type Span, textOf } from "../../core/diagnostic.js";
import { significant } from "../../core/syntax/tokens.js";
import { closingBracket, isSymbol, isWord, quoted, splitTokens, type Token, type Tokenize } from "../../core/token.js";
import { spliced } from "../jinja/index.js";

export type Sql = readonly (string | Span)[];

export const sql = (strings: TemplateStringsArray, ...values: readonly (string | Span | Sql)[]): Sql =>
  strings.flatMap((text, at) => [text, values[at] ?? []].flat());

export const joined = (parts: readonly Sql[], separator = ", "): Sql =>
  parts.flatMap((part, at) => (at === 0 ? part : [separator, ...part]));

export const allOf = (conditions: readonly Sql[]): Sql =>
  conditions.length === 0 ? ["true"] : sql`(${joined(conditions, ") AND (")})`;

export const plainText = (text: Sql): string =>
  text.map((piece) => (typeof piece === "string" ? piece : textOf(piece))).join("");

/** How a model's SQL names a node. */
export const addressOf = (name: string): string => ["ingot", ...name.split(".").map(quoted)].join(".");

export const tokensOf = async (tokenize: Tokenize, place: Span, text: Sql): Promise<Token[]> =>
  significant(await tokenize(spliced(place, text)));

/** What to put in place of the tokens from some position up to `next`. */
export type Rule = (tokens: readonly Token[], at: number) => { readonly sql: Sql; readonly next: number } | undefined;

export function rewrite(tokens: readonly Token[], rule: Rule = () => undefined): Sql {
  const pieces: (string | Span)[] = [];
  for (let at = 0, token = tokens[0]; token; token = tokens[at]) {
    if (at > 0 && tokens[at - 1]?.span.end !== token.span.start) pieces.push(" ");
    const replaced = rule(tokens, at) ?? { sql: [token.span], next: at + 1 };
    pieces.push(...replaced.sql);
    at = replaced.next;
  }
  return pieces;
}

export interface Call {
  /** In lower case. */
  readonly name: string;
  readonly span: Span;
  readonly distinct: boolean;
  /** Between the parentheses, after any DISTINCT. */
  readonly inner: readonly Token[];
  readonly args: readonly (readonly Token[])[];
  readonly start: number;
  /** The position after the closing parenthesis. */
  readonly next: number;
}

export function callAt(tokens: readonly Token[], start: number): Call | undefined {
  const token = tokens[start];
  if (token?.kind !== "word" || !isSymbol(tokens[start + 1], "(") || isSymbol(tokens[start - 1], ".")) return undefined;
  const close = closingBracket(tokens, start + 1);
  if (close < 0) return undefined;
  const distinct = isWord(tokens[start + 2], "distinct");
  const inner = tokens.slice(start + (distinct ? 3 : 2), close);
  const args = splitTokens(inner, ",");
  return { name: token.text.toLowerCase(), span: token.span, distinct, inner, args, start, next: close + 1 };
}

/** Outermost first. */
export const callsIn = (tokens: readonly Token[]): Call[] => tokens.flatMap((_, at) => callAt(tokens, at) ?? []);

/** The clause of this name that follows at `at`, such as `FILTER (...)`. */
export const clauseAt = (tokens: readonly Token[], at: number, name: string): Call | undefined =>
  isWord(tokens[at], name) ? callAt(tokens, at) : undefined;
