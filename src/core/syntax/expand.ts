/**
 * Inlines a project's functions and variables, giving plain SQL of the model dialect. It works on tokens, because an
 * argument may be a fragment that no parser accepts alone, and because SQL that is kept as text needs it as well.
 */
import { type Diagnostic, failure, IngotError, type Span } from "../diagnostic.js";
import { limits } from "../limits.js";
import type { FunctionParam, SqlFunction } from "../model/project.js";
import { didYouMean } from "../suggest.js";
import { isSymbol, isWord, type Token, type Tokenize, unquoted } from "../token.js";
import { findNamed, sameName } from "../types.js";
import { matchArguments, readCall, type WrittenCall } from "./arguments.js";
import { upToCte } from "./cte.js";
import { type Edit, edit, type Part, type Spliced, splice } from "./splice.js";
import { asName, clockParentheses, cteOfModel, packedRow, structFields, variable } from "./sugar.js";
import {
  isName,
  isOneOf,
  isOperand,
  isParenthesized,
  isTablePosition,
  levelFrom,
  nameAt,
  significant,
  spanOf,
  startsQuery,
  wordSet,
} from "./tokens.js";

/** What a project defines for all of its SQL. */
export interface Definitions {
  readonly functions: readonly SqlFunction[];
  readonly vars: Readonly<Record<string, string>>;
}

/** An argument, whose type is known only once it has been resolved inside the body. */
export interface PassedArgument {
  readonly callee: SqlFunction;
  readonly param: FunctionParam;
  readonly span: Span;
}

/** A call that could not be expanded. A name that stands for nothing takes its place, so that the rest can be read. */
export interface FailedCall {
  readonly span: Span;
  readonly diagnostics: readonly Diagnostic[];
}

export interface Expanded {
  readonly sql: Spliced;
  readonly passed: readonly PassedArgument[];
  readonly failedCalls: readonly FailedCall[];
}

/** What stands in for a parameter. A "list" is a fragment of a select list or an ORDER BY, and may be empty. */
interface Binding {
  readonly name: string;
  readonly shape: "name" | "expression" | "list" | "query";
  readonly sql: Part;
}

/** The body that is being expanded. */
interface Site {
  readonly bindings: readonly Binding[];
  readonly callers: readonly SqlFunction[];
}

interface Expansion extends Definitions {
  readonly tokenize: Tokenize;
  readonly passed: PassedArgument[];
  readonly failedCalls: FailedCall[];
  calls: number;
}

const prefixes = wordSet("smelt ingot");
const listWords = wordSet("as asc desc nulls");
const MAX_CALLS = 20_000;

const takesList = ({ type = "" }: FunctionParam): boolean =>
  type.startsWith("SelectItems") || type.startsWith("OrderSpec");

const takesTable = ({ name, type }: FunctionParam, body: readonly Token[]): boolean =>
  type?.startsWith("TableExpr") ??
  body.some((token, at) => token.kind === "word" && sameName(unquoted(token), name) && isTablePosition(body, at));

async function bind(param: FunctionParam, written: readonly Token[], site: Site, run: Expansion): Promise<Binding> {
  const { name } = param;
  const tokens = isParenthesized(written) ? written.slice(1, -1) : written;
  if (tokens.length === 0) return { name, shape: "list", sql: "" };
  const inner = await expandTokens(tokens, site, run);
  if (startsQuery(tokens)) return { name, shape: "query", sql: inner };
  const [only] = tokens;
  const forwarded = only?.kind === "word" && tokens.length === 1 && findNamed(site.bindings, unquoted(only));
  if (forwarded) return { ...forwarded, name };
  const fragment = levelFrom(tokens, 0).some(
    (at) => isOneOf(tokens[at], listWords) || (param.type === undefined && isSymbol(tokens[at], ",")),
  );
  if (takesList(param) || fragment) return { name, shape: "list", sql: inner };
  return { name, shape: isName(tokens) ? "name" : "expression", sql: inner };
}

