/** What a statement of the user's may change, read from its tokens. It errs toward more. */
import { changesResults } from "../plan/basis.js";
import { isSymbol, isWord, type Token } from "../token.js";
import { isOneOf, levelFrom, nameAt, wordSet } from "./tokens.js";

export interface Effect {
  /** The dotted names of all that it may write, create or drop. Keywords and columns may be among them. */
  readonly names: readonly (readonly string[])[];
  /** It may also change what it does not name. */
  readonly anywhere?: boolean | undefined;
  /** Its text, if it changes a setting or a type on which results may depend. */
  readonly setting?: string | undefined;
  /** The macro that it creates. */
  readonly macro?: string | undefined;
}

/** Whether its table is fresh or rebuilt, these leave the same behind. */
const inert = wordSet(
  `select from values pivot unpivot describe show summarize analyze vacuum checkpoint force comment grant revoke
  install load begin start commit end export`,
);
const settings = wordSet("set reset pragma use");
const rowWriters = wordSet("insert update delete merge");
/** In a statement that writes one table, what follows one of these is only read. */
const afterTarget = wordSet("select values as set using where");

function namesIn(tokens: readonly Token[]): string[][] {
  const starts = tokens.flatMap((token, at) => (token.kind === "word" && !isSymbol(tokens[at - 1], ".") ? at : []));
  return starts.map((at) => nameAt(tokens, at).path);
}

const outermost = (statement: readonly Token[]): (Token | undefined)[] =>
  levelFrom(statement, 0).map((at) => statement[at]);

const writesRows = (statement: readonly Token[]): boolean =>
  statement.some((token) => token.keyword && isOneOf(token, rowWriters));

/** `COPY ... TO` and `EXPORT DATABASE`. */
export const writesFiles = (statement: readonly Token[]): boolean =>
  isWord(statement[0], "export") ||
  (isWord(statement[0], "copy") &&
    !isWord(statement[1], "from") &&
    outermost(statement).some((token) => isWord(token, "to")));

/** The words that may stand between the start of a statement and the name of what it writes. */
const leading = wordSet(
  `create or replace ignore temp temporary unique drop alter truncate insert update delete merge copy comment on into
  from table view macro function type schema sequence column if not exists`,
);

function subjectOf(statement: readonly Token[]): string[] {
  const at = statement.findIndex((token) => !isOneOf(token, leading));
  return nameAt(statement, at).path;
}

/** The name of what lasts beyond the session and is written: a table, a view, a macro or a type. */
export function writtenBy(statement: readonly Token[]): readonly string[] | undefined {
  const text = statement.map((token) => token.text).join(" ");
  const onIndex = /^create (unique )?index /i.test(text) ? statement.findIndex((token) => isWord(token, "on")) : -1;
  if (onIndex >= 0) return nameAt(statement, onIndex + 1).path;
  if (/^comment on column /i.test(text)) return subjectOf(statement).slice(0, -1);
  if (isWord(statement[0], "comment")) return subjectOf(statement);
  const isHarmless = /^(create (or replace )?(temp|temporary|secret|schema) |attach |detach )/i.test(text);
  const { names, macro } = effectOf(statement);
  return (isHarmless && !writesRows(statement)) || (names.length === 0 && !macro) ? undefined : subjectOf(statement);
}

/** The table or view whose rows or columns it changes by name. */
export function changedBy(statement: readonly Token[]): readonly string[] | undefined {
  const afterCtes = isWord(statement[0], "with")
    ? levelFrom(statement, 0).find((at) => isSymbol(statement[at - 1], ")") && isOneOf(statement[at], rowWriters))
    : 0;
  // Spark has INSERT OVERWRITE.
  const own = afterCtes === undefined ? [] : statement.slice(afterCtes).filter((token) => !isWord(token, "overwrite"));
  const changes =
    /^(insert|update|delete|merge|truncate|copy|(drop|alter|create( or replace)?) (table|view)(?! if not exists)) /i;
  return changes.test(own.map(({ text }) => text).join(" ")) && !writesFiles(own) ? subjectOf(own) : undefined;
}

/** `statement` has no comments. */
export function effectOf(statement: readonly Token[]): Effect {
  const [first] = statement;
  const text = statement.map((token) => token.text).join(" ");
  const isQuery = (isWord(first, "with") || isSymbol(first, "(")) && !writesRows(statement);
  const isRepeatable = /^create (unique )?(index|schema) if not exists /i.test(text);
  if (isOneOf(first, inert) || isQuery || isRepeatable || writesFiles(statement)) return { names: [] };
  if (isOneOf(first, settings)) {
    const name = statement.slice(1).find((token) => !/^(global|session|local)$/i.test(token.text));
    const isVariable = isWord(name, "variable");
    return { names: [], setting: !isVariable && changesResults(name?.text ?? "") ? text : undefined };
  }
  const macro = /^create (or replace )?(temp(orary)? )?(macro|function) /i.test(text)
    ? subjectOf(statement)
    : undefined;
  if (macro) return { names: [], macro: macro.at(-1) };
  if (/^(create (or replace )?|drop )type /i.test(text)) return { names: [subjectOf(statement)], setting: text };
  if (/^(call |execute |import |copy from database |(drop|alter) schema |drop .* cascade$)/is.test(text))
    return { names: namesIn(statement), anywhere: true };
  const hasOneTarget = isOneOf(first, rowWriters) || (isWord(first, "create") && !writesRows(statement));
  const end = hasOneTarget ? statement.findIndex((token) => isOneOf(token, afterTarget)) : -1;
  return { names: namesIn(end < 0 ? statement : statement.slice(0, end)) };
}
