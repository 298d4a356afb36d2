/** The properties by which a Delta table or a view says that ingot made it, and for which project. */
import type { TableName } from "../../core/relation.js";

type Properties = Readonly<Record<string, string>>;

// Spark shows properties unquoted, and hides a value that holds a word such as "token".
const toHex = (text: string): string => Buffer.from(text).toString("hex");

const nameOf = ({ schema, name }: TableName): string => toHex(`${schema}.${name}`.toLowerCase());

export const markProperties = (table: TableName, project: string | undefined, home?: string): Properties => ({
  "ingot.table": nameOf(table),
  ...(project && { "ingot.project": toHex(project) }),
  ...(home && { "ingot.home": toHex(home) }),
});

/** A clone of a table has its properties too, but under another name they are no mark. */
export function markIn(
  properties: Properties,
  table: TableName,
): Record<"project" | "home", string | undefined> | undefined {
  if (properties["ingot.table"] !== nameOf(table)) return undefined;
  const textOf = (key: string): string | undefined => Buffer.from(properties[key] ?? "", "hex").toString() || undefined;
  return { project: textOf("ingot.project"), home: textOf("ingot.home") };
}
