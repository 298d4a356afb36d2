/** Carries an input's clock up to the rows that are grouped, through the subqueries that leave it out. */
import { sidesOf } from "../algebra/operators.js";
import type { Span } from "../diagnostic.js";
import { call, cast, outputsOf, ref, text } from "../ir/build.js";
import { timeUnder } from "../ir/clock.js";
import type { Expr, From, Query, Scan } from "../ir/nodes.js";
import { subexpressions } from "../ir/walk.js";
import { sameExpr } from "../resolve/grouping.js";
import type { Clock } from "../time.js";
import { findNamed, isTemporal, types } from "../types.js";

export interface Threaded<Node> {
  readonly node: Node;
  readonly clock: Clock;
  /** The reference to the input whose clock it is. */
  readonly span: Span;
}

/** One row's hour, or else its day: a value that lies in the same partition and that many rows share. */
function bucket(value: Expr, { clock: { grain }, span }: Omit<Threaded<unknown>, "node">): Expr {
  const time = value.type.kind === "DATE" && grain !== "hour" ? value : cast(value, types.TIMESTAMP);
  const rounded = grain === "hour" ? call("date_trunc", [text("hour"), time], types.TIMESTAMP) : cast(time, types.DATE);
  return rounded === value ? value : { ...rounded, span };
}

const HIDDEN = "_ingot_partition";

/** The partition if these keys settle it, or else that of a key which is a time made from the clock. Reach bounds the rest. */
function partitionFrom(
  keys: readonly Expr[] | undefined,
  partition: Expr,
  source: Threaded<unknown>,
): Expr | undefined {
  const parts = subexpressions(partition).filter(({ kind }) => kind !== "literal");
  const isPart = (expr: Expr): boolean => parts.some((part) => sameExpr(expr, part));
  if (!keys || keys.some(isPart)) return partition;
  const time = keys.find((key) => isTemporal(key.type) && subexpressions(key).some(isPart));
  return time && bucket(time, source);
}

/** The query with one more column at the end. */
function throughQuery(query: Query, skip: (scan: Scan) => boolean): Threaded<Query> | undefined {
  if (query.kind === "set") {
    const threaded =
      query.op === "union" && query.all ? query.branches.map((branch) => throughQuery(branch, skip)) : [];
    const [first] = threaded;
    const branches = threaded.flatMap((each) =>
      each && (each.clock.grain === "hour") === (first?.clock.grain === "hour") ? each.node : [],
    );
    if (!first || branches.length < threaded.length) return undefined;
    return {
      ...first,
      node: { ...query, branches, columns: [...query.columns, ...outputsOf(first.node).slice(-1)] },
    };
  }
  if (query.kind !== "select" || !query.from) return undefined;
  const inner = threadClock(query.from, skip);
  if (!inner) return undefined;
  const { from } = inner.node;
  // Another column must not split the groups, or the rows that DISTINCT takes for one.
  const determining = query.group ? (query.group.sets ? [] : query.group.keys) : undefined;
  const distinguishing = query.distinct?.on.length === 0 ? query.items.map(({ expr }) => expr) : undefined;
  const grouped = partitionFrom(determining, inner.node.partition, inner);
  const partition = grouped && partitionFrom(distinguishing, grouped, inner);
  if (!partition) return undefined;
  return { ...inner, node: { ...query, from, items: [...query.items, { name: HIDDEN, expr: partition }] } };
}

/** The first clocked input that no outer join pads, and the partition of each row by that input's clock. */
export function threadClock(
  from: From,
  skip: (scan: Scan) => boolean,
): Threaded<{ readonly from: From; readonly partition: Expr }> | undefined {
  if (from.kind === "scan") {
    const { clock, span } = from;
    const column = clock && !skip(from) ? findNamed(from.columns, clock.column) : undefined;
    return (
      clock &&
      column && { clock, span, node: { from, partition: bucket(timeUnder(ref(column, span), clock), { clock, span }) } }
    );
  }
  if (from.kind === "join") {
    for (const { name, isPresent } of sidesOf(from)) {
      const inner = isPresent && threadClock(from[name], skip);
      if (inner) return { ...inner, node: { ...inner.node, from: { ...from, [name]: inner.node.from } } };
    }
    return undefined;
  }
  if (from.kind !== "derived" && from.kind !== "cte") return undefined;
  const inner = throughQuery(from.kind === "cte" ? from.cte.query : from.query, skip);
  const type = inner && outputsOf(inner.node).at(-1)?.type;
  if (!inner || !type) return undefined;
  const column = { name: HIDDEN, type };
  const item: From = {
    kind: "derived",
    query: inner.node,
    alias: from.alias,
    columns: [...from.columns, column],
    span: from.span,
  };
  return { ...inner, node: { from: item, partition: ref(column, from.span) } };
}
