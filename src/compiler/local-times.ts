/** A TIMESTAMP is in UTC, unless `AT TIME ZONE` made it, or it was made from a date. Then a clock's zone must not move it a second time. */
import { type Definition, definitionsAt, lineageOf } from "../core/algebra/lineage.js";
import { outputsOf } from "../core/ir/build.js";
import type { Expr, Query, Scan } from "../core/ir/nodes.js";
import { childrenOf, mapScans } from "../core/ir/walk.js";
import { memoized } from "../core/memo.js";
import type { Model } from "../core/model/project.js";
import { isConstant, textConstant } from "../core/reach/constants.js";
import { integerIn } from "../core/reach/integers.js";
import { isUtc } from "../core/time.js";
import { findNamed, isTemporal, isTimestamp, sameName } from "../core/types.js";

/** Whether a column of an input holds local times. */
export type OfInput = (scan: Scan, column: string) => Promise<boolean>;

const valuesIn = (definitions: readonly Definition[] = []): Expr[] => definitions.map(({ expr }) => expr);

export function isLocalColumn(query: Query, name: string, ofInput: OfInput): Promise<boolean> {
  const { ownerOf, definitionsOf } = lineageOf(query);
  async function areLocal(exprs: readonly Expr[]): Promise<boolean> {
    const times = exprs.filter((expr) => isTemporal(expr.type) && !isConstant(expr));
    return times.length > 0 && !(await Promise.all(times.map(isLocal))).includes(false);
  }
  const isLocal: (expr: Expr) => Promise<boolean> = memoized(async (expr: Expr) => {
    if (expr.type.kind === "TIMESTAMPTZ") return false;
    if (expr.type.kind === "DATE" || integerIn(expr)?.encoding === "yyyymmdd") return true;
    if (expr.kind === "call" && expr.name === "timezone") return !isUtc(textConstant(expr.args[0]) ?? "");
    if (expr.kind !== "column") return areLocal(childrenOf(expr));
    const owner = ownerOf(expr.column);
    return owner?.kind === "scan" ? ofInput(owner, expr.column.name) : areLocal(valuesIn(definitionsOf(expr.column)));
  });
  const position = outputsOf(query).findIndex((column) => sameName(column.name, name));
  return areLocal(valuesIn(definitionsAt(query, position)));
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
