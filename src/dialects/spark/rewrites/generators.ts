/** Rows that are made in FROM become an `unnest` in a select list, the one form that Spark runs in every place. */

import { present } from "../../../core/diagnostic.js";
import { listOf, structOf } from "../../../core/held-types.js";
import {
  call,
  cast,
  compare,
  derived,
  ifElse,
  integer,
  literal,
  nullOf,
  ref,
  selectAll,
  text,
} from "../../../core/ir/build.js";
import type { Derived, Expr, From, FromItem, Generator, Query, Values } from "../../../core/ir/nodes.js";
import { isNumeric, types } from "../../../core/types.js";
import { constantOf } from "./limit.js";

const standingFor = ({ alias, columns, span }: FromItem, query: Query): Derived => ({
  kind: "derived",
  query,
  alias,
  columns,
  span,
});

/** Spark's own `range` needs no list in memory. It takes constants, and leaves out its end. */
function constantRange(generator: Generator): Generator | undefined {
  const values = generator.args.flatMap((arg) => constantOf(arg) ?? []);
  if (generator.name === "unnest" || generator.columns.length > 1 || values.length < generator.args.length)
    return undefined;
  const [start = 0n, end = 0n, step = 1n] = values.length === 1 ? [0n, ...values] : values;
  const past = generator.name === "range" ? end : end + (step > 0n ? 1n : -1n);
  if (step === 0n || BigInt.asIntN(64, past) !== past) return undefined;
  return {
    ...generator,
    name: "range",
    args: [start, past, step].map((value) => literal(String(value), types.BIGINT)),
  };
}

/** With `padded`, an empty list gives one row of NULLs, as the right side of a left join does. */
function unnested(generator: Generator, padded: boolean): Derived {
  const { name, args, columns, span } = generator;
  const type = listOf(present(columns[0]).type);
  const list = name === "unnest" ? cast(present(args[0]), type) : { ...call(name, args, type), span };
  const length = call("len", [list], types.BIGINT);
  const places = call("generate_series", [cast(integer(1), types.BIGINT), length], listOf(types.BIGINT));
  const items = columns.map((column, index) => {
    const all = index === 0 ? list : places;
    const hasRows = compare(">", length, cast(integer(0), types.BIGINT));
    const rows = padded ? ifElse(hasRows, all, call("list_value", [nullOf(column.type)], all.type)) : all;
    return { name: column.name, expr: call("unnest", [rows], column.type) };
  });
  return standingFor(generator, { kind: "select", items, span });
}

const isTrue = (expr: Expr | undefined): boolean =>
  expr === undefined ||
  (expr.kind === "cast" ? isTrue(expr.operand) : expr.kind === "literal" && expr.value === "true");

export function padGenerator(from: From): From {
  if (from.kind !== "join" || from.type !== "left" || from.right.kind !== "generator" || !isTrue(from.on)) return from;
  return { ...from, type: "inner", right: unnested(from.right, true), on: undefined };
}

export const lowerGenerator = (from: From): From =>
  from.kind === "generator" ? (constantRange(from) ?? unnested(from, false)) : from;

const isWritten = (expr: Expr): boolean =>
  expr.kind === "literal" ||
  (expr.kind === "cast" &&
    expr.operand.kind === "literal" &&
    (expr.operand.value === null ||
      (isNumeric(expr.type) && expr.mode === "implicit" && isNumeric(expr.operand.type))));

function asList(values: Values): Derived {
  const { columns, rows, span } = values;
  const tuple = structOf(columns);
  const argNames = columns.map(({ name }) => name);
  const list = call(
    "list_value",
    rows.map((row) => ({ ...call("struct_pack", row, tuple), argNames })),
    listOf(tuple),
  );
  const tuples = derived(
    { kind: "select", items: [{ name: "_row", expr: call("unnest", [list], tuple) }], span },
    "_values",
  );
  const row = ref(present(tuples.columns[0]));
  const items = columns.map(({ name, type }) => ({ name, expr: call("struct_extract", [row, text(name)], type) }));
  return standingFor(values, { ...selectAll(tuples), items });
}

/** Spark's VALUES holds only what it can work out while it plans. */
export const lowerValues = (from: From): From =>
  from.kind === "values" && !from.rows.every((row) => row.every(isWritten)) ? asList(from) : from;
