/** SQL that reaches inside lists, structs and maps. */
import { present } from "../../core/diagnostic.js";
import { quoteText } from "../../core/quote.js";
import type { SqlType } from "../../core/types.js";

/** Gives the SQL for a value that is not nested. */
type Leaf = (value: string, type: SqlType) => string;

/** Puts every struct in a value together anew, with the field names that it has in `to`. */
export function rebuilt(value: string, from: SqlType, to: SqlType, leaf: Leaf, depth = 0): string {
  const item = `e${depth}`;
  const inner = (each: string, a: SqlType, b: SqlType): string => rebuilt(each, a, b, leaf, depth + 1);
  if (from.kind === "LIST" && to.kind === "LIST") {
    const element = inner(item, from.element, to.element);
    return element === item ? value : `list_transform(${value}, lambda ${item}: ${element})`;
  }
  if (from.kind === "MAP" && to.kind === "MAP") {
    const entry = `row(${inner(`${item}['key']`, from.key, to.key)}, ${inner(`${item}['value']`, from.value, to.value)})`;
    return entry === `row(${item}['key'], ${item}['value'])`
      ? value
      : `map_from_entries(list_transform(map_entries(${value}), lambda ${item}: ${entry}))`;
  }
  if (from.kind !== "STRUCT" || to.kind !== "STRUCT") return leaf(value, from);
  const fields = from.fields.map((field, index) => {
    const { name, type } = present(to.fields[index]);
    const part = inner(`(${value})[${field.name ? quoteText(field.name) : index + 1}]`, field.type, type);
    return name ? `${quoteText(name)}: ${part}` : part;
  });
  const struct = to.fields[0]?.name ? `{${fields.join(", ")}}` : `row(${fields.join(", ")})`;
  return `CASE WHEN ${value} IS NOT NULL THEN ${struct} END`;
}
