/** On a first build there is no previous output, and SQL that reads one must still be whole. */
import { isSymbol, isWord, quoted, type Token, unquoted } from "../../core/token.js";
import { joined, type Sql, sql } from "./sql.js";
import { absentBlock } from "./template.js";

/** What a template prints for a previous output that is not there. */
export const NO_PREVIOUS = "_ingot_no_previous";

const isAny = (token: Token | undefined, ...words: string[]): boolean => words.some((word) => isWord(token, word));
const isOperator = (token: Token | undefined): boolean => isAny(token, "union", "all", "distinct", "by", "name");

const selectsAll = (tokens: readonly Token[]): boolean =>
  tokens.some(
    (token, at) => isSymbol(token, "*") && (isWord(tokens[at - 1], "select") || isSymbol(tokens[at - 1], ".")),
  );

/** No rows, under every name that these tokens might use as a column. NULL takes the type of what it meets. */
export function emptyOutput(tokens: readonly Token[]): Sql {
  const words = tokens.filter(({ kind }) => kind === "word").map(unquoted);
  const names = new Map(words.map((word) => [word.toLowerCase(), word]));
  return sql`(SELECT ${joined([...names.values()].map((name) => [`NULL AS ${quoted(name)}`]))} WHERE false)`;
}

/** The tokens around a skipped block without the UNION that joined it to them, if there is one. */
function withoutUnion(before: readonly Token[], after: readonly Token[]): Token[] | undefined {
  if (isWord(after[0], "union")) return [...before, ...after.slice(after.findIndex((token) => !isOperator(token)))];
  const last = before.findLastIndex((token) => !isOperator(token) || isWord(token, "union"));
  return isWord(before[last], "union") ? [...before.slice(0, last), ...after] : undefined;
}

/**
 * Drops the Handlebars blocks that have nothing to read, and all other comments. A block that is a whole query stays,
 * over an empty output, since it may name the columns of a UNION; one that selects `*` goes with its UNION.
 */
export function withoutAbsentBlocks(all: readonly Token[]): Token[] {
  const marks = Object.values(absentBlock);
  const tokens = all.filter(({ kind, text }) => kind !== "comment" || marks.includes(text));
  const close = tokens.findIndex(({ text }) => text === absentBlock.close);
  const open = tokens.findLastIndex(({ text }, at) => at < close && text === absentBlock.open);
  if (open < 0) return tokens.filter(({ kind }) => kind !== "comment");
  const [before, block, after] = [tokens.slice(0, open), tokens.slice(open + 1, close), tokens.slice(close + 1)];
  const isQuery = isAny(block[0], "select", "with") && !isAny(block.at(-1), "union", "all");
  if (!isQuery) return withoutAbsentBlocks([...before, ...after]);
  return withoutAbsentBlocks((selectsAll(block) && withoutUnion(before, after)) || [...before, ...block, ...after]);
}
