/** Replaces the stored rows that share a key with a new row. */
import { conform, outputsOf } from "../../ir/build.js";
import type { Query } from "../../ir/nodes.js";
import type { DeleteInsert } from "../../model/load.js";
import type { Write } from "../../plan/write.js";
import { quoteName } from "../../quote.js";
import { columnFor, enclosed, type Increment, keySql, newRows, raw, sameKeys, storedRows } from "./increment.js";

/** A write deletes by the values of columns, so rows that are picked by expressions are given whole. */
async function doomedRows(increment: Increment, { keys, predicates = [], alias }: DeleteInsert): Promise<Query> {
  const { compiled, model, rows } = increment;
  const stored = storedRows(increment);
  const names = keys.map((_, at) => ({ name: `_ingot_key${at}` }));
  const values = (of: Query) => keys.map((key, at) => raw(`${keySql(of, key)} AS _ingot_key${at}`));
  const own = raw(quoteName(alias ?? model.table.name));
  const columns = outputsOf(stored).map(({ name }) => raw(quoteName(name)));
  return compiled.sql`
    SELECT ${columns}
    FROM (SELECT *, ${values(stored)} FROM ${stored} AS ${own} WHERE ${raw(predicates.map(enclosed).join(" AND ") || "true")}) AS _old
    SEMI JOIN (SELECT ${values(rows)} FROM ${rows}) AS _new ON ${raw(sameKeys("_old", "_new", names))}`;
}

export async function deleteInsert(increment: Increment, method: DeleteInsert): Promise<Write> {
  const { model, rows, columns } = increment;
  const named = method.keys.flatMap((key) => (columnFor(outputsOf(rows), key) && columnFor(columns, key)) ?? []);
  const isPlain = named.length === method.keys.length && !method.predicates?.length;
  const keys: Query = isPlain
    ? { ...conform(rows, [...new Set(named)]), distinct: { on: [] } }
    : await doomedRows(increment, method);
  return { kind: "replace-keys", table: model.table, keys, query: newRows(increment) };
}
