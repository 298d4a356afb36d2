/** DuckDB's own parser, through `json_serialize_sql`. */
import { failure, present, type Span, wholeFile } from "../../../core/diagnostic.js";
import { limits } from "../../../core/limits.js";
import { memoized } from "../../../core/memo.js";
import { type Parsed, type Parser, unsupported } from "../../../core/syntax/parser.js";
import { origin, type Spliced, splice } from "../../../core/syntax/splice.js";
import { significant } from "../../../core/syntax/tokens.js";
import { isSymbol } from "../../../core/token.js";
import type { Scratch } from "../scratch.js";
import { type Adapter, tooDeep } from "./adapter.js";
import { callsIn } from "./calls.js";
import { spanOfError } from "./offsets.js";
import { closePivots, isPivot } from "./open-pivots.js";
import { adaptQuery } from "./queries.js";
import { rangesIn } from "./ranges.js";
import { checkSize } from "./size.js";
import { filesIn, hasUnplacedTable, tablesIn } from "./tables.js";
import { createTokenizer } from "./tokenize.js";
import { partsOf, type RawQuery, type RawResult, type RawSelect } from "./tree.js";

const hasQualifiedCall = (node: object): boolean =>
  ("function_name" in node && "schema" in node && node.schema !== "") || partsOf(node).some(hasQualifiedCall);

/** Level by level, since the other walks recurse. One step of SQL is at most four levels of JSON. */
function isTooDeep(root: object): boolean {
  let level = [root];
  for (let depth = 0; depth < 4 * limits.nesting && level.length > 0; depth++) level = level.flatMap(partsOf);
  return level.length > 0;
}

const notOneQuery = (message: string, span: Span): Error =>
  failure({ code: "not-a-query", message, help: "Write one SELECT, with WITH for its steps.", span });

function syntaxError({ error_message: message, location }: RawResult & { error: true }, sql: Spliced): Error {
  const span = spanOfError(sql, location ?? "[0,0]");
  if (message.includes("expression depth")) return tooDeep(span);
  const [first = ""] = message.split("\n");
  return failure({
    code: "syntax-error",
    message: `${first.charAt(0).toUpperCase()}${first.slice(1, 200)}${first.endsWith(".") ? "" : "."}`,
    help: "Correct the SQL at or just before this place. Models are written in DuckDB's dialect.",
    span,
  });
}

export function createParser(scratch: Scratch): Parser {
  const tokenize = createTokenizer(scratch);
  const value = async (sql: string, argument: string): Promise<string> =>
    String((await scratch.rows(sql, argument))[0]?.[0]);
  const serialize = memoized(
    async (text: string): Promise<RawResult> => JSON.parse(await value("SELECT json_serialize_sql($1::VARCHAR)", text)),
  );
  const deserialize = memoized((json: string) => value("SELECT json_deserialize_sql($1::VARCHAR::JSON)", json));

  /** What follows `prefix` once the frame, with these parts in it, is printed. */
  async function spell(frame: string, prefix: string, parts: Partial<RawSelect>): Promise<string> {
    const result = await serialize(frame);
    const node = { ...present(result.error ? undefined : result.statements[0], "statement").node, ...parts };
    const json = JSON.stringify({ error: false, statements: [{ node }] }, (key, part) =>
      key.startsWith("query_location") ? undefined : part,
    );
    return (await deserialize(json)).slice(prefix.length);
  }

  function parsed(root: RawQuery, sql: Spliced): Parsed {
    const ranges = rangesIn(sql.text);
    const adapter: Adapter = {
      span: sql.source,
      depth: 0,
      locate(node) {
        const range = ranges.whole(node);
        return range && origin(sql, range);
      },
      query: adaptQuery,
      spellExpression: (node) => spell("SELECT 1", "SELECT ", { select_list: [node] }),
      spellTable: (node) => spell("SELECT * FROM t", "SELECT * FROM ", { from_table: node }),
    };
    return {
      tables: tablesIn(root, sql.text, ranges),
      hasUnplacedTable: () => hasUnplacedTable(root, ranges),
      files: () => filesIn(root),
      calls: () => callsIn(root),
      hasQualifiedCall: hasQualifiedCall(root),
      columnsDependOnRows: false,
      tree: () => adaptQuery(root, adapter),
    };
  }

  async function parseWithOpenPivots(sql: Spliced): Promise<Parsed> {
    const text = wholeFile("", sql.text);
    const tokens = significant(await tokenize(text));
    const closed = splice(text, closePivots(tokens));
    const result = await serialize(closed.text);
    const pivot = tokens.findLast((token) => isPivot(token) && token.span.end <= (closed.edits[0]?.start ?? 0));
    const [only, second] = result.error ? [] : result.statements;
    if (!pivot || !only || second) throw notOneQuery("This is not a query.", sql.source);
    const { tables, ...rest } = parsed(only.node, closed);
    return {
      ...rest,
      tables: tables.map((table) => {
        const { start, end } = origin(closed, table);
        return { ...table, start, end };
      }),
      columnsDependOnRows: true,
      tree() {
        throw unsupported("a PIVOT without a list of values", origin(sql, pivot.span));
      },
    };
  }

  async function parse(sql: Spliced): Promise<Parsed> {
    checkSize(sql);
    const result = await serialize(sql.text);
    if (result.error && result.error_type === "not implemented") return parseWithOpenPivots(sql);
    if (result.error) throw syntaxError(result, sql);
    const [only, second] = result.statements;
    if (!only) throw notOneQuery("There is no query here.", sql.source);
    if (isTooDeep(only.node)) throw tooDeep(sql.source);
    if (!second) return parsed(only.node, sql);
    const end = significant(await tokenize(wholeFile("", sql.text))).find((token) => isSymbol(token, ";"));
    throw notOneQuery("A second statement follows the query.", end ? origin(sql, end.span) : sql.source);
  }

  return { tokenize, parse };
}
