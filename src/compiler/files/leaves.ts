/** The values inside a nested column. A path names one, as in `order.lines[].price`. */
import type { SqlType } from "../../core/types.js";

export interface Leaf {
  readonly path: string;
  readonly type: SqlType;
  /** DuckDB SQL for the greatest `measure` of this leaf's values in one row of `column`. */
  greatest(column: string, measure: (value: string) => string): string;
}

export function leavesOf(type: SqlType, path: string): Leaf[] {
  const below = (inner: SqlType, step: string, reach: (column: string, next: (value: string) => string) => string) =>
    leavesOf(inner, path + step).map(
      (leaf): Leaf => ({
        ...leaf,
        greatest: (column, measure) => reach(column, (value) => leaf.greatest(value, measure)),
      }),
    );
  const item = `item${path.length}`;
  const ofList = (list: string, next: (value: string) => string): string =>
    `list_max(list_transform(${list}, lambda ${item}: ${next(item)}))`;
  switch (type.kind) {
    case "LIST":
      return below(type.element, "[]", ofList);
    case "MAP":
      return below(type.value, "[]", (column, next) => ofList(`map_values(${column})`, next));
    case "STRUCT":
      return type.fields.flatMap((field, index) =>
        below(field.type, `.${field.name}`, (column, next) => next(`struct_extract_at(${column}, ${index + 1})`)),
      );
    default:
      return [{ path, type, greatest: (column, measure) => measure(column) }];
  }
}

export function mapLeaves(type: SqlType, path: string, change: (leaf: SqlType, path: string) => SqlType): SqlType {
  switch (type.kind) {
    case "LIST":
      return { ...type, element: mapLeaves(type.element, `${path}[]`, change) };
    case "MAP":
      return { ...type, value: mapLeaves(type.value, `${path}[]`, change) };
    case "STRUCT":
      return {
        ...type,
        fields: type.fields.map(({ name, type: inner }) => ({
          name,
          type: mapLeaves(inner, `${path}.${name}`, change),
        })),
      };
    default:
      return change(type, path);
  }
}
