/** Queries that show whether a safety override is false of the rows. */
import { conform, derived, selectAll } from "../ir/build.js";
import { rowInWindows } from "../ir/clock.js";
import type { Expr, Query, Select } from "../ir/nodes.js";
import { clausesOf, freeColumns, nodesOf, subexpressions } from "../ir/walk.js";
import { threadClock } from "../keys/thread-clock.js";
import { type Clock, mergeWindows, partitionsIn, type Window, windowsOf } from "../time.js";
import { sameName, typeText } from "../types.js";
import type { Subject } from "./analysis.js";
import { asTime, type KeyedRows, unionOf } from "./breaches.js";
import type { Waivable } from "./demand.js";

/** The values that the rows share which the construct sees together. */
function keysOf(waived: Waivable, select: Select): readonly Expr[] | undefined {
  // The solver's nodes are restated, and keep only their spans.
  if (waived.kind !== "window") {
    if (select.span !== waived.node.span) return undefined;
    return waived.kind === "group" ? select.group?.keys : waived.kind === "distinct" ? select.distinct?.on : undefined;
  }
  const calls = clausesOf(select).flatMap(subexpressions);
  const call = calls.find(({ kind, span }) => kind === "window" && span === waived.node.span);
  return call?.kind === "window" ? call.partitionBy : undefined;
}

const isRowwise = (key: Expr): boolean =>
  subexpressions(key).every(({ kind }) => kind !== "aggregate" && kind !== "window");

/** The keys and times of the rows that the construct is given, where it has keys and their time can be told. */
export function rowsSeenBy(waived: Waivable, query: Query, { grain }: Clock): KeyedRows | undefined {
  const [found, another] = nodesOf(query).queries.flatMap((select) => {
    const keys = select.kind === "select" ? keysOf(waived, select) : undefined;
    return select.kind === "select" && keys ? [{ select, keys }] : [];
  });
  if (!found?.select.from || another || found.select.group?.sets) return undefined;
  const { select, keys } = found;
  const threaded = threadClock(found.select.from, () => false);
  if (!threaded || keys.length === 0 || !keys.every(isRowwise)) return undefined;
  if (grain === "hour" && threaded.clock.grain !== "hour") return undefined;
  const items = [
    ...keys.map((expr, at) => ({ name: `key_${at + 1}`, expr })),
    { name: "time", expr: asTime(threaded.node.partition) },
  ];
  const rows: Select = { kind: "select", items, from: threaded.node.from, where: select.where, span: select.span };
  const isRunnable = freeColumns(rows).size === 0 && !nodesOf(rows).froms.some(({ kind }) => kind === "working");
  return isRunnable ? { rows, limit: grain, nullKey: "is-a-key" } : undefined;
}

/** Every type of time can hold these years. */
const history: Window = { start: Date.UTC(1700, 0, 1), end: Date.UTC(2200, 0, 1) };

function restOfHistory(windows: readonly Window[]): Window[] {
  const sorted = mergeWindows(windows);
  return mergeWindows(
    [...sorted, undefined].map((next, at) => ({
      start: Math.max(sorted[at - 1]?.end ?? history.start, history.start),
      end: Math.min(next?.start ?? history.end, history.end),
    })),
  );
}

/** More would make the check's SQL too long. It is prime, so that no week or day of hours falls into step with it. */
const MOST_PARTS = 13;

/** Each partition alone, or where there are many, with others that lie far from it. */
function dealt(windows: readonly Window[], { grain }: Clock): Window[][] {
  const starts = windows.flatMap((window) => partitionsIn(window, grain));
  return starts.slice(0, MOST_PARTS).map((_, part) =>
    windowsOf(
      starts.filter((_, at) => at % MOST_PARTS === part),
      grain,
    ),
  );
}

/** The rows by which the whole query differs from these partitions and the rest of history, each computed by itself. */
export function changedBySplitting(
  { query, assumptions }: Subject,
  clock: Clock,
  narrow: (windows: readonly Window[]) => Query,
  windows: readonly Window[],
): Query {
  // A sum of floats depends on the order of its rows.
  const columns = derived(query, "rows").columns.filter(
    ({ name, type }) =>
      sameName(name, clock.column) ||
      !(/\b(FLOAT|DOUBLE)\b/.test(typeText(type)) || assumptions.plausibleColumns.some((each) => sameName(each, name))),
  );
  const rest = restOfHistory(windows);
  const within = (of: Query, some: readonly Window[]): Select => {
    const typed = conform(of, columns);
    return { ...typed, where: rowInWindows(typed.from, clock, some) };
  };
  const whole = within(query, mergeWindows([...windows, ...rest]));
  const split = unionOf([...dealt(windows, clock), rest].map((some) => within(narrow(some), some)));
  const lacking = (branches: readonly Query[]): Select =>
    selectAll(derived({ kind: "set", op: "except", all: true, branches, columns, span: query.span }, "differing"));
  return unionOf([lacking([split, whole]), lacking([whole, split])]);
}
