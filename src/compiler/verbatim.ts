/** SQL of another tool's project keeps that tool's meaning, so the target is given it as it is written. */

import type { Reader, Transaction } from "../backends/backend.js";
import { placedIn } from "../backends/embedded/errors.js";
import { type Diagnostic, present, type Span, wholeFile } from "../core/diagnostic.js";
import type { Opaque } from "../core/ir/nodes.js";
import { abilitiesOf } from "../core/model/abilities.js";
import type { TextResult } from "../core/result.js";
import { edit, splice } from "../core/syntax/splice.js";
import { clockParentheses } from "../core/syntax/sugar.js";
import { levelFrom, spanOf } from "../core/syntax/tokens.js";
import { isSymbol, isWord, splitTokens, type Token, unquoted } from "../core/token.js";
import type { Field } from "../core/types.js";
import { classify } from "../dialects/duckdb/declarations.js";
import { quoteName as sparkName } from "../dialects/spark/quote.js";
import type { CompileContext } from "./context.js";
import { relocations } from "./relocation.js";

const codeOf = async ({ frontEnd }: CompileContext, sql: Span): Promise<Token[]> =>
  (await frontEnd.tokenize(sql)).filter(({ kind }) => kind !== "comment");

export async function columnsOfText(
  reader: Pick<Reader, "describe">,
  text: string,
  sql: Span,
): Promise<readonly Field[]> {
  const described = reader.describe({ kind: "external", sql: `(${text}\n)` });
  return present(await described.catch((error) => Promise.reject(placedIn(sql, error))), "query's columns").columns;
}

/** A query for DuckDB that is not bound, so it lists no columns. */
export async function unbound(ws: CompileContext, sql: Span): Promise<Opaque> {
  const tokens = await codeOf(ws, sql);
  const end = tokens.findLast((token) => !isSymbol(token, ";"))?.span.end ?? sql.end;
  const edits = [...tokens.flatMap((_, at) => clockParentheses(tokens, at)), ...(await relocations(ws, sql, tokens))];
  const reason: Diagnostic = {
    code: "verbatim",
    span: sql,
    message: "This SQL runs as it is written.",
    help: "Run it on DuckDB.",
  };
  return { kind: "opaque", parts: [splice({ ...sql, end }, edits).text], columns: [], reason, span: sql };
}

export async function verbatim(ws: CompileContext, sql: Span, reader: Pick<Reader, "describe">): Promise<Opaque> {
  const query = await unbound(ws, sql);
  return { ...query, columns: await columnsOfText(reader, query.parts.join(""), sql) };
}

const bracketsWork = ([first]: readonly Token[]): boolean =>
  ["begin", "start", "commit", "end"].some((word) => isWord(first, word));

function isBareInsert(statement: readonly Token[]): boolean {
  const outermost = levelFrom(statement, 0).map((at) => statement[at]);
  const has = (word: string): boolean => outermost.some((token) => isWord(token, word));
  const starts = isWord(statement[0], "insert") || (isWord(statement[0], "with") && has("insert"));
  return starts && !has("returning");
}

/** It only reads. A statement that writes may begin with WITH too. */
export async function isQuery(ws: CompileContext, sql: Span): Promise<boolean> {
  if ((await classify(sql, ws.frontEnd.tokenize)).kind !== "query") return false;
  const tokens = await codeOf(ws, sql);
  const follows = (at: number): boolean => isSymbol(tokens[at - 1], ")");
  const writes = (at: number): boolean =>
    ["insert", "update", "delete", "merge"].some((word) => isWord(tokens[at], word));
  return !(isWord(tokens[0], "with") && levelFrom(tokens, 0).some((at) => follows(at) && writes(at)));
}

/** It is one query, and no statement follows. */
export async function isOnlyQuery(ws: CompileContext, text: string): Promise<boolean> {
  const sql = wholeFile("<statement>", text);
  return splitTokens(await codeOf(ws, sql), ";").length === 1 && isQuery(ws, sql);
}

/** The DuckDB backend must see each INSERT by itself, to keep it from a fault of that engine. */
async function runOneByOne(transaction: Pick<Transaction, "script">, tokens: readonly Token[]): Promise<TextResult> {
  let result: TextResult = { columns: [], rows: [] };
  for (const statement of splitTokens(tokens, ";").filter((each) => each.length > 0 && !bracketsWork(each))) {
    const { text } = splice(
      spanOf(statement),
      statement.flatMap((_, at) => clockParentheses(statement, at)),
    );
    result = await transaction.script(text, { isBareInsert: isBareInsert(statement) });
  }
  return result;
}

/**
 * Runs a hook, a script or a template's query. Its own BEGIN and COMMIT are left out, since it runs in a transaction.
 * For Spark a query is lowered; in any other statement only the quotes of names change.
 */
export async function runStatements(
  ws: CompileContext,
  transaction: Pick<Transaction, "script" | "rows">,
  text: string,
): Promise<TextResult> {
  const written = wholeFile("<statement>", text);
  const moved = await relocations(ws, written, await codeOf(ws, written));
  const sql = wholeFile("<statement>", splice(written, moved).text);
  const { dialect, isDatabase } = abilitiesOf(ws.project.target);
  const onSpark = dialect === "spark";
  if (onSpark && (await isQuery(ws, sql))) return transaction.rows(await ws.resolve(sql));
  const tokens = await codeOf(ws, sql);
  if (isDatabase) return runOneByOne(transaction, tokens);
  const brackets = splitTokens(tokens, ";").filter(bracketsWork);
  const names = onSpark ? tokens.filter(({ kind, text }) => kind === "word" && text.startsWith('"')) : [];
  const edits = [
    ...brackets.map((each) => edit(spanOf(each))),
    ...tokens.flatMap((_, at) => clockParentheses(tokens, at)),
    ...names.map((name) => edit(name.span, sparkName(unquoted(name)))),
  ];
  return transaction.script(splice(sql, edits).text);
}
