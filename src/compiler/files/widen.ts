/** One type for a column that files disagree on. NULL stands for a column in which no value was seen. */
import { type Field, isNested, type SqlType, sameType, types } from "../../core/types.js";

/** Each type holds the values of those before it. */
const ladders: readonly (readonly string[])[] = [
  ["BIGINT", "UBIGINT", "HUGEINT", "DOUBLE"],
  ["DATE", "TIMESTAMP", "TIMESTAMPTZ"],
];

type SameName = (a: string, b: string) => boolean;

export function widen(a: SqlType, b: SqlType): SqlType {
  if (b.kind === "NULL" || sameType(a, b)) return a;
  if (a.kind === "NULL") return b;
  if (a.kind === "LIST" && b.kind === "LIST") return { kind: "LIST", element: widen(a.element, b.element) };
  if (a.kind === "STRUCT" && b.kind === "STRUCT") return { kind: "STRUCT", fields: unite([a.fields, b.fields]) };
  const values = [a, b].map(valueTypes);
  if (values.every((each) => each !== undefined))
    return { kind: "MAP", key: types.VARCHAR, value: values.flat().reduce(widen) };
  if ([a, b].some((type) => isNested(type) || type.kind === "JSON")) return types.JSON;
  const ladder = ladders.find((kinds) => kinds.includes(a.kind) && kinds.includes(b.kind));
  if (!ladder) return types.VARCHAR;
  const wider = ladder.indexOf(a.kind) > ladder.indexOf(b.kind) ? a : b;
  return wider.kind === "UBIGINT" ? types.HUGEINT : wider;
}

/** Of a JSON object, which DuckDB takes for a MAP where its keys are many or rare. */
const valueTypes = (type: SqlType): SqlType[] | undefined =>
  type.kind === "MAP" ? [type.value] : type.kind === "STRUCT" ? type.fields.map((field) => field.type) : undefined;

/** Every column, in order of first appearance. */
export function unite(shapes: readonly (readonly Field[])[], same: SameName = (a, b) => a === b): Field[] {
  const united: Field[] = [];
  for (const column of shapes.flat()) {
    const index = united.findIndex(({ name }) => same(name, column.name));
    const known = united[index];
    if (known) united[index] = { name: known.name, type: widen(known.type, column.type) };
    else united.push(column);
  }
  return united;
}
