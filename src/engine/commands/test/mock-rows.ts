/** The rows that a test writes out, as typed queries. */
import { failure, nowhere, type Span, wholeFile } from "../../../core/diagnostic.js";
import { digest } from "../../../core/fingerprint.js";
import { bindColumns, cast, conform, emptyQuery, nullOf, outputsOf, selectAll, text } from "../../../core/ir/build.js";
import type { Expr, Query } from "../../../core/ir/nodes.js";
import type { MockRows, MockValue } from "../../../core/model/assertions.js";
import { didYouMean } from "../../../core/suggest.js";
import { DAY, formatInstant } from "../../../core/time.js";
import { type Field, findNamed, isInteger, isTimestamp, type SqlType, storedType, types } from "../../../core/types.js";
import type { Workspace } from "../../workspace.js";

/** A literal keeps its text until the type of its column is known. */
type Cell = Exclude<MockValue, { sql: string }> | Expr;

export interface WrittenColumn {
  readonly name: string;
  /** One for each row; NULL where a row leaves the column out. */
  readonly cells: readonly Cell[];
}

export type Written =
  { readonly columns: readonly WrittenColumn[]; readonly count: number } | { readonly query: Query };

const isExpr = (cell: Cell): cell is Expr => typeof cell === "object" && cell !== null;
const resolved = (ws: Workspace, sql: string): Promise<Query> => ws.resolve(wholeFile("<generated>", sql));

async function cellOf(ws: Workspace, value: MockValue): Promise<Cell> {
  if (typeof value !== "object" || value === null) return value;
  const query = await resolved(ws, `SELECT ${value.sql}\n`);
  const plain = query.kind === "select" && !query.from && !query.group ? query.items[0]?.expr : undefined;
  return plain ?? { kind: "scalar", query, type: outputsOf(query)[0]?.type ?? types.NULL, span: nowhere };
}

export async function written(ws: Workspace, rows: MockRows): Promise<Written> {
  if ("sql" in rows) return { query: await resolved(ws, rows.sql) };
  const entries = rows.map((row) => Object.entries(row).map(([name, value]) => ({ name, value })));
  const names = new Map(entries.flat().map(({ name }) => [name.toLowerCase(), name]));
  const columns = [...names.values()].map(async (name) => ({
    name,
    cells: await Promise.all(entries.map((row) => cellOf(ws, findNamed(row, name)?.value ?? null))),
  }));
  return { columns: await Promise.all(columns), count: rows.length };
}

/** The most digits that any literal has after its point. */
export const scaleOf = ({ cells }: WrittenColumn): number =>
  cells.reduce<number>((most, cell) => Math.max(most, /^[+-]?\d*\.(\d+)$/.exec(String(cell))?.[1]?.length ?? 0), 0);

/** Text that is shaped like a date, a timestamp or a decimal is one. */
function guessedType(column: WrittenColumn): SqlType {
  const cells = column.cells.filter((cell) => cell !== null);
  const allFit = (shape: RegExp): boolean => cells.every((cell) => shape.test(String(cell)));
  const expr = cells.find(isExpr);
  if (expr) return storedType(expr.type);
  if (cells.length === 0) return types.VARCHAR;
  if (cells.every((cell) => typeof cell === "boolean")) return types.BOOLEAN;
  if (cells.every((cell) => typeof cell === "bigint")) return allFit(/^-?\d{1,9}$/) ? types.INTEGER : types.BIGINT;
  if (cells.every((cell) => typeof cell !== "string")) return types.DOUBLE;
  if (allFit(/^\d{4}-\d\d-\d\d$/)) return types.DATE;
  if (allFit(/^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?$/)) return types.TIMESTAMP;
  return allFit(/^-?\d+\.\d+$/) ? { kind: "DECIMAL", precision: 38, scale: scaleOf(column) } : types.VARCHAR;
}

/** The columns of rows for which nothing else gives types. */
export const ownColumns = (rows: Written): readonly Field[] =>
  "query" in rows
    ? outputsOf(rows.query).map(({ name, type }) => ({ name, type: storedType(type) }))
    : rows.columns.map((column) => ({ name: column.name, type: guessedType(column) }));

export function refuseUnknownColumns(rows: Written, known: readonly Field[], owner: string, span: Span): void {
  const stray = ownColumns(rows).find(({ name }) => !findNamed(known, name));
  if (!stray) return;
  const names = known.map(({ name }) => name);
  throw failure({
    code: "unknown-column",
    span,
    message: `${owner} has no column ${stray.name}.`,
    help: `${didYouMean(stray.name, names)}Its columns are ${names.join(", ")}.`,
  });
}

/** A cast would round it in silence. */
export function refuseFractions(rows: Written, fields: readonly Field[], owner: string, span: Span): void {
  for (const { name, cells } of "columns" in rows ? rows.columns : []) {
    const fraction = cells.find((cell) => /^[+-]?\d*\.\d*[1-9]/.test(String(cell)));
    if (fraction === undefined || !isInteger(findNamed(fields, name)?.type ?? types.NULL)) continue;
    throw failure({
      code: "bad-value",
      span,
      message: `Column ${name} of ${owner} holds integers, and the mock gives it ${fraction}.`,
      help: "Write a whole number, or change the column's type.",
    });
  }
}

/** The rows with exactly these columns. `fill` gives the text of a column that no row names. */
export function typedRows(
  rows: Written,
  fields: readonly Field[],
  fill: (field: Field, row: number) => string | null = () => null,
): Query {
  if ("query" in rows) return conform(rows.query, fields);
  if (rows.count === 0) return emptyQuery(fields);
  const values = Array.from({ length: rows.count }, (_, row) =>
    fields.map((field) => {
      const column = findNamed(rows.columns, field.name);
      const cell = column ? (column.cells[row] ?? null) : fill(field, row);
      return cell === null ? nullOf(field.type) : cast(isExpr(cell) ? cell : text(String(cell)), field.type);
    }),
  );
  return selectAll({ kind: "values", rows: values, alias: "rows", columns: bindColumns(fields), span: nowhere });
}

const FIRST_RANDOM_DAY = Date.UTC(2030, 0, 1);

/** The text of a value that depends on nothing but `key`. Numbers are small and above 0; nested values are NULL. */
export function randomValue(type: SqlType, key: readonly unknown[]): string | null {
  const hex = digest(key);
  const below = (bound: number): number => Number.parseInt(hex.slice(0, 8), 16) % bound;
  if (isInteger(type)) return String(1 + below(100));
  if (isTimestamp(type)) return formatInstant(FIRST_RANDOM_DAY + below(3 * 86_400) * 1000);
  switch (type.kind) {
    case "DECIMAL":
      return `${type.precision > type.scale ? "" : "0."}${1 + below(9)}`;
    case "FLOAT":
    case "DOUBLE":
      return String((1 + below(400)) / 4);
    case "BOOLEAN":
      return String(below(2) === 0);
    case "DATE":
      return formatInstant(FIRST_RANDOM_DAY + below(3) * DAY);
    case "TIME":
      return `${below(24)}:00:00`;
    case "INTERVAL":
      return `${1 + below(100)} minutes`;
    case "UUID":
      return hex.padEnd(32, "0").slice(0, 32);
    // Digits can be cast to most things, and are JSON too.
    case "VARCHAR":
    case "JSON":
    case "BLOB":
      return String(1 + below(1_000_000));
    default:
      return null;
  }
}
