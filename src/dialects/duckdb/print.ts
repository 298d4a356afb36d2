/** The IR as DuckDB SQL. */

import { ROUGH_COUNT } from "../../core/ir/compose.js";
import { guardNeighbours } from "../../core/ir/guard-neighbours.js";
import type { Aggregate, Call, Cast, Column, Expr, Literal, Query, Scan, WindowCall } from "../../core/ir/nodes.js";
import { FINGERPRINT_HASH, ROW_HASH } from "../../core/ir/row-hash.js";
import { rewriteQuery } from "../../core/ir/walk.js";
import { quoteName, quoteTable, quoteText } from "../../core/quote.js";
import { foreignCatalog } from "../../core/relation.js";
import { isCollated, type SqlType, typeText } from "../../core/types.js";
import type { Dialect, Printer } from "../printer/dialect.js";
import { coerced, printList, printOrderings } from "../printer/expressions.js";
import { atLeast, atom, binds, type Printed, words } from "../printer/layout.js";
import { printExpression, printStatement } from "../printer/printer.js";
import { printFiles } from "./files.js";
import { clearNanSigns, UNSIGNED_NAN, withoutNanSign } from "./nan.js";
import { fingerprintHashSql, rowHashSql } from "./row-hash.js";

/** Whether DuckDB gives this type to the bare text. */
function isNatural(value: string, type: SqlType): boolean {
  if (type.kind === "BOOLEAN") return value === "true" || value === "false";
  if (type.kind === "DOUBLE") return /^-?[\d.]+e[-+]?\d+$/i.test(value);
  const [, whole, fraction] = /^-?(\d*)(?:\.(\d*))?$/.exec(value) ?? [];
  if (whole === undefined || whole + (fraction ?? "") === "") return false;
  if (fraction !== undefined) {
    return (
      type.kind === "DECIMAL" && type.scale === fraction.length && type.precision === whole.length + fraction.length
    );
  }
  const size = BigInt(whole);
  return type.kind === (size < 2n ** 31n ? "INTEGER" : size < 2n ** 63n ? "BIGINT" : size < 2n ** 127n && "HUGEINT");
}

const collate = (type: SqlType): string =>
  "collation" in type && type.collation ? ` COLLATE ${type.collation.split(".").map(quoteName).join(".")}` : "";

/** The type in a column's definition, which can hold no collation inside a nested type. */
export const columnType = (type: SqlType): string => typeText(type) + collate(type);

/** A cast cannot name a collation, so a nested type takes its own from a value that is never chosen. */
function typedNull(type: SqlType): string {
  if (!isCollated(type)) return `CAST(NULL AS ${typeText(type)})`;
  const like = (value: string): string => `CASE WHEN false THEN ${value} END`;
  if (type.kind === "LIST") return like(`[${typedNull(type.element)}]`);
  if (type.kind === "MAP") return like(`MAP {${typedNull(type.key)}: ${typedNull(type.value)}}`);
  if (type.kind !== "STRUCT") return `(CAST(NULL AS VARCHAR)${collate(type)})`;
  const fields = type.fields.map(({ name, type }) => `${name && `${quoteName(name)} := `}${typedNull(type)}`);
  return like(`${type.fields.every(({ name }) => name) ? "struct_pack" : "row"}(${fields.join(", ")})`);
}

function printLiteral({ value, type }: Literal): Printed {
  if (value === null) return atom(type.kind === "NULL" ? "NULL" : `CAST(NULL AS ${typeText(type)})`);
  if (type.kind === "VARCHAR") return atom(quoteText(value));
  if (!isNatural(value, type)) return atom(`CAST(${quoteText(value)} AS ${typeText(type)})`);
  return { text: value, binds: value.startsWith("-") ? binds.sum : binds.atom };
}

const prefixedTypes = new Set(["DATE", "TIMESTAMP", "TIMESTAMPTZ", "INTERVAL"]);

function printCast({ operand, type, mode }: Cast, printer: Printer): Printed {
  if (operand.kind === "literal" && operand.value === null && isCollated(type)) return atom(typedNull(type));
  const { text } = printer.expr(operand);
  if (mode !== "try" && operand.kind === "literal" && text.startsWith("'") && prefixedTypes.has(type.kind)) {
    return atom(`${type.kind} ${text}`);
  }
  return atom(`${mode === "try" ? "TRY_CAST" : "CAST"}(${text} AS ${typeText(type)})`);
}

