/**
 * Groups a query's first table before it is joined. Combining the states of joined groups gives what aggregating the
 * joined rows would, so a change in the other tables regroups the totals and reads no input again.
 */
import { derived, outputsOf, ref } from "../ir/build.js";
import type { Column, Expr, From, FromItem, Join, Query, Scan, Select } from "../ir/nodes.js";
import { freeColumns, itemsOf, scansOf } from "../ir/walk.js";
import type { KeyShape } from "./shape.js";

export interface LateJoin {
  readonly facts: FromItem;
  /** The columns of `facts` that the joins, the filter and the query's keys read. */
  readonly keys: readonly Expr[];
  /** What `facts` is joined to. */
  readonly lookups: readonly Scan[];
  /** From rows of `keys` and states to rows of the query's keys, under these names, and the same states. */
  join(totals: Query, keyNames: readonly string[]): Query;
}

const joinsOf = (from: From): Join[] => (from.kind === "join" ? [from, ...joinsOf(from.left)] : []);

const withFirst = (from: From, first: FromItem): From =>
  from.kind === "join" ? { ...from, left: withFirst(from.left, first) } : first;

/** Undefined unless the query has joins, and its aggregates read only its first table. */
export function lateJoinOf({ grouping, keys, aggregates }: KeyShape): LateJoin | undefined {
  const { from, where, span } = grouping;
  const [facts] = itemsOf(from);
  if (!facts || from?.kind !== "join") return undefined;
  if (joinsOf(from).some(({ type, asof }) => asof || type === "right" || type === "full")) return undefined;
  const selecting = (exprs: readonly Expr[]): Select => ({
    kind: "select",
    items: exprs.map((expr) => ({ name: "_", expr })),
    span,
  });
  if ([...freeColumns(selecting(aggregates))].some((column) => !facts.columns.includes(column))) return undefined;

  const nothing: FromItem = { kind: "values", rows: [], alias: facts.alias, columns: [], span };
  const rest: Select = { ...selecting(keys), from: withFirst(from, nothing), where };
  const used = freeColumns(rest);
  const columns = facts.columns.filter((column) => used.has(column));
  return {
    facts,
    keys: columns.map((column) => ref(column, span)),
    lookups: scansOf(rest),
    join(totals, keyNames) {
      const states: readonly Column[] = outputsOf(totals)
        .slice(columns.length)
        .map((state) => ({ ...state }));
      const grouped = { ...derived(totals, facts.alias), columns: [...columns, ...states] };
      const items = [
        ...keys.map((expr, at) => ({ name: keyNames[at] ?? "", expr })),
        ...states.map((state) => ({ name: state.name, expr: ref(state) })),
      ];
      return { kind: "select", items, from: withFirst(from, grouped), where, span };
    },
  };
}
