/** DuckDB's API and DESCRIBE leave collations out of their types. Its serialized plans have them. */

import { quoteText } from "../../core/quote.js";
import { type Field, leafTypes, type SqlType } from "../../core/types.js";

interface RawType {
  readonly type_info?: {
    readonly collation?: string;
    readonly child_type?: RawType;
    readonly child_types?: readonly { readonly second: RawType }[];
  } | null;
}

function collated(type: SqlType, raw: RawType | undefined): SqlType {
  const { collation, child_type: child, child_types: fields } = raw?.type_info ?? {};
  switch (type.kind) {
    case "VARCHAR":
      return collation ? { kind: "VARCHAR", collation } : { kind: "VARCHAR" };
    case "LIST":
      return { ...type, element: collated(type.element, child) };
    case "STRUCT":
      return {
        ...type,
        fields: type.fields.map((each, at) => ({ ...each, type: collated(each.type, fields?.[at]?.second) })),
      };
    case "MAP": {
      const [key, value] = child?.type_info?.child_types ?? [];
      return { ...type, key: collated(type.key, key?.second), value: collated(type.value, value?.second) };
    }
    default:
      return type;
  }
}

/** The columns of a query with their collations. `ask` gives the one value of a query of ours, which reads no row. */
export async function withCollations(
  sql: string,
  columns: readonly Field[],
  ask: (sql: string) => Promise<string | null | undefined>,
): Promise<readonly Field[]> {
  if (!columns.some(({ type }) => leafTypes(type).some(({ kind }) => kind === "VARCHAR"))) return columns;
  // The optimizer leaves one node, which lists the types.
  const plan = `json_serialize_plan(${quoteText(`FROM (${sql}\n) WHERE false`)}, optimize := true)`;
  const { plans }: { readonly plans?: readonly { readonly return_types?: readonly RawType[] }[] } = JSON.parse(
    (await ask(`SELECT CAST(${plan} AS VARCHAR) AS plan`)) ?? "{}",
  );
  const raw = plans?.[0]?.return_types;
  return raw ? columns.map((column, at) => ({ ...column, type: collated(column.type, raw[at]) })) : columns;
}