const spelledOperators = new Map([
  ["~~", "LIKE"],
  ["!~~", "NOT LIKE"],
  ["~~*", "ILIKE"],
  ["!~~*", "NOT ILIKE"],
  ["~~~", "GLOB"],
]);

const strengths = new Map<string, number>([
  ["+", binds.sum],
  ["-", binds.sum],
  ["*", binds.product],
  ["/", binds.product],
]);

function printOperator(name: string, [left, right]: readonly Printed[]): Printed {
  const [first, second] = [left, right].map((operand) => operand && atLeast(operand, binds.atom));
  if (!left || !right) return { text: `${name}${first}`, binds: binds.operator };
  const strength = strengths.get(name);
  if (strength) return { text: `${atLeast(left, strength)} ${name} ${atLeast(right, strength + 1)}`, binds: strength };
  return { text: `${first} ${spelledOperators.get(name) ?? name} ${second}`, binds: binds.comparison };
}

/** Syntax that looks like a call: quoted, it would name a function that does not exist. */
const callSyntax = new Set(["coalesce", "grouping", "try"]);

function printCall({ name, args, argNames, type }: Call, printer: Printer): Printed {
  if (name === UNSIGNED_NAN && args[0]) return atom(withoutNanSign(atLeast(printer.expr(args[0]), binds.atom), type));
  if (name === ROW_HASH || name === FINGERPRINT_HASH) {
    const values = args.map((arg) => ({ sql: atLeast(printer.expr(arg), binds.atom), type: arg.type }));
    return atom(name === ROW_HASH ? rowHashSql(values) : `CAST(${fingerprintHashSql(values)} AS HUGEINT)`);
  }
  const printed = args.map((arg) => (name === "coalesce" ? coerced(arg, printer) : printer.expr(arg)));
  // Among a function's arguments `->` would be read as a lambda.
  if (name !== "->" && /^[^\p{L}\d_]+$/u.test(name)) return printOperator(name, printed);
  const head = name === "->" ? "json_extract" : callSyntax.has(name) ? name : quoteName(name);
  const named = printed.map(({ text }, at) =>
    argNames?.[at] === undefined ? text : `${quoteName(argNames[at])} := ${text}`,
  );
  return atom(`${head}(${named.join(", ")})`);
}

function printFolding(call: Aggregate | WindowCall, printer: Printer): string {
  const inside = words([
    call.distinct && "DISTINCT",
    call.name === "count" && call.args.length === 0 ? "*" : printList(call.args, printer),
    printOrderings(call.orderBy, printer),
    call.kind === "window" && call.ignoreNulls && "IGNORE NULLS",
  ]);
  return words([
    `${quoteName(call.name === ROUGH_COUNT ? "approx_count_distinct" : call.name)}(${inside})`,
    call.filter && `FILTER (WHERE ${printer.expr(call.filter).text})`,
  ]);
}

function printRelation({ relation }: Scan): string {
  switch (relation.kind) {
    case "table":
      return quoteTable(relation);
    case "files":
      return printFiles(relation);
    // Only for printed SQL. A run reads it through `backends/in-place`.
    case "foreign":
      return quoteTable({ ...relation.table, catalog: foreignCatalog(relation.connection) });
    case "external":
      return relation.sql;
  }
}

const dialect: Dialect = {
  name: quoteName,
  literal: printLiteral,
  cast: printCast,
  call: printCall,
  lambda: (params, body) => `lambda ${params.join(", ")}: ${body}`,
  folding: printFolding,
  relation: printRelation,
  generator: ({ name, args, columns }, printer) =>
    `${name}(${printList(args, printer)})${columns.length > 1 ? " WITH ORDINALITY" : ""}`,
  join: ({ type, asof }) => words([asof && "ASOF", type !== "inner" && type.toUpperCase(), "JOIN"]),
  // The text may end in a comment.
  opaque: ({ parts }) =>
    `${parts.map((part) => (typeof part === "string" ? part : `(${printQuery(part)})`)).join("")}\n`,
  castsImplicitly: true,
  materializes: true,
};

export const printQuery = (query: Query): string =>
  printStatement(rewriteQuery(query, { expr: (node) => clearNanSigns(guardNeighbours(node)) }), dialect);

export const printExpr = (expr: Expr, named?: ReadonlyMap<Column, string>): string =>
  printExpression(expr, dialect, named);
