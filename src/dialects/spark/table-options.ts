/** How a Delta table is laid out, and what it remembers of its columns. */
import { heldType } from "../../core/held-types.js";
import { folderColumns, type Layout } from "../../core/plan/write.js";
import { type Field, findNamed, isInteger, type SqlType, sameType, storedType } from "../../core/types.js";
import { quoteText } from "./quote.js";
import { containsType } from "./types.js";

export type Properties = Readonly<Record<string, string>>;

/**
 * Delta reads an empty string in a partition column back as NULL, and a timestamp would make a folder of each value.
 * Tables with such a clock rely on the statistics of their files instead.
 */
const canPartition = ({ type }: Field): boolean => type.kind === "DATE" || type.kind === "BOOLEAN" || isInteger(type);

export function partitionColumns(layout: Layout | undefined, columns: readonly Field[]): string[] {
  const wanted = folderColumns(layout, columns);
  const chosen = new Set(wanted.flatMap((name) => findNamed(columns, name) ?? []).filter(canPartition));
  // Delta wants one column left for the files.
  return [...chosen].slice(0, columns.length - 1).map(({ name }) => name);
}

const isOddName = (name: string): boolean => /[ ,;{}()\n\t=]/.test(name);

/** Delta takes some characters in a name only if the table maps its columns to other names in its files. */
export const needsColumnMapping = ({ name, type }: Field): boolean =>
  isOddName(name) ||
  containsType(type, (inner) => inner.kind === "STRUCT" && inner.fields.some((field) => isOddName(field.name)));

// DESCRIBE shows properties unquoted, so both parts are encoded.
const typeKey = (column: string): string => `ingot.type.${Buffer.from(column.toLowerCase()).toString("hex")}`;

/** Notes the type of each column that Spark holds as another, such as HUGEINT, JSON and INTERVAL. */
export const typeProperties = (columns: readonly Field[]): Properties =>
  Object.fromEntries(
    columns
      .map(({ name, type }) => ({ name, type: storedType(type) }))
      .filter(({ type }) => !sameType(heldType(type), type))
      .map(({ name, type }) => [typeKey(name), Buffer.from(JSON.stringify(type)).toString("base64url")]),
  );

/** The column with the type that was noted for it, unless it has been altered since. */
export function withNotedType(column: Field, properties: Properties): Field {
  const note = properties[typeKey(column.name)];
  if (note === undefined) return column;
  const type = JSON.parse(Buffer.from(note, "base64url").toString()) as SqlType;
  return sameType(heldType(type), column.type) ? { ...column, type } : column;
}

/** What ingot, Delta or the catalog works out anew for each definition of a table. */
const derivedKeys = [
  /^ingot\.(type\.|table$|project$|home$|fence$)/,
  /^delta\.(feature\.|min(Reader|Writer)Version$|columnMapping\.maxColumnId$)/,
  /^delta\.(rowTracking\.materialized|inCommitTimestampEnablement)/,
  /^(option\.|path$|clusteringColumns$|transient_lastDdlTime$)/,
];

/** Someone chose this property, so it outlasts a rebuild. */
export const isChosen = (key: string): boolean => !derivedKeys.some((pattern) => pattern.test(key));

export const printProperties = (properties: Properties): string =>
  `TBLPROPERTIES (${Object.entries(properties)
    .map(([key, value]) => `${quoteText(key)} = ${quoteText(value)}`)
    .join(", ")})`;
