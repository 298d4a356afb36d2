/** Updates the stored rows that a new row matches, and inserts the other new rows. */
import { conform, outputsOf } from "../../ir/build.js";
import type { Query } from "../../ir/nodes.js";
import type { Merge } from "../../model/load.js";
import type { Write } from "../../plan/write.js";
import { quoteName } from "../../quote.js";
import { type Field, findNamed, typeText } from "../../types.js";
import { enclosed, type Increment, needColumn, newRows, qualified, raw, sameKeys, storedRows } from "./increment.js";

/** Every stored row that has one of the new keys, changed or not, and the rows to insert. */
async function mergedRows(increment: Increment, method: Merge, keys: readonly Field[]): Promise<Query> {
  const { compiled, model, rows, columns } = increment;
  const { target, source } = method.aliases ?? { target: "target", source: "source" };
  const listed = (names: readonly string[]): Field[] =>
    names.map((name) => needColumn(model, columns, name, "a merged column"));
  const given = columns.filter(({ name }) => findNamed(outputsOf(rows), name));
  const inserted = method.columns ? listed(method.columns) : given;
  const excluded = (method.exclude ?? []).map((name) => findNamed(columns, name));
  const updated = method.update ? listed(method.update) : inserted.filter((column) => !excluded.includes(column));
  const expressions = new Map(
    Object.entries(method.expressions ?? {}).map(([name, sql]) => [
      needColumn(model, columns, name, "a merged column"),
      sql,
    ]),
  );

  const all = (conditions: readonly (string | undefined)[]): string =>
    conditions.flatMap((condition) => (condition ? enclosed(condition) : [])).join(" AND ") || "true";
  const predicates = method.predicates ?? [];
  const updates = all([...predicates, method.updateIf]);
  const afterUpdate = (column: Field): string => {
    const sql = expressions.get(column) ?? (updated.includes(column) ? qualified(source, column) : undefined);
    if (sql === undefined) return qualified(target, column);
    return `CASE WHEN ${updates} THEN CAST(${enclosed(sql)} AS ${typeText(column.type)}) ELSE ${qualified(target, column)} END`;
  };
  const onInsert = (column: Field): string =>
    inserted.includes(column) ? qualified(source, column) : `CAST(NULL AS ${typeText(column.type)})`;
  const items = (value: (column: Field) => string) =>
    columns.map((column) => raw(`${value(column)} AS ${quoteName(column.name)}`));

  const stored = storedRows(increment);
  const sameKey = sameKeys(target, source, keys);
  return compiled.sql`
    SELECT ${items(afterUpdate)} FROM ${stored} AS ${raw(target)} JOIN ${rows} AS ${raw(source)} ON ${raw(sameKey)}
    UNION ALL
    SELECT ${items(onInsert)} FROM ${rows} AS ${raw(source)}
    ANTI JOIN ${stored} AS ${raw(target)} ON ${raw(all([sameKey, ...predicates]))}
    WHERE ${raw(all([method.insertIf]))}`;
}

export async function merge(increment: Increment, method: Merge): Promise<Write> {
  const { model, rows, columns } = increment;
  const given = outputsOf(rows);
  const keys = method.keys.map((key) => needColumn(model, columns, key, "a key"));
  const { update, exclude, predicates, updateIf, insertIf, expressions = {} } = method;
  const takesWholeRows =
    ![update, exclude, predicates, updateIf, insertIf, method.columns, ...Object.keys(expressions)].some(Boolean) &&
    columns.every(({ name }) => findNamed(given, name));
  const query = takesWholeRows ? newRows(increment) : await mergedRows(increment, method, keys);
  return { kind: "replace-keys", table: model.table, keys: conform(rows, keys), query };
}