function substitute({ shape, sql }: Binding, tokens: readonly Token[], at: number): Edit {
  const token = tokens.slice(at, at + 1);
  if (sql === "") {
    const from = isSymbol(tokens[at - 1], ",") ? at - 1 : at;
    return edit(spanOf(tokens.slice(from, from === at && isSymbol(tokens[at + 1], ",") ? at + 2 : at + 1)));
  }
  // A bare name stays bare, so that it can also stand in USING or EXCLUDE.
  const bare = shape === "list" || (shape === "name" && !isWord(tokens[at - 1], "interval"));
  return bare ? edit(spanOf(token), sql) : edit(spanOf(token), "(", sql, ")");
}

/** Table arguments become CTEs around the body, so that no CTE of the body can capture a name in them. */
function withTables(tables: readonly Binding[], body: readonly Token[], sql: Spliced): Part[] {
  if (tables.length === 0) return [sql];
  const rowsOf = ({ shape, sql }: Binding): Part[] => (shape === "query" ? [sql] : ["SELECT * FROM ", sql]);
  // One CTE sees those before it, so with several, all arguments are read before any parameter's name is taken.
  const staged = (at: number): string => `_ingot_argument_${at + 1}`;
  const ctes: [string, Part[]][] =
    tables.length === 1
      ? tables.map((table) => [asName(table.name), rowsOf(table)])
      : [
          ...tables.map((table, at): [string, Part[]] => [staged(at), rowsOf(table)]),
          ...tables.map(({ name }, at): [string, Part[]] => [asName(name), [`SELECT * FROM ${staged(at)}`]]),
        ];
  const head = ctes.flatMap(([name, rows], at) => [at === 0 ? "WITH " : ", ", `${name} AS (`, ...rows, ")"]);
  if (isWord(body[0], "select") || isWord(body[0], "from")) return [...head, " ", sql];
  return [...head, " SELECT * FROM (", sql, ")"];
}

function checkRoom(callee: SqlFunction, span: Span, { callers }: Site, run: Expansion): void {
  if (callers.includes(callee)) {
    const cycle = [...callers.slice(callers.indexOf(callee)), callee].map(({ name }) => name);
    throw failure({
      code: "recursive-function",
      message: `${callee.name} calls itself: ${cycle.join(" -> ")}.`,
      help: "Calls are inlined, so they cannot recur. Use WITH RECURSIVE.",
      span,
    });
  }
  if (callers.length >= limits.nesting) throw tooLarge(`Functions are nested more than ${limits.nesting} deep.`, span);
  if (++run.calls > MAX_CALLS) throw tooLarge(`The query expands to more than ${MAX_CALLS} calls of functions.`, span);
}

const isLimit = ({ code }: Diagnostic): boolean => code === "too-large" || code === "recursive-function";

const tooLarge = (message: string, span: Span): Error =>
  failure({ code: "too-large", message, help: "Split the work between several models.", span });

async function defaultOf(callee: SqlFunction, written: Span, run: Expansion): Promise<readonly Token[]> {
  const tokens = significant(await run.tokenize(written));
  const used = tokens.find(
    (token, at) => token.kind === "word" && findNamed(callee.params, unquoted(token)) && isOperand(tokens, at),
  );
  if (!used) return tokens;
  throw failure({
    code: "bad-default",
    message: `A default of ${callee.name} uses the parameter ${used.text}.`,
    help: "Make the default NULL, and use COALESCE in the body.",
    span: used.span,
  });
}

async function inline(callee: SqlFunction, call: WrittenCall, site: Site, run: Expansion): Promise<Part[]> {
  checkRoom(callee, call.span, site, run);
  const callers = [...site.callers, callee];
  const body = significant(await run.tokenize(callee.body));
  if (body.length === 0) {
    throw failure({
      code: "syntax-error",
      message: `${callee.name} has no body.`,
      help: "Write one.",
      span: callee.span,
    });
  }
  const given = matchArguments(callee, call);
  const tables: Binding[] = [];
  const bindings: Binding[] = [];
  for (const param of callee.params) {
    const written = given.get(param);
    const tokens = written ?? (param.default ? await defaultOf(callee, param.default, run) : []);
    const binding = await bind(param, tokens, written ? site : { bindings: [], callers }, run);
    (takesTable(param, body) ? tables : bindings).push(binding);
    if (typeof binding.sql !== "string") run.passed.push({ callee, param, span: binding.sql.source });
  }
  return ["(", ...withTables(tables, body, await expandTokens(body, { bindings, callers }, run)), ")"];
}

