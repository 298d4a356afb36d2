/** Spellings of smelt's that the model dialect has other words for. */
import { failure } from "../diagnostic.js";
import { didYouMean } from "../suggest.js";
import { closingBracket, isSymbol, isWord, splitTokens, type Token, unquoted } from "../token.js";
import type { WrittenCall } from "./arguments.js";
import { type Edit, edit } from "./splice.js";
import { isName, isParenthesized, spanOf } from "./tokens.js";

const quoted = (text: string, quote: string): string => quote + text.replaceAll(quote, quote + quote) + quote;

/** Other engines take CURRENT_TIMESTAMP(), and DuckDB only CURRENT_TIMESTAMP. */
export function clockParentheses(tokens: readonly Token[], at: number): Edit[] {
  const isCall = isWord(tokens[at], "current_timestamp") && !isSymbol(tokens[at - 1], ".");
  return isCall && isSymbol(tokens[at + 1], "(") && isSymbol(tokens[at + 2], ")")
    ? [edit(spanOf(tokens.slice(at + 1, at + 3)), " ")]
    : [];
}

export const asName = (name: string): string => quoted(name, '"');

/** `smelt.config.var('name')` is a text literal. */
export function variable({ args, span }: WrittenCall, vars: Readonly<Record<string, string>>): Edit {
  const [token, ...rest] = args.flatMap(({ tokens }) => tokens);
  if (token?.kind !== "string" || rest.length > 0) {
    const message = "A variable is read by one literal name.";
    throw failure({ code: "bad-variable", message, help: "Write smelt.config.var('name').", span });
  }
  const name = unquoted(token);
  const value = Object.hasOwn(vars, name) ? vars[name] : undefined;
  if (value !== undefined) return edit(span, quoted(value, "'"));
  throw failure({
    code: "unknown-variable",
    message: `There is no variable ${name}.`,
    help: `${didYouMean(name, Object.keys(vars))}Declare it under vars in the project file.`,
    span: token.span,
  });
}

/** `smelt.as_struct(o EXCEPT a, b)` packs the columns of `o`. */
export function packedRow({ args, span }: WrittenCall): Edit {
  const [[table, except, ...first] = [], ...others] = args.map(({ tokens }) => tokens);
  const dropped = [isParenthesized(first) ? first.slice(1, -1) : first, ...others].flatMap((each) =>
    splitTokens(each, ","),
  );
  if (table?.kind !== "word" || (except ? !isWord(except, "except") : others.length > 0) || !dropped.every(isName)) {
    const help = "Write smelt.as_struct(alias) or smelt.as_struct(alias EXCEPT a, b).";
    throw failure({ code: "syntax-error", message: "as_struct takes the alias of a table.", help, span });
  }
  const exclude = except ? ` EXCLUDE (${dropped.map((name) => name.at(-1)?.text).join(", ")})` : "";
  return edit(span, `struct_pack(*COLUMNS(${table.text}.*${exclude}))`);
}

/** `{a AS x, b}` is `{x: a, b: b}`. The brace is at `open`. Gives edits around the values, never inside them. */
export function structFields(tokens: readonly Token[], open: number): Edit[] {
  return splitTokens(tokens.slice(open + 1, Math.max(open, closingBracket(tokens, open))), ",").flatMap((field) => {
    const { start } = spanOf(field);
    const key = edit({ start, end: start }, `${field.at(-1)?.text}: `);
    if (isName(field)) return [key];
    return field.length > 2 && isWord(field.at(-2), "as") ? [key, edit(spanOf(field.slice(-2)))] : [];
  });
}

/** Starts the last part of a table's path when that part names a CTE of the model. */
export const CTE_MARK = "#";

/** `model#cte`, with the mark at `at`, becomes one more part of the name. */
export function cteOfModel(tokens: readonly Token[], at: number): Edit | undefined {
  const [model, mark, cte] = [tokens[at - 1], tokens[at], tokens[at + 1]];
  if (!mark || !isSymbol(mark, CTE_MARK) || model?.kind !== "word" || cte?.kind !== "word") return undefined;
  return edit(spanOf([mark, cte]), `.${asName(CTE_MARK + unquoted(cte))}`);
}
