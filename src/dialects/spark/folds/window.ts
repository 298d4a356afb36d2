/** Window functions. Spark has no FILTER, DISTINCT, EXCLUDE or inner ORDER BY on them. */
import { listOf } from "../../../core/held-types.js";
import { not } from "../../../core/ir/build.js";
import type { Expr, WindowCall } from "../../../core/ir/nodes.js";
import { type SqlType, types } from "../../../core/types.js";
import { convert, toBoolean } from "../casts/convert.js";
import { alike, any, as, field, filter, is, lift, none, tuple, when } from "../native.js";
import { type Area, byName, constantNumber, refuse } from "../rule.js";
import { unwrapped } from "../values/keys.js";
import { applied, collector, type Emit, nativeArguments, simplified, throughList } from "./aggregate.js";
import { edgePosition, framed, type Over, rowsBetween, unframed } from "./frames.js";
import type { FoldRule } from "./rows.js";
import { foldRule } from "./table.js";

type WindowRule = (call: WindowCall, ...args: Expr[]) => Expr;

const native = (
  call: WindowCall,
  over: Over,
  name: string,
  type: SqlType,
  args: readonly Expr[],
  ignoreNulls = false,
): Expr => ({
  ...call,
  ...over,
  name,
  type,
  args,
  ignoreNulls,
  distinct: false,
  filter: undefined,
  orderBy: [],
});

const emitter =
  (call: WindowCall, over: Over): Emit =>
  (name, type, value, other) => {
    const [start, end] = edgesOf(over);
    // Spark rejects a frame that ends before it starts.
    const [kept, frame] =
      start > end
        ? [as(none, value.type), rowsBetween(0, 0)]
        : [call.filter ? when(toBoolean(call.filter), value) : value, over.frame];
    return native(call, { ...over, frame }, name, type, nativeArguments(name, kept, other), name === "nth_value");
  };

const edgesOf = ({ frame }: Over): readonly [number, number] =>
  frame ? [edgePosition(frame.start, -Infinity), edgePosition(frame.end, Infinity)] : [-Infinity, 0];

/** The list of a struct over the frame, without the rows that EXCLUDE names. */
function excluding(call: WindowCall, over: Over, row: Expr): Expr {
  const collect = (value: Expr, frame = over.frame): Expr =>
    emitter(call, { ...over, frame })("collect_list", listOf(value.type), value);
  const exclude = call.frame?.exclude;
  if (exclude === "current row" && over.frame?.unit === "rows") {
    const [start, end] = edgesOf(over);
    return alike(
      "concat",
      collect(row, rowsBetween(start, Math.min(end, -1))),
      collect(row, rowsBetween(Math.max(start, 1), end)),
    );
  }
  const place = (name: string): Expr => native(call, unframed(call), name, types.INTEGER, []);
  const [peers, self] = [place("rank"), place("row_number")];
  const kept = filter(collect(tuple([row, peers, self])), (item) => {
    const [isPeer, isSelf] = [is(field(item, 1), "=", peers), is(field(item, 2), "=", self)];
    return exclude === "group" ? not(isPeer) : exclude === "ties" ? any(not(isPeer), isSelf) : not(isSelf);
  });
  return unwrapped(kept);
}

function overFrame(call: WindowCall, rule: FoldRule): Expr {
  const over = framed(call);
  if (call.frame?.exclude) return throughList(call, rule, (row) => excluding(call, over, row));
  const emit = emitter(call, over);
  return call.distinct || call.orderBy.length > 0
    ? throughList(call, rule, collector(emit))
    : applied(call, rule, emit);
}

function overPartition(call: WindowCall, name: string, type: SqlType, args: readonly Expr[] = []): Expr {
  if (call.orderBy.length > 0)
    refuse(`${call.name}() with an ORDER BY among its arguments`, "Put the order in OVER (...).");
  return native(call, unframed(call), name, type, args, call.ignoreNulls);
}

const ranking =
  (name: string, type: SqlType): WindowRule =>
  (call) =>
    overPartition(call, name, type);

const neighbour =
  (direction: number): WindowRule =>
  (call, value, distance?: Expr, fallback?: Expr) => {
    if (distance?.kind === "literal" && distance.value === null) return none;
    const rows = direction * (distance ? constantNumber(distance, "a number of rows") : 1);
    if (rows === 0) return value;
    const args = [convert(value, call.type), lift(Math.abs(rows)), ...(fallback ? [convert(fallback, call.type)] : [])];
    return overPartition(call, rows < 0 ? "lag" : "lead", call.type, args);
  };

/** A NULL is wrapped to get past the primitives, unless it is to be ignored. */
const positioned = (call: WindowCall, primitive: "first" | "last" | "nth_value", position?: Expr): Expr =>
  overFrame(call, (rows, value) => {
    const wrapped = call.ignoreNulls ? value : tuple([value]);
    const found = rows.fold(primitive, wrapped.type, wrapped, position);
    return call.ignoreNulls ? found : field(found, 0);
  });

export const windows: Area<WindowRule> = {
  title: "Window functions",
  rules: {
    row_number: ranking("row_number", types.INTEGER),
    rank: ranking("rank", types.INTEGER),
    "dense_rank rank_dense": ranking("dense_rank", types.INTEGER),
    percent_rank: ranking("percent_rank", types.DOUBLE),
    cume_dist: ranking("cume_dist", types.DOUBLE),
    ntile: (call, count) =>
      overPartition(call, "ntile", types.INTEGER, [lift(constantNumber(count, "a number of buckets"))]),
    lag: neighbour(-1),
    lead: neighbour(1),
    "first_value first": (call) => positioned(call, "first"),
    "last_value last": (call) => positioned(call, "last"),
    nth_value: (call, _, position) => {
      const n = constantNumber(position, "a row's position");
      return n < 1 ? none : positioned(call, "nth_value", lift(n));
    },
  },
  limits: [
    "Frame offsets, and the numbers that `lag`, `lead`, `ntile` and `nth_value` take, must be constants.",
    "A RANGE frame is measured in months or in shorter units, not both.",
    "Rankings, `lag` and `lead` take no ORDER BY among their arguments.",
  ],
};

const rules = new Map(byName(windows.rules));

export function lowerWindow(call: WindowCall): Expr {
  const rule = rules.get(call.name);
  if (rule) return rule(call, ...call.args);
  const plain = simplified(call);
  return overFrame(plain, foldRule(plain));
}
