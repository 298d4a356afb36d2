/** The rows by which two tables differ, by exact representation and by count, and the write that makes them the same. */
import { present } from "../../diagnostic.js";
import type { Fingerprint } from "../../fingerprint.js";
import { call, cast, compare, derived, ifElse, integer, ref, selectAll } from "../../ir/build.js";
import { aggregate, asItem, concatenated, countOf, itemsFor, select, sumOf } from "../../ir/compose.js";
import type { Column, Derived, Expr, Query } from "../../ir/nodes.js";
import { rowHash } from "../../ir/row-hash.js";
import { finenessOf } from "../../links/links.js";
import type { Planner } from "../../plan/plan.js";
import { stage } from "../../plan/plan.js";
import type { Write } from "../../plan/write.js";
import type { TableName } from "../../relation.js";
import { type Field, isInteger, isTemporal, types } from "../../types.js";
import { ask } from "./numbers.js";

/** In a table of changes: how many copies of the row were added, or removed if it is negative. */
export const COUNT = "_ingot_count";
export const HASH = "_ingot_hash";

export interface Patch {
  readonly columns: readonly Field[];
  /** Staged, one for each distinct row: its columns, its hash, its count, and how many copies the write inserts. */
  readonly rows: Query;
  readonly inserted: number;
  readonly deleted: number;
  /** What it adds to the table's count and sum of hashes, where that was asked. */
  readonly added: Fingerprint | undefined;
  /** Some row has more than one copy. */
  readonly repeats: boolean;
  /** Positions of columns that hold no NULL in these rows, by which storage can skip to them. */
  readonly bounds: readonly number[];
}

export const isEmptyPatch = ({ inserted, deleted }: Patch): boolean => inserted + deleted === 0;

const zero = cast(integer(0), types.BIGINT);
const refs = (columns: readonly Column[]): Expr[] => columns.map((column) => ref(column));
const isPositive = (value: Expr): Expr => compare(">", value, cast(integer(0), value.type));
const negated = (value: Expr): Expr => call("-", [value], value.type);

export const weightedSum = (count: Expr, hash: Expr): Expr =>
  sumOf(call("*", [cast(count, types.HUGEINT), cast(hash, types.HUGEINT)], types.HUGEINT));

/** The rows of both with their hash, and 1 for a new one or -1 for an old one. */
export function bothOf(old: Query, fresh: Query): { readonly from: Derived; readonly hash: Expr; readonly side: Expr } {
  const sideOf = (query: Query, side: number): Query => {
    const from = asItem(query, side > 0 ? "_new" : "_old");
    const marks = [
      { name: HASH, expr: rowHash(refs(from.columns)) },
      { name: COUNT, expr: integer(side) },
    ];
    return select([...itemsFor(from.columns), ...marks], from);
  };
  const from = derived(concatenated(sideOf(fresh, 1), sideOf(old, -1)), "_both");
  const [hash, side] = refs(from.columns.slice(-2));
  return { from, hash: present(hash), side: present(side) };
}

/** Equal rows cannot be told apart, so where some go, all are deleted and the rest inserted again. */
function differenceOf(old: Query, fresh: Query): Query {
  const { from, hash, side } = bothOf(old, fresh);
  const count = cast(sumOf(side), types.BIGINT);
  const values = from.columns.slice(0, -2).map((column) => ({
    name: column.name,
    expr: aggregate("any_value", [ref(column)], column.type),
  }));
  const marks = [
    { name: HASH, expr: hash },
    { name: COUNT, expr: count },
    { name: "_ingot_copies", expr: ifElse(isPositive(count), count, { ...countOf(), filter: isPositive(side) }) },
  ];
  return select([...values, ...marks], from, { group: { keys: [hash] }, having: compare("<>", count, zero) });
}

/** Positions of the columns that best tell rows apart, among those that storage keeps a range of. */
export const rangesAmong = (columns: readonly Field[]): number[] =>
  columns
    .flatMap((column, at) =>
      column.name !== HASH && (isInteger(column.type) || isTemporal(column.type)) ? { column, at } : [],
    )
    .sort((a, b) => finenessOf(b.column) - finenessOf(a.column))
    .map(({ at }) => at);

function partsOf({ rows }: Pick<Patch, "rows">) {
  const from = asItem(rows, "_changes");
  const [hash, count, copies] = refs(from.columns.slice(-3));
  return {
    from,
    columns: from.columns.slice(0, -3),
    hash: present(hash),
    count: present(count),
    copies: present(copies),
  };
}

/** Both queries have these columns. Undefined where a dry run cannot know it. */
export async function* patchBetween(
  name: string,
  columns: readonly Field[],
  [old, fresh]: readonly [Query, Query],
  hashOf?: (values: readonly Expr[]) => Expr,
): Planner<Patch | undefined> {
  const rows = yield* stage(name, differenceOf(old, fresh));
  const { from, columns: own, count, copies } = partsOf({ rows });
  const ranges = rangesAmong(columns).slice(0, 2);
  const sums = [count, negated(count)].map((value) => ({ ...sumOf(value), filter: isPositive(value) }));
  const most = [copies, negated(count)].map((value) => aggregate("max", [value], value.type));
  const filled = ranges.map((at) => countOf(ref(present(own[at]))));
  const hashes = hashOf ? [weightedSum(count, hashOf(refs(own)))] : [];
  const [answer] = (yield* ask([{ from, values: [...sums, ...most, countOf(), ...filled, ...hashes] }])) ?? [];
  if (!answer) return undefined;
  const [inserted = 0, deleted = 0, mostCopies = 0, mostGone = 0, all, ...counts] = answer.map(Number);
  const bounds = ranges.filter((_, at) => counts[at] === all);
  const added = hashOf && { rows: inserted - deleted, hash: String(answer.at(-1)) };
  return { columns, rows, added, inserted, deleted, repeats: Math.max(mostCopies, mostGone) > 1, bounds };
}

/** Each row of the patch as often as `times` says. */
function repeated(patch: Patch, times: (parts: ReturnType<typeof partsOf>) => Expr): Query {
  const parts = partsOf(patch);
  const [items, count] = [itemsFor(parts.columns), times(parts)];
  const once = select(items, parts.from, { where: isPositive(count) });
  if (!patch.repeats) return once;
  const copy = call("unnest", [call("range", [count], { kind: "LIST", element: types.BIGINT })], types.BIGINT);
  const all = derived({ ...once, items: [...items, { name: "_ingot_copy", expr: copy }] }, "_copies");
  return select(itemsFor(all.columns.slice(0, -1)), all);
}

export const insertedRows = (patch: Patch): Query => repeated(patch, ({ count }) => count);
export const deletedRows = (patch: Patch): Query => repeated(patch, ({ count }) => negated(count));

/** The columns, and `COUNT`. */
export function changedRows(patch: Patch): Query {
  const { from, columns, count } = partsOf(patch);
  return select([...itemsFor(columns), { name: COUNT, expr: count }], from);
}

export function patching(table: TableName, patch: Patch): Write[] {
  const query = repeated(patch, ({ copies }) => copies);
  if (patch.deleted === 0) return patch.inserted === 0 ? [] : [{ kind: "append", table, query }];
  const { from, columns, hash, count } = partsOf(patch);
  const items = [...itemsFor(patch.bounds.map((at) => present(columns[at]))), { name: HASH, expr: hash }];
  const keys = { ...selectAll(from, isPositive(negated(count))), items };
  return [{ kind: "replace-keys", table, query, keys, hashOf: patch.columns }];
}
