import type { TableName } from "../../core/relation.js";

export const quoteName = (name: string): string => `\`${name.replaceAll("`", "``")}\``;

const escapeUnit = (unit: string): string =>
  unit === "\\" || unit === "'" ? `\\${unit}` : `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Control characters and odd spaces are escaped so that they can be seen, and `${` so that no server substitutes it. */
export const quoteText = (text: string): string => `'${text.replace(/[\\'\p{Cc}]|(?! )\p{Z}|\$(?=\{)/gu, escapeUnit)}'`;

export const quoteTable = ({ catalog, schema, name }: TableName): string =>
  [catalog, schema, name].flatMap((part) => (part === undefined ? [] : quoteName(part))).join(".");

/** Spark reads a path in place of a table's name, as a glob. */
export const escapeGlob = (path: string): string => path.replace(/[\\*?[\]{}]/g, "\\$&");