function unknownFunction(name: string, span: Span, functions: readonly SqlFunction[]): IngotError {
  const known = functions.map((each) => each.name);
  return failure({
    code: "unknown-function",
    message: `The project defines no function ${name}.`,
    help: `${didYouMean(name, known)}A function's address is its folder and its name, without the file's name.`,
    span,
  });
}

/** The edit for a call of ours that starts at `at`, and the position after it. */
async function expandCall(
  tokens: readonly Token[],
  at: number,
  site: Site,
  run: Expansion,
): Promise<[Edit, number] | undefined> {
  const { path, next: open } = nameAt(tokens, at);
  if (path.length < 2 || !isSymbol(tokens[open], "(")) return undefined;
  const prefixed = isOneOf(tokens[at], prefixes);
  const name = path.slice(prefixed ? 1 : 0).join(".");
  const callee = findNamed(run.functions, name);
  if (!callee && !prefixed) return undefined;
  const call = readCall(tokens, at, open);
  try {
    if (callee) {
      const parts = await inline(callee, call, site, run);
      const spread = isSymbol(tokens[call.next], ".") && isSymbol(tokens[call.next + 1], "*");
      if (!spread) return [edit(call.span, ...parts), call.next];
      return [edit(spanOf(tokens.slice(at, call.next + 2)), "unnest", ...parts), call.next + 2];
    }
    if (sameName(name, "config.var")) return [variable(call, run.vars), call.next];
    if (sameName(name, "as_struct")) return [packedRow(call), call.next];
    throw unknownFunction(name, spanOf(tokens.slice(at, open)), run.functions);
  } catch (error) {
    // Going on past a limit would only do the work that the limit is there to stop.
    if (!(error instanceof IngotError) || error.diagnostics.some(isLimit)) throw error;
    run.failedCalls.push({ span: call.span, diagnostics: error.diagnostics });
    return [edit(call.span, "_ingot_failed_call"), call.next];
  }
}

async function expandTokens(tokens: readonly Token[], site: Site, run: Expansion): Promise<Spliced> {
  const edits: Edit[] = [];
  for (let at = 0; at < tokens.length; at++) {
    const token = tokens[at];
    if (isSymbol(token, "{")) edits.push(...structFields(tokens, at));
    edits.push(...clockParentheses(tokens, at));
    const cte = cteOfModel(tokens, at);
    if (cte) {
      edits.push(cte);
      at++;
    }
    if (token?.kind !== "word" || isSymbol(tokens[at - 1], ".")) continue;
    const binding = findNamed(site.bindings, unquoted(token));
    const call = isSymbol(tokens[at + 1], ".") ? await expandCall(tokens, at, site, run) : undefined;
    if (call) {
      edits.push(call[0]);
      at = call[1] - 1;
    } else if (binding && isOperand(tokens, at)) {
      edits.push(substitute(binding, tokens, at));
    }
  }
  const sql = splice(spanOf(tokens), edits);
  if (sql.text.length > limits.fileBytes)
    throw tooLarge("The query is over 4 MiB once functions are inlined.", sql.source);
  return sql;
}

/** The result has no comment or semicolon at its ends. With `cte`, it is the query that gives that CTE's rows. */
export async function expand(sql: Span, definitions: Definitions, tokenize: Tokenize, cte?: string): Promise<Expanded> {
  const all = significant(await tokenize(sql));
  const tokens = cte === undefined ? all : upToCte(all, cte, sql);
  if (tokens.length === 0) return { sql: splice(sql), passed: [], failedCalls: [] };
  const { functions, vars } = definitions;
  const run: Expansion = { functions, vars, tokenize, passed: [], failedCalls: [], calls: 0 };
  const text = await expandTokens(tokens, { bindings: [], callers: [] }, run);
  const whole = cte === undefined ? text : splice(sql, [edit(sql, text, ` SELECT * FROM ${asName(cte)}`)]);
  return { sql: whole, passed: run.passed, failedCalls: run.failedCalls };
}
