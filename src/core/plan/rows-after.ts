/** What a table would hold after some writes, as a query. */

import { nowhere } from "../diagnostic.js";
import {
  and,
  boolean,
  cast,
  columnNamed,
  compare,
  conform,
  derived,
  emptyQuery,
  ifElse,
  ref,
  selectAll,
  text,
  unionAll,
} from "../ir/build.js";
import { inWindows } from "../ir/clock.js";
import type { Expr, Query, Scan } from "../ir/nodes.js";
import { storedColumns } from "../ir/stored.js";
import { type Coding, mergeWindows, overlaps, sameCoding, type Window } from "../time.js";
import type { Field } from "../types.js";
import { sameName } from "../types.js";
import type { KeyedWrite, Write } from "./write.js";
import { type ClockField, changedColumns, keyMatch } from "./write.js";

/** Rows that one write gave. */
interface Layer {
  readonly rows: Query;
  /** Where they lie, if that is known. */
  readonly windows?: readonly Window[] | undefined;
  /** What later writes have replaced of them. */
  readonly replaced: readonly Window[];
}

/** Windows that are written one after another lie side by side, so the query does not get deeper with each. */
export interface Layers {
  readonly columns: readonly Field[];
  readonly clock?: ClockField | undefined;
  readonly layers: readonly Layer[];
}

export const layersOf = (rows: Query): Layers => ({ columns: storedColumns(rows), layers: [{ rows, replaced: [] }] });

const meet = (a: readonly Window[] | undefined, b: readonly Window[] | undefined): boolean =>
  !a || !b || a.some((one) => b.some((other) => overlaps(one, other)));

function without(rows: Query, column: string, isGone: (value: Expr) => Expr): Query {
  const from = derived(rows, "_kept");
  return selectAll(from, ifElse(isGone(columnNamed(from, column)), boolean(false), boolean(true)));
}

const isSame = (clock: ClockField | undefined, column: string, coding: Coding): boolean =>
  clock !== undefined && sameName(clock.name, column) && sameCoding(clock, coding);

/** A read of some windows of the `clock` leaves out the layers that lie elsewhere. */
export function rowsIn({ columns, clock, layers }: Layers, read?: Pick<Scan, "clock" | "within">): Query {
  const within = read?.clock && isSame(clock, read.clock.column, read.clock) ? read.within : undefined;
  const branches = layers
    .filter(({ windows }) => meet(windows, within))
    .map(({ rows, replaced }) =>
      conform(
        clock && replaced.length > 0 ? without(rows, clock.name, (time) => inWindows(time, replaced, clock)) : rows,
        columns,
      ),
    );
  if (branches.length < 2) return branches[0] ?? emptyQuery(columns);
  return unionAll(branches, columns);
}

function withoutKeys(rows: Query, write: KeyedWrite): Query {
  const [left, right] = [derived(rows, "_kept"), derived(write.keys, "_keys")];
  const keys = right.columns.map((key) => ref(key));
  const same = keyMatch(write, ({ name }) => columnNamed(left, name), keys);
  return {
    ...selectAll(left),
    from: { kind: "join", type: "anti", asof: false, left, right, on: and(same), span: nowhere },
  };
}

/** The writes that change a table which is there. */
export type Amendment = Exclude<Write, { readonly kind: "view" | "replace-table" | "swap" | "drop" }>;

export function layersAfter(before: Layers, write: Amendment): Layers {
  const { columns } = before;
  const adding = (...queries: Query[]): Layers => ({
    columns,
    layers: queries.map((rows) => ({ rows, replaced: [] })),
  });
  switch (write.kind) {
    case "replace-windows": {
      const { query: rows, windows, clock } = write;
      const { layers } = isSame(before.clock ?? clock, clock.name, clock) ? before : adding(rowsIn(before));
      const earlier = layers.map((layer) =>
        meet(layer.windows, windows) ? { ...layer, replaced: mergeWindows([...layer.replaced, ...windows]) } : layer,
      );
      return { columns, clock, layers: [...earlier, { rows, windows, replaced: [] }] };
    }
    case "replace-between": {
      const { column, low, high, query } = write;
      const bound = (time: string): Expr => cast(text(time), column.type);
      const between = (time: Expr): Expr => and([compare(">=", time, bound(low)), compare("<=", time, bound(high))]);
      return adding(without(rowsIn(before), column.name, between), query);
    }
    case "replace-keys":
      return adding(withoutKeys(rowsIn(before), write), write.query);
    case "replace-rows":
      return adding(write.query);
    case "append":
      return adding(rowsIn(before), write.query);
    case "alter":
      return layersOf(conform(rowsIn(before), changedColumns(columns, write.changes)));
  }
}
