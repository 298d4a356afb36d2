/** Types from DuckDB's own binder, asked once for each signature. */
import { present, type Span } from "../../core/diagnostic.js";
import { emptyQuery } from "../../core/ir/build.js";
import type { Expr } from "../../core/ir/nodes.js";
import { quoteName } from "../../core/quote.js";
import type { Meeting, TypeOracle } from "../../core/resolve/oracle.js";
import { didYouMean } from "../../core/suggest.js";
import { Unresolved, unsupported } from "../../core/syntax/parser.js";
import { type Field, type SqlType, scalarKinds, types, typeText } from "../../core/types.js";
import { spanOfError } from "./parse/offsets.js";
import { printQuery } from "./print.js";
import type { Rejection, Scratch } from "./scratch.js";
import { callSignature, comparisonSignature, isOperator, meetingSignature } from "./signature.js";

/** Those of `duckdb_functions()` whose stability is not CONSISTENT, the macros over them, and readers of the clock that it misses. */
const volatileFunctions = new Set(
  `ago current_catalog current_connection_id current_database current_date current_localtime current_localtimestamp
  current_query current_query_id current_schema current_schemas current_setting current_transaction_id currval
  gen_random_uuid get_current_time get_current_timestamp getvariable in_search_path nextval now pg_conf_load_time
  pg_postmaster_start_time random setseed setval stats today transaction_timestamp txid_current uuid uuidv4
  uuidv7`.split(/\s+/),
);

const callSyntax = new Set(["coalesce", "grouping", "try", "if"]);

const typeNames = (operands: readonly Expr[]): string =>
  [...new Set(operands.flatMap(({ type }) => (type.kind === "NULL" ? [] : [typeText(type)])))].join(" and ");

function explain(rejection: Rejection, span: Span): Unresolved {
  const { exception_message: text, error_subtype: subtype, candidates = "", call = "", name } = rejection;
  if (subtype === "MISSING_ENTRY") {
    const what = rejection.type === "Type" ? "type" : "function";
    const nearest = candidates.split(",")[0]?.split(".").at(-1);
    const help = `${nearest && `Did you mean ${nearest}? `}Use one of DuckDB's ${what}s.`;
    return new Unresolved({ code: `unknown-${what}`, message: `There is no ${what} ${name}.`, help, span });
  }
  if (subtype === "COLUMN_NOT_FOUND") {
    const names = candidates.split(",").filter(Boolean);
    const help = `${didYouMean(name ?? "", names)}Check its spelling and the FROM clause.`;
    return new Unresolved({ code: "unknown-column", message: `There is no column ${name}.`, help, span });
  }
  if (subtype === "NO_MATCHING_FUNCTION") {
    const message = `There is no ${call.replaceAll("STRING_LITERAL", "VARCHAR").replaceAll("_LITERAL", "")}.`;
    const forms = text
      .split("\n")
      .map((line) => line.trim())
      .filter((line) => line.includes(" -> "));
    const help = `Check the arguments, or cast them.${forms.length > 0 && forms.length <= 4 ? ` It takes ${forms.join("; ")}.` : ""}`;
    return new Unresolved({ code: "type-mismatch", message, help, span });
  }
  const [first = ""] = text.split("\n");
  return new Unresolved({
    code: "bad-call",
    message: first.endsWith(".") ? first : `${first}.`,
    help: "Check the arguments, or cast them.",
    span,
  });
}

/** A comparison keeps every digit after the point, where a result would rather keep those before it. */
function comparedAs(type: SqlType, operands: readonly Expr[]): SqlType {
  if (type.kind !== "DECIMAL") return type;
  const scale = operands.reduce(
    (most, each) => Math.max(most, each.type.kind === "DECIMAL" ? each.type.scale : 0),
    type.scale,
  );
  return { ...type, scale };
}

export function createOracle(scratch: Scratch): TypeOracle {
  async function columns(sql: string, span: Span): Promise<readonly Field[]> {
    const described = await scratch.describe(sql);
    if ("rejection" in described) throw explain(described.rejection, span);
    return described.columns;
  }

  async function firstType(sql: string): Promise<SqlType | undefined> {
    const described = await scratch.describe(sql);
    return "columns" in described ? described.columns[0]?.type : undefined;
  }

  /** Equality also casts where no result would, and then text takes the type of the other side. */
  async function forcedType(operands: readonly Expr[], op: string): Promise<SqlType | undefined> {
    if (!(await firstType(comparisonSignature(operands, op)))) return undefined;
    const others = operands.filter(({ type }) => type.kind !== "VARCHAR" && type.kind !== "NULL");
    return firstType(meetingSignature(others.length > 0 ? others : operands, "union"));
  }

  async function commonType(operands: readonly Expr[], meeting: Meeting, span: Span): Promise<SqlType> {
    const compares = meeting !== "result" && meeting !== "values" && meeting !== "union";
    const type =
      (await firstType(meetingSignature(operands, meeting))) ?? (compares && (await forcedType(operands, meeting)));
    if (type) return compares ? comparedAs(type, operands) : type;
    const message = `${typeNames(operands)} cannot be ${compares ? "compared" : "mixed"}.`;
    throw new Unresolved({ code: "type-mismatch", message, help: "Cast one of them to the other's type.", span });
  }

  return {
    commonType,
    async parseType(text, span) {
      const plain = scalarKinds.find((kind) => kind === text);
      return plain ? types[plain] : present((await columns(`SELECT CAST(NULL AS ${text})`, span))[0], "column").type;
    },
    async resultType(call) {
      const [column, other] = await columns(callSignature(call), call.span);
      const spreads =
        call.name === "unnest" && call.kind === "call" && (call.argNames || call.args[0]?.type.kind === "STRUCT");
      if (!column || other || spreads) throw unsupported(`${call.name} where it may give several columns`, call.span);
      return column.type;
    },
    async isBuiltIn(name, inFrom) {
      if (isOperator(name) || callSyntax.has(name)) return true;
      const described = await scratch.describe(`${inFrom ? "FROM" : "SELECT"} ${quoteName(name)}()`);
      return !("rejection" in described) || described.rejection.error_subtype !== "MISSING_ENTRY";
    },
    async isAggregate(name, arity) {
      if (isOperator(name) || callSyntax.has(name)) return false;
      // An aggregate is turned down in WHERE before its arguments are looked at. Macros over aggregates are too.
      const described = await scratch.describe(
        `SELECT 1 WHERE ${quoteName(name)}(${Array(arity).fill("NULL").join(", ")})`,
      );
      return "rejection" in described && described.rejection.exception_message.includes("cannot contain aggregates");
    },
    async findMistake(sql) {
      const described = await scratch.describe(sql.text);
      if (!("rejection" in described) || !described.rejection.location) return undefined;
      // The target may have functions, types and files that are unknown here.
      if (described.rejection.exception_type !== "Binder") return undefined;
      return explain(described.rejection, spanOfError(sql, described.rejection.location)).reason;
    },
    emptyTable: (fields) => `(${printQuery(emptyQuery(fields))})`,
    isVolatile: (name, arity) => volatileFunctions.has(name) || (name === "age" && arity === 1),
    async selectedNames(selectList, names, span) {
      const row = names.map((name) => `NULL AS ${quoteName(name)}`).join(", ");
      return (await columns(`SELECT ${selectList} FROM (SELECT ${row})`, span)).map(({ name }) => name);
    },
  };
}
