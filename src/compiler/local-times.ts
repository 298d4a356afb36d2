/** A TIMESTAMP is in UTC, unless `AT TIME ZONE` made it. Then a clock's zone must not move it a second time. */
import { definitionsAt, lineageOf } from "../core/algebra/lineage.js";
import { outputsOf } from "../core/ir/build.js";
import type { Expr, Query, Scan } from "../core/ir/nodes.js";
import { childrenOf, mapScans } from "../core/ir/walk.js";
import { memoized } from "../core/memo.js";
import type { Model } from "../core/model/project.js";
import { textConstant } from "../core/reach/constants.js";
import { findNamed, isTemporal, isTimestamp, sameName } from "../core/types.js";

/** Whether a column of an input holds local times. */
export type OfInput = (scan: Scan, column: string) => Promise<boolean>;

const some = async (answers: readonly Promise<boolean>[]): Promise<boolean> =>
  (await Promise.all(answers)).includes(true);

export function isLocalColumn(query: Query, name: string, ofInput: OfInput): Promise<boolean> {
  const { ownerOf, definitionsOf } = lineageOf(query);
  const isLocal: (expr: Expr) => Promise<boolean> = memoized(async (expr: Expr) => {
    if (!isTemporal(expr.type) || expr.type.kind === "TIMESTAMPTZ") return false;
    if (expr.kind === "call" && expr.name === "timezone") return textConstant(expr.args[0])?.toUpperCase() !== "UTC";
    if (expr.kind !== "column") return some(childrenOf(expr).map(isLocal));
    const owner = ownerOf(expr.column);
    if (owner?.kind === "scan") return ofInput(owner, expr.column.name);
    return some((definitionsOf(expr.column) ?? []).map((each) => isLocal(each.expr)));
  });
  const position = outputsOf(query).findIndex((column) => sameName(column.name, name));
  return some((definitionsAt(query, position) ?? []).map((each) => isLocal(each.expr)));
}

/** The model and its query, with the clock marked as local where its SQL makes it so. */
export async function withLocalClock(
  model: Model,
  query: Query,
  ofInput: OfInput,
): Promise<{ readonly model: Model; readonly query: Query }> {
  const declared = model.clock;
  if (!declared?.zone || declared.encoding) return { model, query };
  const timestamp = [declared.column, declared.eventTime]
    .flatMap((name) => findNamed(outputsOf(query), name ?? "") ?? [])
    .find(({ type }) => isTimestamp(type));
  if (!timestamp || !(await isLocalColumn(query, timestamp.name, ofInput))) return { model, query };
  const clock = { ...declared, encoding: "local_time" as const };
  return {
    model: { ...model, clock },
    query: mapScans(query, (scan) => (scan.input === model.name && scan.clock ? { ...scan, clock } : scan)),
  };
}
